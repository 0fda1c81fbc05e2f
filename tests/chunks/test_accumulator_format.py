"""An Accumulator's pickled state is format 3 as the manual specifies it, in one spelling."""

import json
import math
import pickle
import random
import zlib
from fractions import Fraction
from pathlib import Path

import numpy as np
import oracle
import pytest
from accumulator_oracle import PAIRS, SHAPES, STATS, Rows, assert_holds
from corpus import values
from engines import ENGINES, HOST

import clreduce
from clreduce import Accumulator

SAMPLES = Path(__file__).parents[1] / "samples"

# The stored samples are made of this. Those files must never be written again.
SAMPLE = np.array(
    [
        [1e300, 0.1, np.inf, np.nan, 0.0, -np.inf],
        [5e-324, -0.7, 1.0, 1.0, -0.0, 2.0],
        [-1e300, 0.3, 2.0, 2.0, 0.0, 3.0],
    ]
)


def saved(a, stats=STATS, axis=None, skipna=False, **keywords):
    running = Accumulator(stats=stats, axis=axis, skipna=skipna)
    running.add(a, **keywords)
    return running.__getstate__()


def loaded(state):
    running = Accumulator.__new__(Accumulator)
    running.__setstate__(state)
    return running


def header_of(state):
    return json.loads(state.split(b"\n")[1])


# ---- The format, as docs/stored-states.md specifies it ----


def varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value >> 7)


