"""Results for masked arrays: a slice with nothing left is masked, and draws no warning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._containers.kinds import is_astropy_masked, is_masked
from clreduce._reductions import REDUCTIONS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call import Call
    from clreduce._core import _Observer, _Options


def empty_slices(call: Call, observer: _Observer | None = None) -> NDArray[np.bool_]:
    """For each output, whether its masks leave it no element."""
    if "masks" not in call.options:
        return np.full(call.result_shape(), not call.slice_items())
    (mask, keeps), *others = call.options["masks"]
    options: _Options | None = {"masks": (*others,)} if others else None
    name = "any" if keeps else "all"
    result, _ = _core.reduce(
        name, mask, call.axes, call.keepdims, call.vector, call.device, observer, options
    )
    return np.asarray(~result if keeps else result)


def visible_notes(call: Call, notes: int, hidden: NDArray[np.bool_]) -> int:
    """Those of `notes` that concern outputs which are not `hidden`."""
    skips_nan, ddof = call.reduction.skips_nan, call.options.get("ddof", 0)
    if not notes or not (skips_nan or ddof > 0):
        return 0
    counting = call._replace(
        reduction=REDUCTIONS["count"].skipping_nan(skips_nan),
        options={"masks": call.options.get("masks", ())},
    )
    counts = counting.run(None)[0]
    for note, most_items in ((_core.EMPTY, 0), (_core.NO_DOF, ddof)):
        affected = np.asarray((counts <= most_items) & ~hidden)
        if not _core.reduce("any", affected, None, False, None, "host", None, None)[0]:
            notes &= ~note
    return notes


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
