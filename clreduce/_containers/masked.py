"""Results for masked arrays: a slice with nothing left is masked, and draws no warning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers.kinds import is_astropy_masked, is_masked

if TYPE_CHECKING:
    from numpy.typing import NDArray


def replace_mask(out: Any, mask: NDArray[np.bool_] | bool) -> None:
    """Give `out` this mask, if it is of a kind that has one."""
    if is_masked(out):
        hard = out.hardmask  # Assigning to a hard mask would only add to it.
        out.soften_mask().mask = mask
        if hard:
            out.harden_mask()
    elif is_astropy_masked(out):
        out.mask = mask


def wrap(result: Any, hidden: NDArray[np.bool_]) -> Any:
    if hidden.ndim == 0:
        return np.ma.masked if hidden else result
    return np.ma.MaskedArray(result, hidden, copy=False)
