"""The arrays of a call: first as containers, and then a block at a time as the core's operands."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce._call import arguments, dtypes
from clreduce._call.groups import Groups, check_offsets, checked_size, label_contents, labels_of
from clreduce._call.stored_labels import StoredLabels
from clreduce._containers import Contents, units, unpack
from clreduce._containers.kinds import is_dask, is_masked
from clreduce._devices import layout
from clreduce._devices.operands import broadcast, spread
from clreduce._devices.views import View, on_host, upload_beside

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from clreduce._call.windows import Windows
    from clreduce._containers.contents import Source
    from clreduce._devices.layout import Shape
    from clreduce._devices.views import Operand

# The options in which the core takes the operands after the first.
OTHER_OPERANDS = ("y", "z")

_MOST_MASKS = 2  # that the core takes


def opened(obj: Any, argument: str) -> Any:
    """A Dask array as it is, or the `Contents` of any other container. Nothing is read yet."""
    if isinstance(obj, Contents) or is_dask(obj):
        return obj
    return unpack(obj, argument, in_blocks=True)


def opened_real(obj: Any, argument: str) -> Any:
    array = opened(obj, argument)
    if dtypes.of_numbers(array.dtype, argument).kind == "c":
        raise TypeError(f"{argument} must be real, not {array.dtype}")
    return array


def opened_where(where: Any, shape: Shape) -> Any:
    """None if it keeps every element."""
    if arguments.given(where, True) is True:
        return None
    if is_dask(where):
        arguments.check_where_dtype(where.dtype)
    else:
        where = arguments.where_contents(where)
    layout.check_broadcast(where.shape, shape, "where")
    return where


def has_mask(array: Any) -> bool:
    return array.masked if isinstance(array, Contents) else is_masked(array._meta)


def unit_of(array: Any) -> Any:
    return array.unit if isinstance(array, Contents) else units.unit_of(array._meta)


def rearranged(array: Any, change: Callable[[Any], Any]) -> Any:
    """An opened array after a change of its axes, which any mask goes through too."""
    if not isinstance(array, Contents):
        return change(array)
    array = array.whole()
    mask = None if array.mask is None else change(array.mask)
    return array._replace(elements=change(array.elements), mask=mask)


def placed_along(array: Any, axes: Shape, ndim: int) -> Any:
    """An opened array whose own axes are these among `ndim`, in a shape that broadcasts so."""
    if axes == tuple(range(ndim - len(axes), ndim)):
        return array
    return rearranged(array, lambda each: spread(each, axes, ndim))


class Labels(NamedTuple):
    """The checked `by` of a call, or the bins of a histogram."""

    values: Any  # an operand, a Dask array or stored ones, along the reduced axes; or offsets
    size: int  # the number of groups
    are_offsets: bool = False
    prepared: Groups | None = None  # which keeps copies of the values on devices
    list: View | None = None  # and their rows by group, beside the values
    first_bin: int | None = None  # the bin that is group 0, if the values are the bounds of bins

    @classmethod
    def of(cls, by: Any, lengths: Shape, in_blocks: bool = False) -> Labels:
        """`lengths` are those of the reduced axes. Dask has NaN for one that it does not know.

        If the data is read `in_blocks`, the labels may be too.
        """
        groups = Groups(by) if is_dask(by) else by if isinstance(by, Groups) else None
        if groups is None:
            given = label_contents(by, "by", in_blocks)
            values: Any = StoredLabels(given.source) if given.source else labels_of(given, "by")
        else:
            values = groups._values
        if not is_dask(values) and math.isnan(sum(lengths)):
            raise ValueError("by needs known chunk sizes; call the array's compute_chunk_sizes()")
        if groups is not None and groups._are_offsets:
            check_offsets(values, math.prod(lengths))
        elif not layout.may_be_equal(values.shape, lengths):
            raise ValueError(
                f"by has shape {values.shape}, but the reduced axes have the lengths {lengths}"
            )
        if isinstance(values, StoredLabels):
            return cls(values, values.size())
        if groups is None:
            return cls(values, checked_size(values, None, "by"))
        return cls(values, groups.size, groups._are_offsets, groups)

    @property
    def are_bins(self) -> bool:
        return self.first_bin is not None

    def among_own_groups(self) -> tuple[Labels, NDArray[np.int64]]:
        """Labels on the host that count only among the groups that occur; and those groups."""
        given = on_host(self.values)
        if self.are_offsets:
            groups = np.flatnonzero(given[1:] > given[:-1])
            return Labels(np.append(given[groups], given[-1]), groups.size, True), groups
        groups, numbers = np.unique(given, return_inverse=True)
        first, end = np.searchsorted(groups, [0, self.size]).tolist()
        own = Labels(np.asarray(numbers - first).reshape(given.shape), end - first)
        return own, groups[first:end].astype(np.int64)

    def on_host(self) -> Labels:
        values = self.prepared._on_host() if self.prepared else on_host(self.values)
        return Labels(values, self.size, self.are_offsets, first_bin=self.first_bin)


class Inputs(NamedTuple):
    """The opened arrays of a call, which all broadcast to `shape`."""

    shape: Shape
    operands: tuple[Any, ...]  # the elements, any that are paired with them, and then any weights
    where: Any = None
    labels: Labels | None = None  # of a reduction
    windows: Windows | None = None  # of a scan, with any labels of its own

    @property
    def x(self) -> Any:
        return self.operands[0]

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The operands, and any `where`."""
        return self.operands if self.where is None else (*self.operands, self.where)

    @property
    def is_lazy(self) -> bool:
        for each in self.arrays:
            if type(each) is not Contents:
                return True
        return self.labels is not None and is_dask(self.labels.values)

    def source(self) -> Source | None:
        """Of the first array that has the full shape, and is read a block at a time."""
        for each in self.arrays:
            if each.source and each.source.shape == self.shape:
                return each.source  # type: ignore[no-any-return]
        return None


