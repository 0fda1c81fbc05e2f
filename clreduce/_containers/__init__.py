"""The one way in for a user's data: `unpack` turns any container into elements and a mask."""

from __future__ import annotations

from typing import Any

import numpy as np

from clreduce import _core
from clreduce._containers import units
from clreduce._containers.contents import Contents
from clreduce._containers.device import as_view
from clreduce._containers.kinds import is_plainly_masked

__all__ = ["Contents", "unpack"]


def unpack(obj: Any, argument: str, in_blocks: bool = False) -> Contents:
    """What `obj` holds, without a copy where it has a buffer. `argument` names it in an error.

    Data that lies in a file or in pieces is put together, unless the caller can take it
    `in_blocks`, from the result's `source`. A unit draws a warning, since results have none.

    The caller holds `obj` while it uses the result.
    """
    if type(obj) is np.ndarray:
        return Contents(obj)
    if is_plainly_masked(obj):
        return Contents(np.asarray(obj), obj._mask, True)
    if view := as_view(obj):
        return Contents(view)
    from clreduce._containers import host  # A program with plain arrays never needs it.

    # NumPy's conversions, as of a list's items, follow the thread's floating-point mode.
    contents = _core.in_standard_mode(lambda: host.contents_of(obj, argument))
    if contents.unit is not None:
        units.warn_of_dropping(contents.unit, argument)
    return contents if in_blocks else contents.whole()
