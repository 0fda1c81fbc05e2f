"""Labels: their checks, and `Groups`, which holds them ready."""

from __future__ import annotations

import copy
import operator
import os
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, SupportsIndex, final

import numpy as np

from clreduce import _core
from clreduce._containers import Contents, unpack
from clreduce._containers.kinds import is_dask
from clreduce._devices import observe
from clreduce._devices.views import View, allocate, on_host, upload_beside

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._devices.views import Operand

# A byte for each. A system that overcommits would grant more, and kill the process that fills it.
_MOST_GROUPS = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def check_label_dtype(dtype: np.dtype[Any], argument: str) -> None:
    if dtype.kind not in "iub":
        raise TypeError(
            f"{argument} must hold integers or bools, not {dtype}; to number other labels, use "
            "names, numbers = np.unique(labels, return_inverse=True)"
        )


def label_contents(obj: Any, argument: str, in_blocks: bool = False) -> Contents:
    if isinstance(obj, (list, tuple)) and not obj:
        return Contents(np.zeros(0, np.intp))
    try:
        contents = unpack(obj, argument, in_blocks)
    except TypeError:
        if not is_dask(obj) and np.asarray(obj).dtype.kind == "O":
            check_label_dtype(np.dtype(object), argument)
        raise
    check_label_dtype(contents.elements.dtype, argument)
    return contents


def labels_of(obj: Any, argument: str) -> Operand:
    """Without a copy, unless some are masked: those become -1."""
    contents = obj if isinstance(obj, Contents) else label_contents(obj, argument)
    labels = contents.elements
    if contents.mask is None:
        return labels
    if labels.dtype.kind == "u":
        labels = np.minimum(on_host(labels).astype(np.uint64), _MOST_GROUPS)
    return np.where(on_host(contents.mask), np.int64(-1), on_host(labels).astype(np.int64))


def extreme_label(name: str, labels: Operand) -> int:
    """The "min" or "max", found where the labels lie; -1 if there is none."""
    if 0 in labels.shape:
        return -1
    device = None if isinstance(labels, View) else "host"
    return int(_core.compute(name, labels, None, False, None, device, None, None)[0])


def checked_size(labels: Operand, size: int | None, argument: str) -> int:
    """The number of groups."""
    greatest = extreme_label("max", labels)
    if size is not None and greatest >= size:
        raise ValueError(f"{argument} has the label {greatest}, but size is {size}")
    return count_of(max(greatest + 1, 0), argument) if size is None else size


def check_offsets(offsets: NDArray[np.int64], positions: int) -> None:
    if offsets[-1] > positions:
        raise ValueError(
            f"by has offsets up to {offsets[-1]}, but there are only {positions} "
            "positions along the reduced axes"
        )


def count_of(value: Any, argument: str) -> int:
    if isinstance(value, (bool, np.bool_)) or not hasattr(value, "__index__"):
        raise TypeError(f"{argument} must be an integer, not {type(value).__name__}")
    count = operator.index(value)
    if count < 0:
        raise ValueError(f"{argument} must not be negative, but is {count}")
    if count > _MOST_GROUPS:
        raise MemoryError(f"{argument} asks for {count} groups, too many for the memory")
    return count


def _copy_on_host(labels: NDArray[Any], count: int) -> NDArray[Any]:
    own = np.empty(labels.shape, np.int32 if count < 2**31 else np.int64)
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    modes: Any = [["readonly"], ["writeonly"]]
    # In short runs, between which Ctrl-C can come.
    with np.nditer((labels, own), flags, modes, buffersize=1 << 16) as runs:
        for run, copied in runs:
            copied[...] = np.maximum(run, -1) if run.dtype.kind == "i" else run
    return own


def _copy_on_device(labels: View, count: int) -> View:
    fits = count < 2**31 and (labels.dtype.itemsize < 8 or extreme_label("min", labels) >= -(2**31))
    own = allocate(labels.buffer, labels.shape, np.dtype(np.int32 if fits else np.int64))
    _core.copy(own, labels, observe.local.observer)
    return own


def _place_of(buffer: _core.Buffer) -> tuple[str, int]:
    return ("CUDA", buffer.gpu) if buffer.library else ("OpenCL", buffer.device["index"])


class Resident(NamedTuple):
    """What a `Groups` keeps on one device."""

    values: View
    list: View | None  # the rows of each group, if the device has a use for them


