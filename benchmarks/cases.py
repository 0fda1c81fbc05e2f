"""A problem to time: a function, a dtype, a layout and a kind of data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .data import Array, Data, cancelling, data_set
from .reference import Reference


@dataclass(frozen=True)
class Layout:
    name: str
    shape: Callable[[int], tuple[int, ...]]  # of at most so many elements
    axis: int | None = None
    view: Callable[[Any], Any] = lambda array: array  # for any library's arrays


def _even(length: float) -> int:
    return int(length + 1e-6) // 2 * 2


def _flat(items: int) -> tuple[int, ...]:
    return (items,)


def _square(items: int) -> tuple[int, ...]:
    return (_even(items**0.5),) * 2


def _both_axes(name: str, shape: Callable[[int], tuple[int, ...]]) -> list[Layout]:
    return [Layout(f"{name}:{axis}", shape, axis) for axis in (0, 1)]


WHOLE = Layout("whole", _flat)
SQUARES = _both_axes("square", _square)
AXES = [
    *SQUARES,
    *_both_axes("nx4", lambda items: (_even(items / 4), 4)),
    *_both_axes("4xn", lambda items: (4, _even(items / 4))),
    *_both_axes("nx100", lambda items: (_even(items / 100), 100)),
    Layout("cube:1", lambda items: (_even(items ** (1 / 3)),) * 3, 1),
]
REVERSED = Layout("reversed", _flat, view=lambda array: array[::-1])
VIEWS = [
    Layout("transposed", _square, view=lambda array: array.T),
    REVERSED,
    Layout("step-2", _flat, view=lambda array: array[::2]),
]


@dataclass(frozen=True)
class Case:
    function: str
    dtype: str
    items: int  # of the data set; the case reads the first 1/`part` of it
    layout: Layout = WHOLE
    kind: str = "normal"
    part: int = 1

    @property
    def name(self) -> str:
        return f"{self.function}/{self.dtype}/{self.layout.name}"

    @property
    def sized_name(self) -> str:
        return f"{self.name}/2^{math.prod(self.shape).bit_length() - 1}"

    @property
    def operand_count(self) -> int:
        return 2 if self.function == "vdot" else 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape(self.items // self.part // self.operand_count)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.operand_count * np.dtype(self.dtype).itemsize

    @cached_property
    def inputs(self) -> list[Data]:
        if self.kind == "cancelling":
            source = data_set("normal", self.dtype, self.items, 0).flat
            if self.layout.axis is None:
                # Pairs as rows: then the elements at even places cancel too, as step-2 needs.
                return [cancelling(source[: math.prod(self.shape)].reshape(-1, 2), 0)]
            return [cancelling(self.shaped(source), self.layout.axis)]
        items = self.items // self.operand_count
        return [data_set(self.kind, self.dtype, items, seed) for seed in range(self.operand_count)]

    def shaped(self, flat: Any) -> Any:
        return flat[: math.prod(self.shape)].reshape(self.shape)

    def operands(
        self, library: str = "NumPy", upload: Callable[[Array], Any] = np.asarray
    ) -> list[Any]:
        return [
            self.layout.view(self.shaped(data.held_by(library, upload))) for data in self.inputs
        ]

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.function, self.operands(), self.layout.axis)
