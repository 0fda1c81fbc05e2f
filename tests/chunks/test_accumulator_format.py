"""An Accumulator's pickled state: its format, its one spelling, and a reader that checks it."""

import contextlib
import json
import pickle
import random
import zlib
from fractions import Fraction
from pathlib import Path

import numpy as np
import oracle
import pytest
from engines import ENGINES

from clreduce import Accumulator

STATS = ("sum", "mean", "var", "std", "min", "max")

# What samples/accumulator-v*.pickle hold, with axis=0, and from version 2 in micrometres. Those
# files must never be written again.
SAMPLE = np.array(
    [
        [1e300, 0.1, np.inf, np.nan, 0.0, -np.inf],
        [5e-324, -0.7, 1.0, 1.0, -0.0, 2.0],
        [-1e300, 0.3, 2.0, 2.0, 0.0, 3.0],
    ]
)


def saved(a, **settings):
    running = Accumulator(**{"stats": STATS} | settings)
    running.add(a)
    return running.__getstate__()


def loaded(state):
    running = Accumulator.__new__(Accumulator)
    running.__setstate__(state)
    return running


def varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value >> 7)


def number(value):
    """A number as the manual specifies it."""
    top, bottom = abs(Fraction(value)).as_integer_ratio()
    if not top:
        return b"\0"
    zeros = (top & -top).bit_length() - 1
    odd, exponent = top >> zeros, zeros - bottom.bit_length() + 1
    digits = odd.to_bytes((odd.bit_length() + 7) // 8, "little")
    zigzag = 2 * exponent if exponent >= 0 else -2 * exponent - 1
    return varint(2 * len(digits) + (value < 0)) + varint(zigzag) + digits


def record(count, *numbers, kind=0):
    return varint(count) + varint(kind) + b"".join(map(number, numbers))


def sealed(contents):
    return contents + zlib.crc32(contents).to_bytes(4, "little")


def as_version_1(whole):
    return whole[:-4].replace(b"Accumulator 2", b"Accumulator 1", 1)


def in_unit(whole, unit):
    return sealed(whole[:-4].replace(b"}\n", f',"unit":{json.dumps(unit)}}}\n'.encode(), 1))


def state(body, **fields):
    header = {"axis": None, "dtype": "float32", "empty": False, "masked": False, "shape": []}
    header |= {"skipna": False, "stats": ["sum"]} | fields
    line = json.dumps(header, sort_keys=True, separators=(",", ":"))
    return sealed(f"clreduce.Accumulator 2\n{line}\n".encode() + body)


@pytest.mark.parametrize(("version", "unit"), [(1, None), (2, "µm")])
def test_the_stored_samples(version, unit):
    stored = (Path(__file__).parents[1] / "samples" / f"accumulator-v{version}.pickle").read_bytes()
    assert b"clreduce.Accumulator %d\n" % version in stored
    running, fresh = pickle.loads(stored), saved(SAMPLE, axis=0)
    assert running.__getstate__() == (in_unit(fresh, unit) if unit else fresh)
    running.add(SAMPLE[:1])
    for stat in STATS:
        expected = oracle.reduce(stat, np.vstack([SAMPLE, SAMPLE[:1]]), 0)
        oracle.assert_same(getattr(running, stat)(), expected)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_only_the_public_class(protocol):
    pickled = pickle.dumps(loaded(saved(SAMPLE)), protocol)
    assert b"clreduce._" not in pickled
    assert b"numpy" not in pickled
    assert pickle.loads(pickled).count() == SAMPLE.size
    unused = Accumulator(stats=["max"], axis=(-1, 0), skipna=True)
    assert repr(pickle.loads(pickle.dumps(unused, protocol))) == repr(unused)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64"])
def test_the_format_is_the_documented_one(dtype):
    a = np.frombuffer(random.Random(1).randbytes(2400), dtype).reshape(3, -1)
    a = np.where(np.isfinite(a), a, 0)
    columns = [list(map(Fraction, column)) for column in a.T.tolist()]
    body = a.min(0).tobytes() + a.max(0).tobytes()
    body += b"".join(record(3, sum(column), sum(x * x for x in column)) for column in columns)
    fields = {"axis": [0], "dtype": dtype, "shape": [len(columns)], "stats": STATS}
    assert saved(a, axis=0) == state(body, **fields)


def test_equal_contents_pickle_alike():
    whole = np.tile(SAMPLE, (50, 1))
    whole[7, 3], whole[8, 3] = np.inf, -np.nan
    pickles = set()
    for pieces, engine in enumerate(ENGINES, 1):
        running = Accumulator(stats=STATS, axis=0)
        for chunk in np.array_split(np.random.default_rng(pieces).permutation(whole), pieces):
            engine.call(running.add, chunk)
        pickles.add(pickle.dumps(running))
    assert len(pickles) == 1


STATES = [
    Accumulator().__getstate__(),
    saved(SAMPLE, axis=0),
    saved(SAMPLE[:, 1], stats=["sum"]),
    saved(np.ma.masked_equal(SAMPLE[:, 1:], 0).astype("f2"), axis=0, skipna=True),
    saved(np.complex64([[1 + 2j, 3e30], [-4e-40j, 5]]), stats=["mean", "std"], axis=1),
    saved(np.int8([[-128, 127], [-128, 3]]), axis=0),
    saved(np.uint64([2**64 - 1, 1])),
    saved([True, False]),
]


@pytest.mark.parametrize("whole", STATES, ids=range(len(STATES)))
def test_truncated_and_extended_states_raise(whole):
    for version in (whole, as_version_1(whole)):
        assert loaded(version).__getstate__() == whole
        for length in range(len(version)):
            with pytest.raises(ValueError, match="truncated"):
                loaded(version[:length])
        with pytest.raises(ValueError, match=r"after its end|damaged"):
            loaded(version + b"\0")


@pytest.mark.parametrize("whole", STATES, ids=range(len(STATES)))
def test_any_flipped_bit_raises(whole):
    for bit in range(8 * len(whole)):
        flipped = int.from_bytes(whole, "little") ^ 1 << bit
        with pytest.raises(ValueError, match="damaged"):
            loaded(flipped.to_bytes(len(whole), "little"))
    with pytest.raises(ValueError, match="after its end"):
        loaded(whole.replace(b"Accumulator 2", b"Accumulator 1"))


def test_a_newer_state_raises():
    with pytest.raises(ValueError, match="version 3; upgrade"):
        loaded(sealed(STATES[1][:-4].replace(b"Accumulator 2", b"Accumulator 3")))


def test_a_unit_is_kept_and_must_agree():
    running = loaded(saved([1.0]))
    running.merge(loaded(in_unit(saved([2.0]), "km")))
    running.merge(loaded(in_unit(saved([3.0]), "km")))
    running.add([4.0])
    with pytest.raises(ValueError, match=r"'km'.*'m / s'"):
        running.merge(loaded(in_unit(saved([5.0]), "m / s")))
    assert running.__getstate__() == in_unit(saved([1.0, 2.0, 3.0, 4.0]), "km")


VAR = {"stats": ["var"]}
IMPOSSIBLE = {
    "not bytes": ({"version": 2}, "newer"),
    "another file": (b"text\n", "does not start"),
    "no header": (b"clreduce.Accumulator 1\n{}\n", "lacks"),
    "unknown field": (state(record(1, 1), extra=1), "canonical"),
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


def mutated(rng, whole):
    whole = whole[:-4]
    data = bytearray(whole)
    body = whole.index(b"}\n") + 1
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(body if rng.random() < 0.85 else 0, len(whole))
        donor = rng.choice(STATES)
        patches = [b"", rng.randbytes(1), varint(rng.getrandbits(rng.randrange(1, 70)))]
        patches.append(donor[rng.randrange(len(donor)) :][: rng.randrange(600)])
        patch = rng.choice(patches)
        data[at : at + rng.choice([0, 1, len(patch)])] = patch
    return sealed(bytes(data))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fuzzed_states_raise_or_work():
    rng, accepted = random.Random(2), 0
    for _ in range(20_000):
        candidate = mutated(rng, rng.choice(STATES))
        try:
            running = loaded(candidate)
        except ValueError:
            continue
        accepted += 1
        assert running.__getstate__() == candidate
        with contextlib.suppress(ValueError):  # Double it until a count would overflow.
            for _ in range(rng.choice([0, 1, 64])):
                running.merge(running)
        running = loaded(running.__getstate__())
        for stat in json.loads(candidate.split(b"\n")[1])["stats"]:
            result = getattr(running, stat)()
            assert stat != "var" or not np.any(result < 0)
    assert 500 < accepted < 15_000
