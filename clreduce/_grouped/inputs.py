"""The arrays of a call. Each is the `Contents` of a container, or a Dask array."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clreduce import _arguments, _dtypes, _strides
from clreduce._containers import Contents, unpack
from clreduce._containers.kinds import is_dask, is_masked
from clreduce._grouped.block import Block
from clreduce._grouped.groups import Groups, checked_size, labels_of
from clreduce._operands import broadcast, transposed
from clreduce._views import View

if TYPE_CHECKING:
    from clreduce._strides import Shape
    from clreduce._views import Operand


def opened(obj: Any, argument: str) -> Any:
    if isinstance(obj, Contents) or is_dask(obj):
        return obj
    return unpack(obj, argument, in_blocks=True)


def described(array: Any) -> Any:
    """Something that has its `shape` and `dtype`."""
    return array.elements if isinstance(array, Contents) else array


def has_mask(array: Any) -> bool:
    return array.masked if isinstance(array, Contents) else is_masked(array._meta)


def spread(array: Any, axes: Shape, ndim: int) -> Any:
    """`array` with its axes at the places `axes`, among new ones of length 1."""
    if axes == tuple(range(ndim)):
        return array
    if isinstance(array, Contents):
        array = array.whole()
        mask = None if array.mask is None else spread(array.mask, axes, ndim)
        return array._replace(elements=spread(array.elements, axes, ndim), mask=mask)
    array = transposed(array, sorted(range(len(axes)), key=axes.__getitem__))
    if not isinstance(array, View):
        return array[(*(slice(None) if at in axes else None for at in range(ndim)), ...)]
    own = iter(zip(array.shape, array.strides, strict=True))
    shape, strides = zip(*(next(own) if at in axes else (1, 0) for at in range(ndim)), strict=True)
    return array.with_layout(shape, strides)


def where_of(where: Any, shape: Shape) -> Any:
    if _arguments.given(where, True) is True:
        return None
    if is_dask(where):
        _arguments.check_where_dtype(where.dtype)
    else:
        where = _arguments.where_contents(where, in_blocks=True)
    _strides.check_broadcast(described(where).shape, shape, "where")
    return where


class Labels(NamedTuple):
    values: Any  # an operand or a Dask array, whose shape is that of the reduced axes; or offsets
    size: int
    prepared: Groups | None = None

    @property
    def are_offsets(self) -> bool:
        return self.prepared is not None and self.prepared._are_offsets

    @classmethod
    def of(cls, by: Any, lengths: Shape) -> Labels:
        """`lengths` are those of the reduced axes. Dask has NaN for one that it does not know."""
        groups = Groups(by) if is_dask(by) else by if isinstance(by, Groups) else None
        values: Any = labels_of(by, "by") if groups is None else groups._values
        if not is_dask(values) and math.isnan(sum(lengths)):
            raise ValueError("by needs known chunk sizes; call the array's compute_chunk_sizes()")
        if groups is not None and groups._are_offsets:
            if values[-1] > math.prod(lengths):
                raise ValueError(
                    f"by has offsets up to {values[-1]}, but there are only {math.prod(lengths)} "
                    "positions along the reduced axes"
                )
        elif not _strides.may_be_equal(values.shape, lengths):
            raise ValueError(
                f"by has shape {values.shape}, but the reduced axes have the lengths {lengths}"
            )
        return cls(
            values, checked_size(values, None, "by") if groups is None else groups.size, groups
        )


class Inputs(NamedTuple):
    """All broadcast to `shape`."""

    shape: Shape
    x: Any
    y: Any  # or None, as the next two may be
    where: Any
    labels: Labels | None

    def arrays(self) -> list[Any]:
        return [array for array in (self.x, self.y, self.where) if array is not None]

    @property
    def is_lazy(self) -> bool:
        return any(map(is_dask, [*self.arrays(), self.labels and self.labels.values]))


def block_of(shape: Shape, x: Contents, y: Contents | None, where: Contents | None) -> Block:
    def stretched(operand: Operand) -> Operand:
        return broadcast(operand, shape, "an operand")

    masks = x.masks() + ([] if y is None else y.masks())
    if where is not None:
        masks.append((_arguments.selected(where), True))
    block = Block(
        stretched(x.elements),
        None if y is None else stretched(y.elements),
        [(stretched(mask), keeps) for mask, keeps in masks],
    )
    if block.y is not None:
        _dtypes.check_pair(block.x, block.y, block.masks)
    return block


def host_array(contents: Contents, argument: str) -> Any:
    """For Dask to cut into blocks."""
    contents = contents.whole()
    if isinstance(contents.elements, View):
        raise TypeError(f"beside a Dask array, {argument} must be one too, or in host memory")
    if not contents.masked:
        return contents.elements
    mask = False if contents.mask is None else np.asarray(contents.mask)
    return np.ma.MaskedArray(contents.elements, mask)