class Block(NamedTuple):
    """Operands in memory. All but the labels have one shape."""

    operands: tuple[Operand, ...]
    masks: tuple[tuple[Operand, bool], ...] = ()  # each with the value that keeps an element
    labels: Labels | None = None
    masked: bool = False  # whether results are masked arrays
    units: tuple[str | None, ...] = (None,)  # the name of each operand's

    @classmethod
    def of(cls, inputs: Inputs) -> Block:
        """Reads any source whole."""
        shape, operands = inputs.shape, [each.whole() for each in inputs.operands]
        masks = [mask for each in operands for mask in each.masks()]
        if inputs.windows and len(masks) > 1:  # The scan loops take one.
            masks = [(functools.reduce(np.logical_or, [on_host(mask) for mask, _ in masks]), False)]
        if inputs.where:
            masks.append((arguments.selected(inputs.where), True))
        are_bins = inputs.labels and inputs.labels.are_bins  # An empty bin is not hidden.
        return cls(
            tuple([broadcast(each.elements, shape) for each in operands]),
            tuple([(broadcast(mask, shape), keeps) for mask, keeps in masks]),
            inputs.labels,
            not are_bins and any(each.masked for each in operands),
            tuple(map(units.name_in, operands)),
        )

    @property
    def x(self) -> Operand:
        return self.operands[0]

    @property
    def nbytes(self) -> int:
        """As progress counts them."""
        return math.prod(self.x.shape) * sum(each.dtype.itemsize for each in self.operands)

    def x_alone(self) -> Block:
        """Without the other operands, whose masks stay."""
        return self._replace(operands=self.operands[:1])

    def with_masks_joined(self) -> Block:
        """Only masked arrays bring more masks than the core takes, and those are on the host."""
        if len(self.masks) <= _MOST_MASKS:
            return self
        masks = list(self.masks)
        while len(masks) > _MOST_MASKS:
            (first, keeps), (second, also_keeps) = masks[:2]
            both = np.asarray((on_host(first) == keeps) & (on_host(second) == also_keeps))
            masks[:2] = [(upload_beside(both, self.x) if isinstance(self.x, View) else both, True)]
        return self._replace(masks=tuple(masks))

    def in_one_place(self) -> tuple[Block, int]:
        """With the host's arrays uploaded beside any on a device; and the bytes of those.

        Labels follow the other arrays, unless they are a CUDA array.
        """
        labels = self.labels
        arrays = [*self.operands, *[mask for mask, _ in self.masks]]
        if labels and isinstance(labels.values, View) and labels.values.buffer.owner is not None:
            arrays.append(labels.values)
        if View not in map(type, arrays):
            if labels and isinstance(labels.values, View):
                return self._replace(labels=labels.on_host()), 0
            return self, 0

        home = next(each for each in arrays if type(each) is View)
        uploads: list[View] = []

        def beside(array: Any) -> Any:
            if isinstance(array, np.ndarray):
                uploads.append(upload_beside(array, home))
                return uploads[-1]
            return array

        if labels:
            kept = labels.prepared and labels.prepared._beside(home)
            given = labels.on_host() if labels.prepared and not kept else labels
            values, listed = kept or (beside(given.values), None)
            labels = labels._replace(values=values, list=listed)
        masks = tuple([(beside(mask), keeps) for mask, keeps in self.masks])
        operands = tuple(map(beside, self.operands))
        block = self._replace(operands=operands, masks=masks, labels=labels)
        return block, sum(upload.buffer.nbytes for upload in uploads)
