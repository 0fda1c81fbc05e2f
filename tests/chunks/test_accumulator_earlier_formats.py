"""Versions 1 and 2 of an Accumulator's pickled state, built here from docs/stored-states.md."""

import io
import math
import pickle
import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from accumulator_oracle import STATS, Rows, assert_holds
from test_accumulator_format import (
    SAMPLE,
    SAMPLES,
    any_finite,
    extreme,
    framed,
    header_of,
    kind_of_sum,
    loaded,
    number,
    saved,
    spoilt,
    varint,
)
from test_accumulator_reader import (
    check_flipped_bits,
    check_truncations,
    check_usable,
    fuzzed,
    in_unit,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def record(count, *numbers, kind=0):
    return varint(count) + varint(kind) + b"".join(map(number, numbers))


def state(body, **fields):
    header = {"axis": None, "dtype": "float32", "empty": False, "masked": False, "shape": []}
    return framed(2, header | {"skipna": False, "stats": ["sum"]} | fields, body)


def as_version_1(whole):
    return whole[:-4].replace(b"Accumulator 2", b"Accumulator 1", 1)


def extreme_of_nothing(name, dtype, skipna):
    if dtype.kind == "f":
        ends = [np.nan] * 2 if skipna else [-np.inf, np.inf]
    else:
        ends = [0, 1] if dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.array(ends[name == "min"], dtype.newbyteorder("<")).tobytes()


def specified(rows, stats=STATS, skipna=False, axis=(0,)):
    """Of an accumulator that has taken in all rows."""
    x, counted, masked = rows.operand("x"), rows.counted("x", skipna), rows.is_masked("x")
    outputs = [(slice(None), *at) for at in np.ndindex(x.shape[1:])]
    columns = [x[at][counted[at]] for at in outputs]
    body = (~rows.shown("x").any(0)).tobytes() if masked else b""
    for name in [name for name in stats if name in ("min", "max")]:
        for own in columns:
            body += extreme(name, own) if own.size else extreme_of_nothing(name, x.dtype, skipna)
    powers = (1, 2) if {"var", "std"} & set(stats) else (1,)
    for own in columns:
        for part in (own.real, own.imag) if x.dtype.kind == "c" else (own,):
            kind = kind_of_sum([(each,) for each in part.tolist()])
            terms = [] if kind else list(map(Fraction, part.tolist()))
            body += record(own.size, *(sum(t**power for t in terms) for power in powers), kind=kind)
    fields = {"axis": axis, "dtype": x.dtype.name, "shape": x.shape[1:], "empty": not len(x)}
    return state(body, stats=stats, skipna=skipna, masked=masked, **fields)


@pytest.mark.parametrize(("version", "unit"), [(1, None), (2, "µm")])
def test_the_stored_samples(version, unit):
    stored = (SAMPLES / f"accumulator-v{version}.pickle").read_bytes()
    assert b"clreduce.Accumulator %d\n" % version in stored
    assert specified(Rows(SAMPLE))[:-4].split(b"\n", 2)[2] in stored
    running = pickle.loads(stored)
    assert running.__getstate__() == in_unit(saved(SAMPLE, axis=0), unit)
    running.add(SAMPLE[:1])
    for stat in STATS:
        expected = oracle.reduce(stat, np.vstack([SAMPLE, SAMPLE[:1]]), 0)
        oracle.assert_same(getattr(running, stat)(), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64"])
def test_the_numbers_are_the_documented_ones(dtype):
    a = any_finite(dtype, 1)
    for version in (specified(Rows(a)), as_version_1(specified(Rows(a)))):
        assert loaded(version).__getstate__() == saved(a, axis=0)


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "f8", "c8"])
def test_a_loaded_state_gives_its_results_and_goes_on(dtype, skipna):
    x, stats = spoilt(dtype, (4, 2, 9), 3), STATS[:4] if dtype == "c8" else STATS
    gaps = np.random.default_rng(4).random(x.shape) < 0.5
    masked = np.ma.array(x, mask=gaps)
    for rows in (Rows(x), Rows(masked), Rows(x, where=gaps), Rows(masked, where=gaps[::-1])):
        early = rows.part(slice(2))
        running = loaded(specified(early, stats, skipna))
        assert_holds(running, early, stats, skipna)
        rows.part(slice(2, 3)).add_to(running)
        running.merge(loaded(as_version_1(specified(rows.part(slice(3, 4)), stats, skipna))))
        running.merge(loaded(specified(rows.part(slice(0)), stats, skipna)))
        assert_holds(running, rows, stats, skipna)


