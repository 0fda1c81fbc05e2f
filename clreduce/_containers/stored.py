"""Arrays in files: h5py's datasets, zarr's arrays and netCDF4's variables."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers.contents import Contents, Source
from clreduce._containers.kinds import is_instance, is_masked

if TYPE_CHECKING:
    from clreduce._containers.contents import Block, Key

# Up to this size, an array is read at once.
SMALL_ITEMS = 1 << 16


def contents_of(obj: Any, argument: str) -> Contents | None:
    """None if `obj` is none of these."""
    if is_instance(obj, "h5py", "Dataset") or is_instance(obj, "zarr", "Array"):
        chunk = obj.chunks
    elif is_instance(obj, "netCDF4", "Variable"):
        chunk = obj.chunking()  # or "contiguous", or None
    elif is_instance(obj, "netCDF4._netCDF4", "_Variable"):  # of an MFDataset
        chunk = None
    else:
        return None
    if obj.shape is None:
        raise TypeError(f"{argument} is an HDF5 dataset without a shape, which holds no array")
    if math.prod(obj.shape) > SMALL_ITEMS:
        source = _Stored(obj, tuple(chunk) if isinstance(chunk, (tuple, list)) else None)
        if len(source.sample_shape) == len(source.shape):  # An element of HDF5 may be an array.
            return source.contents()
    data = obj[...]
    return Contents(*_split(data), masked=is_masked(data))


def _split(data: Any) -> Block:
    has_mask = is_masked(data) and data.mask is not np.ma.nomask
    return np.asarray(data), np.asarray(data.mask) if has_mask else None


class _Stored(Source):
    def __init__(self, array: Any, chunk: tuple[int, ...] | None) -> None:
        self._array, self.shape, self.chunk = array, tuple(map(int, array.shape)), chunk
        # netCDF4 masks and rescales what it reads. Reading nothing shows how, and costs no chunk.
        sample = array[(slice(0, 0),) * len(self.shape)]
        self.dtype, self.masked, self.sample_shape = sample.dtype, is_masked(sample), sample.shape

    def _read(self, key: Key) -> Block:
        elements, mask = _split(self._array[key])
        expected = tuple(cut.stop - cut.start for cut in key)
        if elements.shape != expected or not np.can_cast(elements.dtype, self.dtype, "equiv"):
            raise ValueError(
                f"this {type(self._array).__name__} gave a block of {elements.dtype} and shape "
                f"{elements.shape}, where {self.dtype} and {expected} were due"
            )
        self.masked |= mask is not None  # netCDF4 can be set to mask only the blocks that need it.
        return elements, mask