@final
class Groups:
    """Labels that are checked and prepared once, to be the ``by=`` of many calls.

    It is immutable, keeps its own copy of the labels, and pickles.

    Parameters
    ----------
    labels : array_like of int or bool
        The group of each position along the reduced axes. Negative and masked labels are left out.
    size : int, optional
        The number of groups; by default the greatest label plus one. Dask labels need it.

    Examples
    --------
    >>> groups = clreduce.Groups([0, 2, 0, -1], size=4)
    >>> clreduce.sum([1.0, 2.0, 3.0, 4.0], by=groups)
    array([4., 0., 2., 0.])
    """

    __module__ = "clreduce"
    __slots__ = ("_are_offsets", "_host_copy", "_residents", "_size", "_values")
    _values: Any  # labels or offsets in host memory; or labels on a device, or Dask's
    _host_copy: Any  # of those on a device, once it has been needed
    _are_offsets: bool
    _size: int
    _residents: dict[tuple[str, int], Resident]  # by device

    def __new__(cls, labels: Any, size: SupportsIndex | None = None) -> Groups:
        count = None if size is None else count_of(size, "size")
        if is_dask(labels):
            check_label_dtype(labels.dtype, "labels")
            if count is None:
                raise ValueError("Dask labels need a size: pass clreduce.Groups(labels, size=...)")
            return cls._holding(copy.copy(labels), count)
        given = labels_of(labels, "labels")
        count = checked_size(given, count, "labels")
        if isinstance(given, View) and not given.buffer.adopted:  # PyOpenCL's context may end.
            return cls._holding(_copy_on_device(given, count), count)
        return cls._holding(_copy_on_host(on_host(given), count), count)

    @classmethod
    def from_offsets(cls, offsets: Any) -> Groups:
        """Groups of neighbours: group g is the positions ``offsets[g]:offsets[g + 1]``.

        The offsets must not decrease. Positions outside them are left out. Over several axes,
        positions count in C order.

        Examples
        --------
        >>> clreduce.max([5, 1, 4, 2], by=clreduce.Groups.from_offsets([0, 1, 4]))
        array([5, 4])
        """
        contents = unpack(offsets, "offsets")
        own = np.array(on_host(contents.elements))
        if own.ndim != 1 or not own.size:
            raise ValueError(f"offsets must be 1-D and not empty, but has shape {own.shape}")
        if own.dtype.kind not in "iu":
            raise TypeError(f"offsets must hold integers, not {own.dtype}")
        if contents.mask is not None and on_host(contents.mask).any():
            raise ValueError("offsets has a missing value")
        if (falls := np.flatnonzero(own[1:] < own[:-1])).size:
            at = falls[0]
            raise ValueError(f"offsets must not decrease, but {own[at + 1]} follows {own[at]}")
        if own[0] < 0 or int(own[-1]) >= 2**63:
            raise ValueError(f"offsets must be positions, but runs from {own[0]} to {own[-1]}")
        return cls._holding(own.astype(np.int64, copy=False), own.size - 1, are_offsets=True)

    @classmethod
    def _holding(cls, values: Any, size: int, are_offsets: bool = False) -> Groups:
        groups = object.__new__(cls)
        fields = {"_values": values, "_size": size, "_are_offsets": are_offsets}
        fields |= {"_host_copy": None, "_residents": {}}
        for name, value in fields.items():
            object.__setattr__(groups, name, value)
        return groups

    @property
    def size(self) -> int:
        """The number of groups."""
        return self._size

    def _on_host(self) -> Any:
        """The values. Dask's stay lazy."""
        if not isinstance(self._values, View):
            return self._values
        if self._host_copy is None:
            object.__setattr__(self, "_host_copy", _copy_on_host(on_host(self._values), self._size))
        return self._host_copy

    def _beside(self, view: View) -> Resident | None:
        """On the device of `view`, where it then stays. None in PyOpenCL's contexts."""
        if view.buffer.adopted:
            return None
        place = _place_of(view.buffer)
        if place not in self._residents:
            values = self._values
            if not isinstance(values, View) or _place_of(values.buffer) != place:
                values = upload_beside(self._on_host(), view)
            words = None if self._are_offsets else _core.list_rows(values, self._size)
            listed = words and View(words, 0, (words.nbytes // 4,), (4,), np.dtype(np.uint32))
            self._residents[place] = Resident(values, listed)
        return self._residents[place]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Groups is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("Groups is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        if self._are_offsets:
            return Groups.from_offsets, (self._values,)
        return Groups, (self._on_host(), self._size)

    def __repr__(self) -> str:
        return f"Groups(size={self._size})"
