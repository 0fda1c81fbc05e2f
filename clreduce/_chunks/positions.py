"""The part of a state that the arg functions keep."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call.outcome import any_visible
from clreduce._chunks.parts import of_pairs
from clreduce._devices.layout import Shape

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._call.inputs import Block
    from clreduce._call.request import Request
    from clreduce._call.statistics import Statistic
    from clreduce._core import _Observer

Place = tuple[Shape, Shape]  # where a block starts, and the whole array's shape


def in_whole(positions: NDArray[Any], axes: Shape, shape: Shape, place: Place) -> NDArray[Any]:
    """Positions along some axes of a block of this shape, as those along the whole array's."""
    if not axes or not positions.size:
        return positions
    lengths, start, whole = ([each[at] for at in axes] for each in (shape, *place))
    indices = zip(np.unravel_index(positions, lengths), start, strict=True)
    return np.asarray(np.ravel_multi_index([index + first for index, first in indices], whole))


@dataclass(frozen=True, eq=False)
class Positions:
    """What an arg function has picked: positions in the whole array, and the values there.

    Where there was nothing to pick, the value is not `present`, or is a NaN that is skipped.
    """

    statistic: Statistic
    positions: NDArray[np.intp]
    values: NDArray[Any]
    present: NDArray[np.bool_]

    @classmethod
    def of(
        cls, request: Request, block: Block, place: Place, observer: _Observer | None
    ) -> Positions:
        """The block is in host memory. The request has one axis, or all."""
        statistic, axes = request.statistic, request.axes
        x: Any = np.atleast_1d(block.x)  # type: ignore[arg-type]
        shape = request._replace(keepdims=True).result_shape(block.x.shape)
        if not x.size:
            nothing = (np.zeros(math.prod(shape), dtype) for dtype in (np.intp, x.dtype, bool))
            return cls(statistic, *nothing)

        picked = np.ravel(request.for_statistic(statistic).run(block, observer)[0])
        if len(axes) == 1:
            index = list(np.unravel_index(np.arange(picked.size), shape))
            index[axes[0]] = picked
        else:
            index = list(np.unravel_index(picked, x.shape))
        present = np.ones(picked.size, bool)
        for mask, _ in block.masks:
            present = ~np.atleast_1d(mask)[tuple(index)]  # type: ignore[arg-type]
        return cls(
            statistic, in_whole(picked, axes, block.x.shape, place), x[tuple(index)], present
        )

    def merged(self, other: Positions) -> Positions:
        # The core picks the first among equals, so the earlier position goes first.
        first = self._where(self.positions <= other.positions, other)
        second = other._where(self.positions <= other.positions, self)
        masks = ((np.stack((first.present, second.present)), True),)
        picked = of_pairs(self.statistic, (first.values, second.values), {"masks": masks})
        return first._where(picked == 0, second)

    def _where(self, condition: NDArray[np.bool_], other: Positions) -> Positions:
        return Positions(
            self.statistic,
            np.where(condition, self.positions, other.positions),
            np.where(condition, self.values, other.values),
            np.where(condition, self.present, other.present),
        )

    def finish(
        self, statistic: Statistic, dtype: np.dtype[Any], ddof: float, hidden: Any
    ) -> tuple[NDArray[Any], int]:
        is_empty = statistic.skips_nan and any_visible(
            ~self.present | np.isnan(self.values), hidden
        )
        return self.positions.astype(dtype), _core.EMPTY if is_empty else 0

    def __sizeof__(self) -> int:
        return self.positions.nbytes + self.values.nbytes + self.present.nbytes
