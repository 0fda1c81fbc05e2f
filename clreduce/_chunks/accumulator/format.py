"""An Accumulator's pickled state, as docs/stored-states.md specifies it.

Users keep these in files: a change needs a new version, and a reader for each older one.
"""

from __future__ import annotations

import binascii
import io
import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._chunks.accumulator.settings import Settings
from clreduce._chunks.parts import Results, Totals, identity
from clreduce._chunks.states import State

if TYPE_CHECKING:
    from numpy.typing import NDArray

_UNCHECKED_LINE = b"clreduce.Accumulator 1\n"  # Version 1 has no checksum and no unit.
_FIRST_LINE = b"clreduce.Accumulator 2\n"
_CHECKSUM_BYTES = 4
_DTYPES = r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64)|complex(64|128)"


def save(settings: Settings, state: State | None) -> bytes:
    pieces = [_FIRST_LINE, _header(settings, state)]
    if state:
        arrays = [] if state.hidden is None else [state.hidden]
        arrays += [state.parts[stat].values for stat in settings.extremes]
        pieces += [array.astype(array.dtype.newbyteorder("<")).tobytes() for array in arrays]
        pieces.append(state.parts["totals"].sums.save())
    return b"".join([*pieces, _checksum(*pieces)])


def load(saved: object) -> tuple[Settings, State | None]:
    """The inverse of `save`. Whatever no release can have saved is a ValueError."""
    try:
        return _load(saved)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        reason = f"its header lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot load this Accumulator state: {reason}") from None


def _checksum(*pieces: bytes) -> bytes:
    crc = 0
    for piece in pieces:
        crc = binascii.crc32(piece, crc)
    return crc.to_bytes(_CHECKSUM_BYTES, "little")


def _header(settings: Settings, state: State | None) -> bytes:
    import json  # Only here, for the sake of the package's import time.

    fields = settings._asdict()
    if state:
        fields["dtype"] = state.parts["totals"].form[0].name
        fields["shape"] = state.shape
        fields["empty"] = not state.has_items
        fields["masked"] = state.hidden is not None
        if state.unit is not None:
            fields["unit"] = state.unit
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode() + b"\n"


def _load(saved: object) -> tuple[Settings, State | None]:
    import json

    if not isinstance(saved, bytes):
        raise ValueError(f"it is {type(saved).__name__}, not bytes; a newer clreduce may read it")
    stream = io.BytesIO(_contents(saved))
    header = _line(stream)
    fields = json.loads(header)
    if "unit" in fields and saved.startswith(_UNCHECKED_LINE):
        raise ValueError("version 1 has no unit")
    axis = None if fields["axis"] is None else tuple(fields["axis"])
    settings = Settings.checked(fields["stats"], axis, fields["skipna"])
    state = _read_state(stream, settings, fields) if "dtype" in fields else None
    if header != _header(settings, state):
        raise ValueError("its header is not in canonical form")
    if stream.read(1):
        raise ValueError("there are bytes after its end")
    return settings, state


def _contents(saved: bytes) -> bytes:
    """What lies between the first line and any checksum.

    If damage turns version 2 into version 1, the checksum is left over as bytes after the end.
    """
    if saved.startswith(_UNCHECKED_LINE):
        return saved[len(_UNCHECKED_LINE) :]
    contents = saved[len(_FIRST_LINE) : -_CHECKSUM_BYTES]
    intact = saved[-_CHECKSUM_BYTES:] == _checksum(_FIRST_LINE, contents)
    if intact and saved.startswith(_FIRST_LINE):
        return contents
    if intact or saved.startswith(_FIRST_LINE):
        raise ValueError("it is damaged or truncated, since its checksum does not match")
    if version := re.fullmatch(rb"clreduce\.Accumulator ([1-9]\d*)\n", _line(io.BytesIO(saved))):
        raise ValueError(f"it has format version {int(version[1])}; upgrade clreduce to read it")
    raise ValueError("it does not start as one")


def _line(stream: io.BytesIO) -> bytes:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ValueError("it is truncated")
    return line


def _read_state(stream: io.BytesIO, settings: Settings, fields: dict[str, Any]) -> State:
    if not re.fullmatch(_DTYPES, fields["dtype"]):
        raise ValueError(f"its dtype {fields['dtype']!r} is unknown")
    dtype = _core.bfloat16() if fields["dtype"] == "bfloat16" else np.dtype(fields["dtype"])
    shape = np.broadcast_to(np.zeros((), dtype), fields["shape"]).shape
    if settings.axis is None and shape:
        raise ValueError("it keeps a shape, but reduces every axis")
    if not isinstance(fields.get("unit", ""), str):
        raise ValueError("its unit is not text")
    outputs = math.prod(shape)

    hidden = _read_table(stream, np.dtype(bool), outputs) if fields["masked"] else None
    parts: dict[str, Any] = {
        stat: Results(settings.statistic(stat, dtype), _read_table(stream, dtype, outputs))
        for stat in settings.extremes
    }
    parts["totals"] = Totals(dtype, outputs, settings.squares, stream.read())
    state = State(shape, not fields["empty"], hidden, parts, fields.get("unit"))
    _check_agreement(state, settings)
    return state


def _read_table(stream: io.BytesIO, dtype: np.dtype[Any], outputs: int) -> NDArray[Any]:
    table = stream.read(outputs * dtype.itemsize)
    if len(table) < outputs * dtype.itemsize:
        raise ValueError("it is truncated")
    values = np.frombuffer(table, dtype.newbyteorder("<")).astype(dtype)
    # The min of one element is that element with one spelling for NaN and for True.
    canonical = _core.compute("min", values, (), False, None, "host", None, None)[0]
    if canonical.tobytes() != values.tobytes():
        raise ValueError("a NaN or a bool is not in canonical form")
    return values


def _check_agreement(state: State, settings: Settings) -> None:
    counted = state.parts["totals"].counts() > 0
    if (counted & state.nothing_left()).any():
        raise ValueError("an output is both counted and empty")
    for stat in settings.extremes:
        part = state.parts[stat]
        untouched = part.values[~counted]
        if untouched.tobytes() != identity(part.merger, untouched.dtype).tobytes() * untouched.size:
            raise ValueError(f"an output without elements has a {stat}")