def test_a_unit_is_kept_and_must_agree():
    running = loaded(state(record(1, 1)))
    running.merge(loaded(state(record(1, 2), unit="km")))
    with pytest.raises(ValueError, match=r"'km'.*'m / s'"):
        running.merge(loaded(state(record(1, 5), unit="m / s")))
    assert running.__getstate__() == in_unit(saved(np.float32([1, 2]), ["sum"]), "km")


# Each has the rows, the stats, skipna and axis.
CONTENTS = [
    (Rows(SAMPLE), STATS, False, (0,)),
    (Rows(SAMPLE[:, 1]), ["sum"], False, None),
    (Rows(np.ma.masked_equal(SAMPLE[:, 1:], 0).astype("f2")), STATS, True, (0,)),
    (Rows(np.complex64([[1 + 2j, 3e30], [-4e-40j, 5]])), ["mean", "std"], False, (0,)),
    (Rows(np.int8([[-128, 127], [-128, 3]])), STATS, False, (0,)),
    (Rows(np.uint64([2**64 - 1, 1])), STATS, False, None),
    (Rows(np.array([True, False])), STATS, False, None),
    (Rows(SAMPLE[:0, :2]), STATS, False, (0,)),
]
UNUSED = framed(2, {"axis": None, "skipna": False, "stats": ["sum", "mean"]}, b"")
STATES = [UNUSED, *(specified(*each) for each in CONTENTS)]


@pytest.mark.parametrize("contents", CONTENTS, ids=range(len(CONTENTS)))
def test_an_earlier_state_becomes_that_of_its_elements(contents):
    rows, stats, skipna, axis = contents
    for version in (specified(*contents), as_version_1(specified(*contents))):
        assert loaded(version).__getstate__() == saved(rows.x, stats, axis, skipna)


@pytest.mark.parametrize("whole", STATES, ids=range(len(STATES)))
def test_truncated_and_extended_states_raise(whole):
    for version in (whole, as_version_1(whole)):
        assert in_version_2(loaded(version).__getstate__()) == whole
        check_truncations(version)


@pytest.mark.parametrize("whole", STATES, ids=range(len(STATES)))
def test_any_flipped_bit_raises(whole):
    check_flipped_bits(whole)
    with pytest.raises(ValueError, match="damaged"):
        loaded(whole.replace(b"Accumulator 2", b"Accumulator 1"))


