"""An Accumulator's pickled state, as docs/stored-states.md specifies it.

Users keep these in files: a change needs a new version, and a reader for each older one.
"""

from __future__ import annotations

import binascii
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._chunks.accumulator import earlier_formats
from clreduce._chunks.accumulator.holdings import ARGUMENTS, Form, Holdings, requests_of
from clreduce._chunks.accumulator.settings import Settings
from clreduce._chunks.state import without_data

if TYPE_CHECKING:
    from clreduce._call.request import Request

_VERSION = 3
_CHECKSUM_BYTES = 4
_DAMAGED = "it is damaged or truncated, since its checksum does not match"
_DTYPES = r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64)|complex(64|128)"

# In the order of a record.
_FIELDS = ("least", "greatest", "x", "y", "w", "xx", "yy", "xy", "xxx", "xxxx")


def save(settings: Settings, held: Holdings | None) -> bytes:
    pieces = [_first_line(_VERSION), _as_line(_header(settings, held))]
    if held:
        for letters, request in requests_of(settings, held.form).items():
            pieces.append(held.states[letters].partial.save((), *without_data(request)))
    return b"".join([*pieces, _checksum(*pieces)])


def load(saved: object) -> tuple[Settings, Holdings | None]:
    """The inverse of `save`. Whatever no release can have saved is a ValueError."""
    try:
        return _load(saved)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        reason = f"its header lacks {error}" if isinstance(error, KeyError) else error
        if isinstance(saved, bytes) and _has_checksum_of_another_version(saved):
            reason = _DAMAGED
        raise ValueError(f"cannot load this Accumulator state: {reason}") from None


def _first_line(version: int) -> bytes:
    return b"clreduce.Accumulator %d\n" % version


def _checksum(*pieces: bytes) -> bytes:
    crc = 0
    for piece in pieces:
        crc = binascii.crc32(piece, crc)
    return crc.to_bytes(_CHECKSUM_BYTES, "little")


def _as_line(header: dict[str, Any]) -> bytes:
    import json  # Only here, for the sake of the package's import time.

    return json.dumps(header, sort_keys=True, separators=(",", ":")).encode() + b"\n"


def _header(settings: Settings, held: Holdings | None) -> dict[str, Any]:
    header = settings._asdict()
    if held is None:
        return header
    form, states = held.form, held.states
    for letter, dtype, unit in zip(form.letters, form.dtypes, held.units, strict=True):
        header[ARGUMENTS[letter]] = {"dtype": dtype.name, "unit": unit}
    lists = [
        {"operands": letters, "fields": _fields_of(request), "masked": states[letters].masked}
        for letters, request in requests_of(settings, form).items()
    ]
    is_empty = not any(state.has_items for state in states.values())
    return header | {"shape": form.kept, "groups": held.groups, "empty": is_empty, "lists": lists}


def _fields_of(request: Request) -> list[str]:
    """The imaginary parts of complex elements are y."""
    fields = request.statistic.fields
    if request.element.kind == "c":
        fields = fields | {field.replace("x", "y") for field in fields}
    return [field for field in _FIELDS if field in fields]


def _load(saved: object) -> tuple[Settings, Holdings | None]:
    import json

    if not isinstance(saved, bytes):
        raise ValueError(f"it is {type(saved).__name__}, not bytes; a newer clreduce may read it")
    version, contents = _unwrapped(saved)
    line, has_end, body = contents.partition(b"\n")
    if not has_end:
        raise ValueError("it is truncated")
    header = json.loads(line)
    axis = None if header["axis"] is None else tuple(header["axis"])
    settings = Settings.checked(header["stats"], axis, header["skipna"])
    held = None
    if version < 3 and "dtype" in header:
        operands = {"chunk": {"dtype": header["dtype"], "unit": header.get("unit")}}
        held = _outline(settings, header | operands | {"groups": None})
        held, body = earlier_formats.read(settings, held, header, body, version)
    elif version == _VERSION and "chunk" in header:
        held, body = _read_lists(settings, _outline(settings, header), header, body)

    canonical = _header(settings, held)
    if version < 3 and held:
        canonical = earlier_formats.header_of(settings, held)
    if line + has_end != _as_line(canonical):
        raise ValueError("its header is not in canonical form")
    if body:
        raise ValueError("there are bytes after its end")
    if version == _VERSION and save(settings, held) != saved:
        raise ValueError("a record is not in canonical form")
    return settings, held


