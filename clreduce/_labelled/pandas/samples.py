"""Learns from pandas which dtype a result has, by calling its method on a few ones."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pandas as pd

from clreduce._labelled.pandas.columns import native, side_by_side
from clreduce._labelled.pandas.kinds import holds_numbers, plain_dtype

ROWS = 3
_KEYS = np.array([1, 0, 1])  # With sorted keys, pandas 3.1 widens some means of float32.


def ones(name: str, dtype: Any) -> Any:
    """What stands in for a column of numbers."""
    if dtype.kind == "c" and name in ("var", "std"):
        dtype = np.finfo(dtype).dtype  # pandas may warn that it drops the imaginary part.
    elements = np.ones(ROWS, native(plain_dtype(dtype)) if dtype.kind in "iufc" else bool)
    return pd.Series(elements).astype(native(dtype)).array


def frame_of(columns: list[Any]) -> Any:
    return side_by_side(columns, pd.RangeIndex(ROWS), pd.RangeIndex(len(columns)))


@functools.cache
def result_dtype(name: str, dtypes: tuple[Any, ...], axis: int = 0) -> Any:
    """That of a statistic or "cumsum" of a frame with columns of these dtypes."""
    result = getattr(frame_of([ones(name, dtype) for dtype in dtypes]), name)(axis=axis)
    return result.dtypes.iloc[0] if result.ndim == 2 else result.dtype


@functools.cache
def scalar_dtype(name: str, dtype: Any) -> Any:
    """That of an array whose elements have the type of a series' statistic."""
    if holds_numbers(dtype):
        return result_dtype(name, (dtype,))
    scalar = getattr(pd.Series(ones(name, dtype)), name)()
    return getattr(scalar, "dtype", np.dtype(object))


@functools.cache
def grouped_dtype(name: str, dtype: Any) -> Any:
    return getattr(frame_of([ones(name, dtype)]).groupby(_KEYS), name)().dtypes.iloc[0]


@functools.cache
def common_dtype(dtypes: tuple[Any, ...]) -> Any:
    """That of a row."""
    return frame_of([ones("sum", dtype) for dtype in dtypes]).iloc[0].dtype


@functools.cache
def floats() -> Any:
    """A series on which pandas' method can check arguments."""
    return pd.Series(np.ones(ROWS))


@functools.cache
def grouped_floats() -> Any:
    return floats().groupby(_KEYS)
