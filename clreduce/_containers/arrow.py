"""pyarrow, polars and whatever else has Arrow's PyCapsule interface, read in place.

The structures are those of Arrow's C data and C stream interfaces.
"""

from __future__ import annotations

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce._containers import columns, times

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._containers.contents import Block, Contents

_DTYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")
_NUMBERS = {code: np.dtype(name) for code, name in zip("cCsSiIlLefg", _DTYPES, strict=True)}
_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_TIMES = {f"ts{code}:": np.dtype(f"M8[{unit}]") for code, unit in _UNITS.items()}  # with no zone
_TIMES |= {f"tD{code}": np.dtype(f"m8[{unit}]") for code, unit in _UNITS.items()}
_DAYS = "tdD"  # since 1970, in 32 bits
_STORED = _NUMBERS | _TIMES | {"tdm": np.dtype("M8[ms]"), _DAYS: np.dtype("i4")}
_ZONED = "dates with a time zone"
_STRUCT, _FIXED_LIST, _BOOL, _NULL = "+s", "+w:", "b", "n"
_KINDS = {"t": "times of day or intervals", "d": "decimals", "+": "nested values"}
_KINDS |= dict.fromkeys("uUvzZw", "text or bytes")

_Release = CFUNCTYPE(None, c_void_p)


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


_Schema._fields_ = [
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", POINTER(_Schema)),
    ("release", _Release),
    ("private_data", c_void_p),
]
_Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", POINTER(_Array)),
    ("release", _Release),
    ("private_data", c_void_p),
]


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", _Release),
        ("private_data", c_void_p),
    )


_address_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Held:
    """Keeps an exported structure, and the memory that it describes, for as long as it lives."""

    def __init__(self, fields: Any, capsule: object = None) -> None:
        self.fields, self._capsule = fields, capsule  # A capsule releases what it holds.
        self.address = ctypes.addressof(fields)

    def __del__(self) -> None:
        if self._capsule is None and self.fields.release:
            self.fields.release(self.address)


class _Buffer:
    """The base of an ndarray over Arrow's memory."""

    def __init__(self, owner: _Held, address: int, items: int, dtype: np.dtype[Any]) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": (items,),
            "typestr": dtype.str,
        }


def _export(obj: Any) -> tuple[_Held, list[_Held]]:
    """The schema and the arrays of `obj`."""
    if hasattr(obj, "__arrow_c_array__"):
        first, second = obj.__arrow_c_array__()
        schema = _Held(_Schema.from_address(_address_in(first, b"arrow_schema")), first)
        return schema, [_Held(_Array.from_address(_address_in(second, b"arrow_array")), second)]
    capsule = obj.__arrow_c_stream__()
    address = _address_in(capsule, b"arrow_array_stream")
    stream = _Stream.from_address(address)

    def fetched(get: Any, fields: Any) -> _Held:
        held = _Held(fields)
        if code := get(address, held.address):
            cause = (stream.get_last_error(address) or b"").decode(errors="replace")
            raise OSError(code, f"reading this {type(obj).__name__} failed: {cause}")
        return held

    schema, arrays = fetched(stream.get_schema, _Schema()), []
    while (array := fetched(stream.get_next, _Array())).fields.release:
        arrays.append(array)
    return schema, arrays


def _is_extension(schema: _Schema) -> bool:
    """An extension type may store anything as numbers. The metadata is counted texts, in pairs."""
    if not (at := schema.metadata):
        return False
    texts = []
    pairs, at = ctypes.c_int32.from_address(at).value, at + 4
    for _ in range(2 * pairs):
        length = ctypes.c_int32.from_address(at).value
        texts.append(ctypes.string_at(at + 4, length))
        at += 4 + length
    return b"ARROW:extension:name" in texts[::2]


def _obstacle(schema: _Schema) -> str | None:
    """What a column holds, if that is not numbers, dates or durations."""
    code = schema.format.decode()
    if _is_extension(schema):
        return "an Arrow extension type"
    if schema.dictionary:
        return _obstacle(schema.dictionary[0])
    if code.startswith(_FIXED_LIST):
        return _obstacle(schema.children[0][0])
    if code in (*_STORED, _BOOL, _NULL):
        return None
    if code.startswith("ts"):
        return _ZONED
    return _KINDS.get(code[0], f"the Arrow type {code!r}")


def _items(owner: _Held, address: int, start: int, count: int, dtype: Any) -> NDArray[Any]:
    if not count:
        return np.empty(0, dtype)
    return np.asarray(_Buffer(owner, address + start * dtype.itemsize, count, dtype))


def _bits(owner: _Held, address: int, start: int, count: int) -> NDArray[np.bool_]:
    skipped = start % 8
    packed = _items(owner, address, start // 8, count and (skipped + count + 7) // 8, _NUMBERS["C"])
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + count].view(bool)


def _nulls(owner: _Held, array: _Array, start: int, count: int) -> NDArray[np.bool_] | None:
    if not (count and array.null_count and array.buffers[0]):
        return None
    valid = _bits(owner, array.buffers[0], start, count)
    return None if valid.all() else np.logical_not(valid, out=valid)


def _with_null_rows(block: Block, rows: NDArray[np.bool_] | None) -> Block:
    values, mask = block
    if rows is None:
        return block
    spread = np.broadcast_to(rows.reshape(-1, *[1] * (values.ndim - 1)), values.shape)
    return values, spread if mask is None else mask | spread


