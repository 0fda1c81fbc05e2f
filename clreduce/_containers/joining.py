"""Several blocks of an array as one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._containers import units
from clreduce._containers.contents import Contents
from clreduce._devices.views import on_host

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._devices.views import Operand


def joined(parts: list[Contents], axis: int) -> Contents:
    """Contents without a source, one after the other along an axis. Several join on the host."""
    if len(parts) == 1:
        return parts[0]
    unit = None
    for part in parts:
        unit = units.common(unit, part.unit, "the blocks of this array")
    mask = None
    if any(part.mask is not None for part in parts):
        masks = [np.broadcast_to(False, x.shape) if x.mask is None else x.mask for x in parts]
        mask = _concatenated(masks, axis)
    elements = _concatenated([part.elements for part in parts], axis)
    return Contents(elements, mask, any(part.masked for part in parts), unit)


def _concatenated(operands: list[Operand], axis: int) -> NDArray[Any]:
    """What is broadcast along another axis stays so."""
    arrays = list(map(on_host, operands))
    shape = list(arrays[0].shape)
    repeats = [at != axis and not any(x.strides[at] for x in arrays) for at in range(len(shape))]
    if any(repeats):
        key = tuple(slice(1) if is_repeated else slice(None) for is_repeated in repeats)
        arrays = [each[key] for each in arrays]
    whole = _core.in_standard_mode(lambda: np.concatenate(arrays, axis))  # It may widen some.
    shape[axis] = whole.shape[axis]
    return np.broadcast_to(whole, shape)