def number(value):
    top, bottom = abs(Fraction(value)).as_integer_ratio()
    if not top:
        return b"\0"
    zeros = (top & -top).bit_length() - 1
    odd, exponent = top >> zeros, zeros - bottom.bit_length() + 1
    digits = odd.to_bytes((odd.bit_length() + 7) // 8, "little")
    zigzag = 2 * exponent if exponent >= 0 else -2 * exponent - 1
    return varint(2 * len(digits) + (value < 0)) + varint(zigzag) + digits


def sealed(contents):
    return contents + zlib.crc32(contents).to_bytes(4, "little")


def framed(version, header, body):
    line = json.dumps(header, sort_keys=True, separators=(",", ":"))
    return sealed(f"clreduce.Accumulator {version}\n{line}\n".encode() + body)


def kind_of_sum(terms, tells_infinities_apart=False):
    """Each term is a tuple of factors."""
    specials = [
        math.prod(f if not math.isfinite(f) else (f > 0) - (f < 0) for f in term)
        for term in terms
        if not all(map(math.isfinite, term))
    ]
    if any(map(math.isnan, specials)):
        return 1
    both = 4 if tells_infinities_apart else 1
    return [0, 2, 3, both][(math.inf in specials) + 2 * (-math.inf in specials)]


def extreme(name, elements):
    return oracle.reduce(name, elements).astype(elements.dtype.newbyteorder("<")).tobytes()


def fields_of(operands, fields):
    """Of an output with these elements, by their letters."""
    x = operands["x"]
    factors = operands | ({"x": x.real, "y": x.imag} if x.dtype.kind == "c" else {})

    def terms(field):
        letters = field + "w" * ("w" in operands and field != "w")
        return list(zip(*(factors[letter].tolist() for letter in letters), strict=True))

    def kind(field):
        return kind_of_sum(terms(field), "xx" in fields) if field in ("x", "y", "w", "xy") else 0

    def encoded(field):
        if field in ("least", "greatest"):
            return extreme("min" if field == "least" else "max", x)
        if any(map(kind, {field, *field.replace("w", "")})):
            return varint(kind(field)) + number(0)
        return varint(0) + number(sum(math.prod(map(Fraction, term)) for term in terms(field)))

    return b"".join(map(encoded, fields))


def list_of(rows, letters, fields, skipna):
    operands = {letter.replace("m", "x"): rows.operand(letter) for letter in letters}
    letters = "".join(operands)
    labels = np.zeros(len(rows.x), int) if rows.by is None else rows.by
    outputs = [(g, *at) for g in range(labels.max() + 1) for at in np.ndindex(rows.x.shape[1:])]
    shown, body, last = rows.shown(letters), b"", -1
    counted = rows.counted(letters, skipna)
    for output, (group, *at) in enumerate(outputs):
        if shown[(labels == group, *at)].any():
            own = (labels == group) & counted[(slice(None), *at)]
            body += varint(output - last) + varint(int(own.sum()))
            if own.any():
                body += fields_of({k: a[(own, *at)] for k, a in operands.items()}, fields)
            last = output
    return body + varint(0)


def specified(rows, stats, lists, skipna=False, units=()):
    """With axis=0. `lists` has the fields for each set of operands."""
    header = {"axis": [0], "skipna": skipna, "stats": stats, "empty": False, "lists": []}
    header["shape"] = rows.x.shape[1:]
    header["groups"] = None if rows.by is None else int(rows.by.max()) + 1
    for name, a in [("chunk", rows.x), ("other", rows.y), ("weights", rows.w)]:
        if a is not None:
            header[name] = {"dtype": a.dtype.name, "unit": dict(units).get(name)}
    for letters, fields in lists.items():
        masked = rows.is_masked(letters.replace("m", "x"))
        header["lists"].append({"operands": letters, "fields": fields.split(), "masked": masked})
    body = b"".join(list_of(rows, k, fields.split(), skipna) for k, fields in lists.items())
    return framed(3, header, body)


# ---- What is written ----

ALL = (*STATS, *SHAPES)
ALL_FIELDS = {"x": "least greatest x xx xxx xxxx", "m": "x"}
WEIGHTED_PAIRS = {"xw": "x w xx", "x": "least greatest", "xyw": "x y w xx yy xy"}


def any_finite(dtype, seed):
    a = np.frombuffer(random.Random(seed).randbytes(120 * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(a), a, 0).reshape(3, -1)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64"])
def test_the_numbers_are_the_documented_ones(dtype):
    rows = Rows(any_finite(dtype, 1))
    assert rows.filled(ALL).__getstate__() == specified(rows, ALL, ALL_FIELDS)
    rows, stats = Rows(*(any_finite(dtype, seed) for seed in (1, 2, 3))), STATS + PAIRS
    assert rows.filled(stats).__getstate__() == specified(rows, stats, WEIGHTED_PAIRS)


def spoilt(dtype, shape, seed):
    """Some elements are zeros, infinities or NaN."""
    rng, a = np.random.default_rng(seed), values(dtype, shape, seed).copy()
    for part in (a.real, a.imag) if a.dtype.kind == "c" else (a,) * (a.dtype.kind == "f"):
        places = rng.random(shape) < 0.2
        part[places] = rng.choice([0, -0.0, np.inf, -np.inf, -np.nan], places.sum())
    return a


# The stats, the dtypes of x, y and w, and the lists.
FORMS = {
    "count": ((), "f4 - -", {"x": "x"}),
    "extremes": (("min", "max"), "f2 - -", {"x": "least greatest x"}),
    "norm": (("vector_norm",), "f4 - -", {"x": "least greatest x xx", "m": "x"}),
    "complex norm": (("vector_norm",), "c8 - -", {"x": "x y xx yy"}),
    "skew": (("skew",), "f8 - -", {"x": "x xx xxx"}),
    "all": (ALL, "f4 - -", ALL_FIELDS),
    "bools": (ALL, "? - -", ALL_FIELDS),
    "complex": (("sum",), "c8 - -", {"x": "x y"}),
    "complex squares": (("var",), "c16 - -", {"x": "x y xx yy"}),
    "weights": (("sum",), "f4 - f4", {"xw": "x w"}),
    "weighted complex": (("std",), "c8 - f4", {"xw": "x y w xx yy"}),
    "weighted integers": (("var", "max"), "i1 - u2", {"xw": "x w xx", "x": "greatest"}),
    "covariance": (("covariance",), "f4 f8 -", {"x": "x", "xy": "x y xy"}),
    "correlation": (("min", *PAIRS), "f8 i2 -", {"x": "least x", "xy": "x y xx yy xy"}),
    "weighted covariance": (("covariance",), "i8 f4 f8", {"xw": "x w", "xyw": "x y w xy"}),
    "weighted pairs": (STATS + PAIRS, "f4 f4 f4", WEIGHTED_PAIRS),
}


def rows_in(form, shape):
    dtypes = enumerate(FORMS[form][1].split())
    return Rows(*(None if dtype == "-" else spoilt(dtype, shape, at) for at, dtype in dtypes))


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_the_lists_are_the_documented_ones(form, skipna):
    stats, _, lists = FORMS[form]
    plain, rng = rows_in(form, (8, 3, 5)), np.random.default_rng(1)
    gaps = plain._replace(by=np.array([40, 2, -1, 2, 3, 40, 2, 2]))
    hidden = gaps._replace(where=rng.random(plain.x.shape) < 0.8)
    masks = [
        gaps._replace(**{letter: np.ma.array(a, mask=rng.random(a.shape) < 0.3)})
        for letter in "xyw"
        if (a := getattr(plain, letter)) is not None
    ]
    for rows in (plain, plain.part(slice(1)), gaps, hidden, *masks):
        wanted = specified(rows, stats, lists, skipna)
        assert rows.filled(stats, skipna).__getstate__() == wanted
        assert loaded(wanted).__getstate__() == wanted


def test_the_header_before_the_first_chunk():
    running = Accumulator(stats=("correlation", "count", "sem", "sum"), axis=(2, -1))
    header = {"axis": [-1, 2], "skipna": False, "stats": ["sum", "sem", "correlation"]}
    assert running.__getstate__() == framed(3, header, b"")


def test_the_stored_sample():
    """Its chunk was in micrometres, and its weights in seconds."""
    stored, stats = (SAMPLES / "accumulator-v3.pickle").read_bytes(), STATS + PAIRS
    x = np.vstack([SAMPLE, SAMPLE[::-1, ::-1], SAMPLE[1:]])
    y = np.ma.masked_equal(np.arange(48, dtype="i2").reshape(8, 6) ** 2 % 7, 0)
    w = np.float32([0.1, 2, 3, 0.5, 1e-40, 7, -1, 5])[:, None]
    rows = Rows(x, y, w, by=np.array([0, 0, 0, 3, 3, 3, -1, 1]))
    wanted = specified(rows, stats, WEIGHTED_PAIRS, True, {"chunk": "µm", "weights": "s"})
    assert wanted in stored
    running = pickle.loads(stored)
    assert running.__getstate__() == wanted
    assert_holds(running, rows, stats, skipna=True)
    rows.part(slice(2)).add_to(running)
    assert_holds(running, rows.part([*range(8), 0, 1]), stats, skipna=True)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_only_the_public_class(protocol):
    pickled = pickle.dumps(loaded(saved(SAMPLE)), protocol)
    assert b"clreduce._" not in pickled
    assert b"numpy" not in pickled
    assert pickle.loads(pickled).count() == SAMPLE.size
    unused = Accumulator(stats=["max"], axis=(-1, 0), skipna=True)
    assert repr(pickle.loads(pickle.dumps(unused, protocol))) == repr(unused)


def test_equal_contents_pickle_alike():
    whole = np.tile(SAMPLE, (50, 1))
    whole[7, 3], whole[8, 3], whole[9, 2] = np.inf, -np.nan, -np.inf
    pickles = set()
    for pieces, engine in enumerate(ENGINES, 1):
        running = Accumulator(stats=STATS, axis=0)
        for chunk in np.array_split(np.random.default_rng(pieces).permutation(whole), pieces):
            engine.call(running.add, chunk)
        pickles.add(pickle.dumps(running))
    assert len(pickles) == 1


def many_rows(form):
    """Few columns are spoilt, since a special would hide all else."""
    rows = rows_in(form, (1200, 13))
    for a in filter(lambda a: a is not None, rows[:3]):
        a[3:][~np.isfinite(a[3:])] = 1
    return rows


@pytest.mark.parametrize("skipna", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_frames_and_long_chunks_pickle_alike(form, skipna):
    plain, stats = many_rows(form), FORMS[form][0]
    for rows in (plain, plain._replace(by=np.r_[9, 1, 1, np.arange(1197) % 2 * 4])):
        states, kernels = set(), set()
        for pieces in (1, 2, 97):
            with clreduce.profile() as runs:
                states.add(rows.filled(stats, skipna, pieces).__getstate__())
            kernels |= {run.kernel for run in runs}
        assert len(states) == 1
        assert kernels > {"frames"}


@pytest.mark.elements("f4")
@pytest.mark.parametrize("form", ["all", "weighted pairs"])
def test_groups_pickle_alike_on_every_engine(engine, form):
    rows, stats = many_rows(form)._replace(by=np.arange(1200) ** 2 % 11), FORMS[form][0]
    states = [rows.filled(stats, True, *how).__getstate__() for how in [(2, engine), (7, HOST)]]
    assert states[0] == states[1]
