"""What `unpack` finds in a container."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from clreduce import _core
from clreduce._devices.operands import broadcast, sliced

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._devices.layout import Shape
    from clreduce._devices.views import Operand

    Key: TypeAlias = tuple[slice, ...]  # with a start and a stop for every axis
    Block: TypeAlias = tuple[NDArray[Any], NDArray[np.bool_] | None]  # elements, and any mask


class Source:
    """Elements that are not one array in memory, and are read a block at a time."""

    shape: Shape
    dtype: np.dtype[Any]
    masked: bool  # whether a block may have a mask
    in_memory = False  # so that `out` might overlap it
    chunk: Shape | None = None  # of what is stored together; None for one run in C order

    def read(self, key: Key) -> Block:
        """Reading may convert floats, which another floating-point mode would flush or round."""
        return _core.in_standard_mode(lambda: self._read(key))

    def _read(self, key: Key) -> Block:
        raise NotImplementedError

    def read_in_place(self, key: Key) -> Block:
        """As `read`, for the host to reduce along the first axis. A column may stay in pieces."""
        return self.read(key)

    def own_edges(self, axes: Shape, in_place: bool) -> list[list[int]] | None:
        """Along each axis, the edges of blocks that cost no copy and suit a reduction of `axes`.

        They may be such as `read_in_place` gives, if the caller can take those.
        """
        return None

    def contents(self) -> Contents:
        stand_in = np.broadcast_to(np.zeros((), self.dtype), self.shape)
        contents = Contents(stand_in, masked=self.masked, source=self)
        return contents if stand_in.size else contents.whole()


class Contents(NamedTuple):
    elements: Operand  # with a `source`, a stand-in of the right shape and dtype
    mask: Operand | None = None  # of the elements' shape, and true where one is missing
    masked: bool = False  # whether results are masked arrays, even if there is no `mask`
    unit: Any = None  # as its library has it
    source: Source | None = None

    @property
    def shape(self) -> Shape:
        return self.elements.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.elements.dtype

    def masks(self) -> list[tuple[Operand, bool]]:
        """Any `mask` as the core takes it: with the value that keeps an element."""
        return [] if self.mask is None else [(self.mask, False)]

    def whole(self) -> Contents:
        """With all of any `source` read."""
        if self.source is None:
            return self
        elements, mask = self.source.read(tuple(slice(0, n) for n in self.source.shape))
        return Contents(elements, mask, self.source.masked, self.unit)

    def sliced(self, key: Key) -> Contents:
        """This and the next are for contents without a source."""
        mask = None if self.mask is None else sliced(self.mask, key)
        return Contents(sliced(self.elements, key), mask, self.masked, self.unit)

    def broadcast(self, shape: Shape) -> Contents:
        if shape == self.shape:
            return self
        mask = None if self.mask is None else broadcast(self.mask, shape)
        return Contents(broadcast(self.elements, shape), mask, self.masked, self.unit)
