"""Versions 1 and 2 of an Accumulator's pickled state, which are only read.

They have a table of the masked outputs, one for each extreme, and then the records of the sums.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from clreduce import _core
from clreduce._call.inputs import Block
from clreduce._chunks import readings
from clreduce._chunks.accumulator.holdings import Holdings, requests_of
from clreduce._chunks.state import without_data
from clreduce._devices.views import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from clreduce._chunks.accumulator.settings import Settings

_STATS = {"sum", "mean", "var", "std", "min", "max"}


def header_of(settings: Settings, held: Holdings) -> dict[str, Any]:
    (dtype,), (unit,), state = held.form.dtypes, held.units, held.states["x"]
    header = settings._asdict() | {"dtype": dtype.name, "shape": state.kept}
    header |= {"empty": not state.has_items, "masked": state.masked}
    return header if unit is None else header | {"unit": unit}


def read(
    settings: Settings, held: Holdings, header: dict[str, Any], body: bytes, version: int
) -> tuple[Holdings, bytes]:
    """The outline `held` with its contents, and what is left of the `body`."""
    if version == 1 and "unit" in header:
        raise ValueError("version 1 has no unit")
    if held.form.letters != "x" or not _STATS.issuperset(settings.stats):
        raise ValueError("its header is not in canonical form")
    state, request = held.states["x"], requests_of(settings, held.form)["x"]
    outputs, skips_nan = math.prod(state.kept), request.statistic.skips_nan
    tables = {"masked": np.dtype(bool)} if header["masked"] else {}
    tables |= {stat: request.element for stat in settings.stats if stat in ("min", "max")}
    values = {}
    for name, dtype in tables.items():
        values[name], body = _read_table(body, dtype, outputs)

    sums = request._replace(statistic=request.statistic.of_rows(request.statistic.rows[0]))
    partial, end = state.partial.loaded((body, version, 1), *without_data(sums))
    counting = request._replace(statistic=request.statistic.of_rows("count"))
    counted = partial.finish((1, False), *without_data(counting))[0][0] > 0
    is_left = ~values.pop("masked") if header["masked"] else np.full(outputs, not header["empty"])
    if (counted & ~is_left).any() or (header["empty"] and is_left.any()):
        raise ValueError("an output is both counted and empty")
    for stat, extremes in values.items():
        nothing = _extreme_of_nothing(stat, extremes.dtype, skips_nan).tobytes()
        if extremes[~counted].tobytes() != nothing * int(np.count_nonzero(~counted)):
            raise ValueError(f"an output without elements has a {stat}")
        partial = readings.with_uncounted(partial, stat, Block((extremes,), ((counted, True),)))
    if skips_nan or header["masked"]:
        partial = readings.with_uncounted(partial, "count", Block((is_left,), ((is_left, True),)))
    state = replace(
        state, partial=partial, has_items=not header["empty"], masked=bool(header["masked"])
    )
    return held._replace(states={"x": state}), body[end:]


def _read_table(body: bytes, dtype: np.dtype[Any], outputs: int) -> tuple[NDArray[Any], bytes]:
    table, rest = body[: outputs * dtype.itemsize], body[outputs * dtype.itemsize :]
    if len(table) < outputs * dtype.itemsize:
        raise ValueError("it is truncated")
    values = np.frombuffer(table, dtype.newbyteorder("<")).astype(dtype)
    # The min of one element is that element with one spelling for NaN and for True.
    canonical = _core.compute("min", values, (), False, None, "host", None, None)[0]
    if canonical.tobytes() != values.tobytes():
        raise ValueError("a NaN or a bool is not in canonical form")
    return values, rest


def _extreme_of_nothing(stat: str, dtype: np.dtype[Any], skips_nan: bool) -> NDArray[Any]:
    if kind_of(dtype) == "f":
        least, greatest = (math.nan, math.nan) if skips_nan else (-math.inf, math.inf)
    elif dtype.kind == "b":
        least, greatest = 0, 1
    else:
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array(greatest if stat == "min" else least, dtype)
