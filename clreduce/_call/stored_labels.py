"""Labels in a file or in pieces, which are read along with the blocks of the data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from clreduce._call.groups import checked_size, labels_of
from clreduce._containers import Contents

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._containers.contents import Key, Source

_SLAB_ITEMS = 1 << 21


class StoredLabels:
    def __init__(self, source: Source, in_place: bool = False) -> None:
        """With `in_place`, a block of them may be in pieces."""
        self.source, self.shape = source, source.shape
        self._read = source.read_in_place if in_place else source.read

    def __getitem__(self, key: Key) -> Any:
        return labels_of(Contents(*self._read(key[: len(self.shape)])), "by")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return labels_of(self.source.contents().whole(), "by")  # type: ignore[return-value]

    def size(self) -> int:
        """The number of groups. It takes a reading of all labels."""
        length, *others = self.shape
        unit = self.source.chunk[0] if self.source.chunk else 1
        rows = length if self.source.in_memory else _SLAB_ITEMS // math.prod(others) // unit * unit
        starts = range(0, length, max(rows, unit))
        slabs = (slice(start, min(start + starts.step, length)) for start in starts)
        labels = StoredLabels(self.source, in_place=True)
        keys = ((slab, *(slice(0, each) for each in others)) for slab in slabs)
        return max(checked_size(labels[key], None, "by") for key in keys)