def _read(owner: _Held, schema: _Schema, array: _Array, start: int, count: int) -> Block:
    """`count` rows of a column without an obstacle, from the row `start` on."""
    code = schema.format.decode()
    if code == _NULL:
        return np.broadcast_to(False, count), np.broadcast_to(True, count) if count else None
    start += array.offset
    nulls = _nulls(owner, array, start, count)
    if code.startswith(_FIXED_LIST):
        width = int(code.removeprefix(_FIXED_LIST))
        child = array.children[0][0] if count else _Array()
        values, mask = _read(owner, schema.children[0][0], child, start * width, count * width)
        shape = (count, width, *values.shape[1:])
        block = values.reshape(shape), None if mask is None else mask.reshape(shape)
        return _with_null_rows(block, nulls)
    address = array.buffers[1] if count else 0
    if code == _BOOL:
        return _bits(owner, address, start, count), nulls
    values = _items(owner, address, start, count, _STORED[code[:4]])  # without any zone
    if code == _DAYS:
        return values.astype("M8[D]"), nulls
    if not schema.dictionary:
        return values, nulls
    entries = array.dictionary[0] if count else _Array()
    table, mask = _read(owner, schema.dictionary[0], entries, 0, entries.length)
    if not len(table):
        return _with_null_rows((np.zeros((count, *table.shape[1:]), table.dtype), None), nulls)
    codes = values if nulls is None else np.where(nulls, 0, values)
    return _with_null_rows((table[codes], None if mask is None else mask[codes]), nulls)


def _column(schema: _Schema, arrays: list[_Held]) -> list[Block]:
    arrays = arrays or [_Held(_Array())]
    return [_read(held, schema, held.fields, 0, held.fields.length) for held in arrays]


def _field(schema: _Schema, arrays: list[_Held], index: int) -> list[Block]:
    pieces = []
    for held in arrays:
        rows = held.fields
        block = _read(held, schema, rows.children[index][0], rows.offset, rows.length)
        pieces.append(_with_null_rows(block, _nulls(held, rows, rows.offset, rows.length)))
    return pieces or _column(schema, [])


def pieces_of(column: Any) -> list[Block] | None:
    """The pieces of a pyarrow array, chunked or not; None if it has an obstacle."""
    schema, arrays = _export(column)
    return None if _obstacle(schema.fields) else _column(schema.fields, arrays)


def _is_exporter(obj: Any) -> bool:
    return hasattr(type(obj), "__arrow_c_array__") or hasattr(type(obj), "__arrow_c_stream__")


def zoned_pieces_of(obj: Any) -> list[Block] | None:
    """The pieces of a column of dates with a time zone, in UTC; None for anything else."""
    if not _is_exporter(obj):
        return None
    schema, arrays = _export(obj)
    return _column(schema.fields, arrays) if _obstacle(schema.fields) == _ZONED else None


def _has_nulls(array: _Array) -> bool:
    children = (array.children[at][0] for at in range(array.n_children))
    may_have_own = array.null_count and array.n_buffers and array.buffers[0]
    return bool(may_have_own) or any(map(_has_nulls, children))


def _is_arrow_itself(obj: Any) -> bool:
    """Whether its export is all that there is to it."""
    libraries = {base.__module__.partition(".")[0] for base in type(obj).__mro__}
    return not hasattr(type(obj), "__array__") or not libraries.isdisjoint(("pyarrow", "polars"))


def _exports_its_own_shape(obj: Any, rows: int, names: list[str] | None) -> bool:
    """A labelled array may export a table of its labels and values, and a matrix a flat column."""
    if _is_arrow_itself(obj):
        return True
    if names is not None:
        return bool(np.shape(obj) == (rows, len(names)))
    return tuple(getattr(obj, "shape", (rows,)))[:1] == (rows,)


def _own_columns(obj: Any, fields: list[_Schema]) -> list[str]:
    """Their names. A frame in the manner of pandas exports its index as further columns."""
    names = [(field.name or b"").decode() for field in fields]
    own = [] if _is_arrow_itself(obj) else [str(name) for name in getattr(obj, "columns", ())]
    return own if own and own == names[: len(own)] else names


def _refusal(obj: Any, argument: str, column: str | None, obstacle: str) -> TypeError:
    if obstacle == _ZONED:
        return times.with_zone(obj, argument)
    return columns.not_numbers(obj, argument, column, obstacle)


def contents_of(obj: Any, argument: str) -> Contents | None:
    """None if `obj` is not Arrow data."""
    if not _is_exporter(obj):
        return None
    held, arrays = _export(obj)
    schema, rows = held.fields, sum(each.fields.length for each in arrays)
    is_table = schema.format.decode() == _STRUCT and not _is_extension(schema)
    fields = [schema.children[at][0] for at in range(schema.n_children)]
    names = _own_columns(obj, fields) if is_table else None
    if not _exports_its_own_shape(obj, rows, names):
        if any(_has_nulls(each.fields) for each in arrays):
            raise TypeError(
                f"{argument} is a {type(obj).__name__} with nulls, which it shows only in Arrow "
                "data of another shape; pass a masked array, or a column of that data"
            )
        return None
    if names is None:
        if obstacle := _obstacle(schema):
            raise _refusal(obj, argument, None, obstacle)
        return columns.series(_column(schema, arrays))
    fields = fields[: len(names)]
    for name, field in zip(names, fields, strict=True):
        if obstacle := _obstacle(field) or (field.n_children and _KINDS["+"]):
            raise _refusal(obj, argument, name, obstacle)
    if not fields:
        return columns.series([(np.empty((rows, 0)), None)])
    return columns.frame([_field(each, arrays, at) for at, each in enumerate(fields)], argument)