VAR = {"stats": ["var"]}
IMPOSSIBLE = {
    "no header": (b"clreduce.Accumulator 1\n{}\n", "lacks"),
    "unknown field": (state(record(1, 1), extra=1), "canonical"),
    "later statistic": (state(record(1, 1, 1), stats=["sem"]), "canonical"),
    "later operand": (state(record(1, 1), weights={"dtype": "int8", "unit": None}), "canonical"),
    "unit that is no text": (state(record(1, 1), unit=1), "unit"),
    "unit in version 1": (as_version_1(state(record(1, 1), unit="m")), "no unit"),
    "unknown dtype": (state(record(1, 1), dtype="object"), "unknown"),
    "shape without axis": (state(record(1, 1), shape=[1]), "every axis"),
    "vast shape": (state(record(1, 1), axis=[0], shape=[10**15]), "truncated"),
    "count of 2**63": (state(record(1 << 63, 1)), "too large"),
    "padded count": (state(b"\x81\0\0\0"), "not trimmed"),
    "even mantissa": (state(b"\1\0\2\0\2"), "not trimmed"),
    "padded mantissa": (state(b"\1\0\4\0\1\0"), "not trimmed"),
    "negative zero": (state(b"\1\0\1\0"), "not trimmed"),
    "too small": (state(record(1, Fraction(1, 2**150))), "out of range"),
    "too large": (state(record(2, 2**129)), "out of range"),
    "too wide": (state(record(1, 2**50_000 + 1), dtype="float64"), "out of range"),
    "sum of nothing": (state(record(0, 1)), "out of range"),
    "fractional integer": (state(record(1, 0.5), dtype="int8"), "out of range"),
    "negative unsigned": (state(record(1, -1), dtype="uint8"), "negative"),
    "unknown kind": (state(record(1, 0, kind=4)), "unknown kind"),
    "NaN integer": (state(record(1, 0, kind=1), dtype="int8"), "NaN"),
    "NaN with a value": (state(record(1, 1, kind=1)), "NaN"),
    "negative squares": (state(record(1, 0, -1), **VAR), "variance"),
    "negative variance": (state(record(2, 4, 7), **VAR), "variance"),
    "uneven complex": (state(record(1, 1) + record(2, 1), dtype="complex64"), "different counts"),
    "complex min": (
        state(bytes(8) + record(1, 0) * 2, dtype="complex64", stats=["min"]),
        "complex",
    ),
    "counted but empty": (state(record(1, 1), empty=True), "empty"),
    "counted but masked": (state(b"\1" + record(1, 1), masked=True), "empty"),
    "min of nothing": (state(bytes(4) + record(0, 0), empty=True, stats=["min"]), "has a min"),
    "odd NaN": (state(b"\xff" * 4 + record(1, 0, kind=1), stats=["min"]), "canonical"),
}


@pytest.mark.parametrize(("impossible", "reason"), IMPOSSIBLE.values(), ids=IMPOSSIBLE)
def test_impossible_states_raise_and_change_nothing(impossible, reason):
    running = loaded(state(record(2, 4, 8), **VAR))
    with pytest.raises(ValueError, match=f"cannot load.*{reason}"):
        running.__setstate__(impossible)
    assert (running.count(), running.var()) == (2, 0)


def read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + 128 * read_varint(stream)


def read_sum(stream):
    """Its kind and its number, both still encoded."""
    kind, length = varint(read_varint(stream)), read_varint(stream)
    rest = varint(read_varint(stream)) + stream.read(length // 2) if length else b""
    return kind, varint(length) + rest


def in_version_2(current):
    """The same contents, to show that reading an earlier state has lost nothing."""
    header, stream = header_of(current), io.BytesIO(current.split(b"\n", 2)[2])
    settings = {key: header[key] for key in ("axis", "skipna", "stats")}
    if "chunk" not in header:
        return framed(2, settings, b"")
    (listed,), dtype = header["lists"], np.dtype(header["chunk"]["dtype"])
    names = {"least": "min", "greatest": "max"}
    extremes = [field for field in listed["fields"] if field in names]
    sums = [field for field in listed["fields"] if field not in names]
    nothing = {each: extreme_of_nothing(names[each], dtype, header["skipna"]) for each in extremes}
    nothing |= dict.fromkeys(sums, (b"\0", b"\0")) | {"count": 0, "masked": True}
    outputs, at = [dict(nothing) for _ in range(math.prod(header["shape"]))], -1
    while step := read_varint(stream):
        at += step
        outputs[at] |= {"count": read_varint(stream), "masked": False}
        if outputs[at]["count"]:
            outputs[at] |= {field: stream.read(dtype.itemsize) for field in extremes}
            outputs[at] |= {field: read_sum(stream) for field in sums}

    body = bytes(each["masked"] for each in outputs) if listed["masked"] else b""
    body += b"".join(each[field] for field in extremes for each in outputs)
    for each in outputs:
        for part in [field for field in sums if len(field) == 1]:
            body += varint(each["count"]) + b"".join(each[part]) + each.get(2 * part, [b""])[-1]
    fields = {"shape": header["shape"], "empty": header["empty"], "masked": listed["masked"]}
    return state(body, dtype=dtype.name, **settings, **fields)


def test_fuzzed_states_raise_or_work():
    rng, accepted = random.Random(2), 0
    for candidate, running in fuzzed(rng, STATES, 20_000):
        accepted += 1
        assert in_version_2(running.__getstate__()) == candidate
        check_usable(rng, running)
    assert 500 < accepted < 15_000
