"""pandas' series, indexes, arrays and frames. Its nulls become a mask, and NaN and NaT stay."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers import arrow, columns, times
from clreduce._containers.contents import Contents
from clreduce._containers.kinds import is_instance

if TYPE_CHECKING:
    from clreduce._containers.contents import Block


def contents_of(obj: Any, argument: str) -> Contents | None:
    """None if `obj` is not of pandas."""
    if is_instance(obj, "pandas", "DataFrame"):
        dtypes = set(obj.dtypes)
        if len(dtypes) <= 1 and all(map(_is_plain, dtypes)):
            return Contents(np.asarray(obj))
        found = [_pieces(column, obj, argument, name) for name, column in obj.items()]
        return columns.frame(found, argument)
    if any(is_instance(obj, "pandas", kind) for kind in ("Series", "Index")) or is_instance(
        obj, "pandas.api.extensions", "ExtensionArray"
    ):
        return columns.series(_pieces(obj, obj, argument, None))
    return None


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufcmM"


def _pieces(column: Any, owner: Any, argument: str, name: Any) -> list[Block]:
    dtype = column.dtype
    if _is_plain(dtype):
        return [(np.asarray(column), None)]
    if getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) is not None:
        raise times.with_zone(owner, argument)
    array = column if isinstance(dtype, np.dtype) else getattr(column, "array", column)
    if is_instance(dtype, "pandas", "CategoricalDtype") and len(array.categories):
        table = columns.series(_pieces(array.categories, owner, argument, name)).whole().elements
        missing = array.codes < 0
        return [(np.asarray(table)[array.codes], missing if missing.any() else None)]
    if is_instance(dtype, "pandas", "SparseDtype") and _is_plain(dtype.subtype):
        missing = np.asarray(array.isna()) & (dtype.subtype.kind not in "fcmM")
        if missing.any():
            array = array.fillna(dtype.subtype.type(0))
        return [(np.asarray(array, dtype.subtype), missing if missing.any() else None)]
    if is_instance(dtype, "pandas", "ArrowDtype"):
        if pieces := arrow.pieces_of(array.__arrow_array__()):
            return pieces
    elif _is_plain(plain := getattr(dtype, "numpy_dtype", None)):
        if is_instance(array, "pandas.arrays", "NumpyExtensionArray"):
            return [(np.asarray(array), None)]
        return _nullable(array, plain)
    elif not isinstance(dtype, np.dtype) and _is_plain((values := np.asarray(array)).dtype):
        # Another library's extension array.
        if not (missing := np.asarray(array.isna())).any():
            return [(values, None)]
        if missing.shape == values.shape:
            return [(values, missing)]
    raise columns.not_numbers(owner, argument, name, "Python objects" if dtype == "O" else dtype)


def _nullable(array: Any, dtype: Any) -> list[Block]:
    missing = np.asarray(array.isna())
    if not missing.any():
        return [(array.to_numpy(dtype), None)]
    # Beside nulls, pandas shows its values in place only to pyarrow.
    if sys.modules.get("pyarrow") and (pieces := arrow.pieces_of(array.__arrow_array__())):
        return pieces
    return [(array.to_numpy(dtype, na_value=np.zeros((), dtype)[()]), missing)]