def _unwrapped(saved: bytes) -> tuple[int, bytes]:
    """The version, and what lies between the first line and any checksum.

    Version 1 has none. If damage turns a later one into that, the checksum is left over as bytes
    after the end, and so it is refused too.
    """
    length = len(_first_line(1))
    if saved.startswith(_first_line(1)):
        return 1, saved[length:]
    contents, checksum = saved[length:-_CHECKSUM_BYTES], saved[-_CHECKSUM_BYTES:]
    for version in range(2, _VERSION + 1):
        if saved.startswith(_first_line(version)):
            if checksum != _checksum(_first_line(version), contents):
                raise ValueError(_DAMAGED)
            return version, contents
    if b"\n" not in saved:
        raise ValueError("it is truncated")
    if newer := re.match(rb"clreduce\.Accumulator ([1-9]\d*)\n", saved):
        raise ValueError(f"it has format version {int(newer[1])}; upgrade clreduce to read it")
    raise ValueError("it does not start as one")


def _has_checksum_of_another_version(saved: bytes) -> bool:
    """Then the damage is in the first line."""
    contents, checksum = saved[len(_first_line(1)) : -_CHECKSUM_BYTES], saved[-_CHECKSUM_BYTES:]
    return any(
        not saved.startswith(line) and checksum == _checksum(line, contents)
        for line in map(_first_line, range(2, _VERSION + 1))
    )


def _outline(settings: Settings, header: dict[str, Any]) -> Holdings:
    """All but the contents of the states."""
    operands = {letter: header[name] for letter, name in ARGUMENTS.items() if name in header}
    for each in operands.values():
        if not re.fullmatch(_DTYPES, each["dtype"]):
            raise ValueError(f"its dtype {each['dtype']!r} is unknown")
        if not isinstance(each["unit"], str | None):
            raise ValueError("its unit is not text")
    names = [each["dtype"] for each in operands.values()]
    dtypes = tuple(_core.bfloat16() if name == "bfloat16" else np.dtype(name) for name in names)
    kept, groups = np.broadcast_to(np.zeros((), dtypes[0]), header["shape"]).shape, header["groups"]
    if settings.axis is None and kept:
        raise ValueError("it keeps a shape, but reduces every axis")
    if groups is not None and (type(groups) is not int or groups < 0):
        raise ValueError("its groups are no number")
    form = Form("".join(operands), dtypes, kept, groups is not None)
    return Holdings.empty(settings, form, tuple(each["unit"] for each in operands.values()), groups)


def _read_lists(
    settings: Settings, held: Holdings, header: dict[str, Any], body: bytes
) -> tuple[Holdings, bytes]:
    """With what is left of the `body`."""
    states, groups = {}, 1 if held.groups is None else held.groups
    requests = requests_of(settings, held.form).items()
    if len(header["lists"]) != len(requests):
        raise ValueError("its lists are not those of its stats")
    for (letters, request), listed in zip(requests, header["lists"], strict=True):
        state = held.states[letters]
        partial, end = state.partial.loaded((body, _VERSION, groups), *without_data(request))
        if header["empty"] and partial.nbytes:
            raise ValueError("an output is both counted and empty")
        has_items, masked = not header["empty"], bool(listed["masked"])
        states[letters], body = (
            replace(state, partial=partial, has_items=has_items, masked=masked),
            body[end:],
        )
    return held._replace(states=states), body
