"""The reader of format 3 refuses damaged and impossible states, and survives any others."""

import contextlib
import random
from fractions import Fraction

import numpy as np
import pytest
from accumulator_oracle import PAIRS, STATS
from test_accumulator_format import (
    ALL,
    FORMS,
    SAMPLE,
    framed,
    header_of,
    loaded,
    number,
    rows_in,
    saved,
    sealed,
    varint,
)

from clreduce import Accumulator


def small(form, skipna=False, **more):
    return rows_in(form, (3, 2))._replace(**more).filled(FORMS[form][0], skipna).__getstate__()


STATES = [
    Accumulator().__getstate__(),
    saved(SAMPLE, axis=0),
    saved(SAMPLE[:, 1], stats=["sum"]),
    saved(np.ma.masked_equal(SAMPLE[:, 1:], 0).astype("f2"), axis=0, skipna=True),
    saved(np.complex64([[1 + 2j, 3e30], [-4e-40j, 5]]), stats=["mean", "std"], axis=1),
    saved(np.int8([[-128, 127], [-128, 3]]), ALL, axis=0),
    saved(np.uint64([2**64 - 1, 1]), STATS + PAIRS, other=[-1, 3], weights=np.uint8([1, 9])),
    saved([True, False], ALL),
    saved([0.1, 1e300, 5e-324, -3, 7], ALL, by=[0, 0, 0, 0, 300]),
    saved([0.1, 2, -3, 1e-9], STATS + PAIRS, other=[1e9, 0, 4, 1], weights=[1, 0.3, 2, -1]),
    small("weighted pairs", True, by=np.array([5, 1, 1])),
    small("weighted complex"),
    small("correlation", by=np.array([2, 2, 2])),
]


def check_truncations(whole):
    for length in range(len(whole)):
        with pytest.raises(ValueError, match="truncated"):
            loaded(whole[:length])
    with pytest.raises(ValueError, match=r"after its end|damaged"):
        loaded(whole + b"\0")


def check_flipped_bits(whole):
    for bit in range(8 * len(whole)):
        flipped = int.from_bytes(whole, "little") ^ 1 << bit
        with pytest.raises(ValueError, match="damaged"):
            loaded(flipped.to_bytes(len(whole), "little"))


@pytest.mark.parametrize("whole", STATES, ids=range(len(STATES)))
def test_truncated_and_extended_states_raise(whole):
    assert loaded(whole).__getstate__() == whole
    check_truncations(whole)
    for length in range(whole.index(b"{"), len(whole) - 4):
        with pytest.raises(ValueError, match="truncated"):
            loaded(sealed(whole[:length]))


@pytest.mark.parametrize("whole", STATES, ids=range(len(STATES)))
def test_any_flipped_bit_raises(whole):
    check_flipped_bits(whole)


def test_a_newer_state_raises():
    with pytest.raises(ValueError, match="version 4; upgrade"):
        loaded(sealed(STATES[1][:-4].replace(b"Accumulator 3", b"Accumulator 4")))


def in_unit(whole, unit, operand="chunk"):
    header = header_of(whole)
    header[operand]["unit"] = unit
    return framed(3, header, whole[:-4].split(b"\n", 2)[2])


@pytest.mark.parametrize("operand", ["chunk", "other", "weights"])
def test_a_unit_is_kept_and_must_agree(operand):
    def state_of(*a):
        return saved(a, PAIRS, other=a, weights=a)

    running = loaded(state_of(1.0))
    running.merge(loaded(in_unit(state_of(2.0), "km", operand)))
    running.merge(loaded(in_unit(state_of(3.0), "km", operand)))
    running.add([4.0], other=[4.0], weights=[4.0])
    with pytest.raises(ValueError, match=r"'km'.*'m / s'"):
        running.merge(loaded(in_unit(state_of(5.0), "m / s", operand)))
    assert running.__getstate__() == in_unit(state_of(1.0, 2.0, 3.0, 4.0), "km", operand)


def record(count, *sums, step=1, extremes=b"", kinds=()):
    kinds = [*kinds, *[0] * (len(sums) - len(kinds))]
    numbers = b"".join(varint(kind) + number(each) for kind, each in zip(kinds, sums, strict=True))
    return varint(step) + varint(count) + extremes + numbers


def state(body, dtype="float32", fields="x", operands="x", **more):
    header = {"axis": None, "chunk": {"dtype": dtype, "unit": None}, "empty": False, "shape": []}
    header |= {"groups": None, "skipna": False, "stats": ["sum"]}
    header["lists"] = [{"operands": operands, "fields": fields.split(), "masked": False}]
    return framed(3, header | more, body + b"\0")


VAR = {"stats": ["var"], "fields": "x xx"}
MIN = {"stats": ["min"], "fields": "least x"}
WEIGHTS = {"weights": {"dtype": "uint8", "unit": None}, "operands": "xw", "fields": "x w"}
ONE = record(1, 1)
IMPOSSIBLE = {
    "not bytes": ({"version": 3}, "newer"),
    "another file": (b"text\n", "does not start"),
    "no header": (framed(3, {}, b""), "lacks"),
    "header that is no object": (framed(3, [], b""), ""),
    "unknown key": (state(ONE, extra=1), "canonical"),
    "unknown statistic": (state(ONE, stats=["median"]), "median"),
    "other fields": (state(ONE, fields="x xx"), "canonical"),
    "other operands": (state(ONE, operands="y"), "canonical"),
    "no list": (state(ONE, lists=[]), "lists"),
    "unit that is no text": (state(ONE, chunk={"dtype": "float32", "unit": 1}), "unit"),
    "unknown dtype": (state(ONE, "object"), "unknown"),
    "shape without axis": (state(ONE, shape=[1]), "every axis"),
    "negative groups": (state(b"", groups=-1), "groups"),
    "groups that are no integer": (state(ONE, groups=1.0), "groups"),
    "outputs beyond counting": (state(ONE, axis=[0], shape=[2**40], groups=2**40), ""),
    "pairs without other": (state(ONE, stats=["covariance"]), "other"),
    "weighted skew": (state(record(1, 1, 1), stats=["skew"], **WEIGHTS), "weights"),
    "complex min": (state(ONE, "complex64", **MIN), "complex"),
    "second of one output": (state(ONE + ONE), "beyond"),
    "beyond the groups": (state(record(1, 1, step=4), groups=3), "beyond"),
    "record without groups": (state(ONE, groups=0), "beyond"),
    "list too many": (state(ONE + b"\0"), "after its end"),
    "counted but empty": (state(ONE, empty=True), "empty"),
    "count of 2**63": (state(record(1 << 63, 1)), "too large"),
    "padded step": (state(b"\x81\0\1\0\0"), "not trimmed"),
    "even mantissa": (state(b"\1\1\0\2\0\2"), "not trimmed"),
    "padded mantissa": (state(b"\1\1\0\4\0\1\0"), "not trimmed"),
    "negative zero": (state(b"\1\1\0\1\0"), "not trimmed"),
    "too small": (state(record(1, Fraction(1, 2**150))), "out of range"),
    "too large": (state(record(2, 2**129)), "out of range"),
    "too wide": (state(record(1, 2**50_000 + 1), "float64"), "out of range"),
    "fractional integer": (state(record(1, 0.5), "int8"), "out of range"),
    "too heavy": (state(record(1, 1, 256), "uint8", **WEIGHTS), "out of range"),
    "negative unsigned": (state(record(1, -1), "uint8"), "negative"),
    "negative unsigned weight": (state(record(1, 1, -1), "uint8", **WEIGHTS), "negative"),
    "unknown kind": (state(record(1, 0, kinds=[5])), "unknown kind"),
    "both infinities without squares": (state(record(2, 0, kinds=[4])), "canonical"),
    "NaN integer": (state(record(1, 0, kinds=[1]), "int8"), "NaN"),
    "NaN with a value": (state(record(1, 1, kinds=[1])), "NaN"),
    "NaN with squares": (state(record(1, 0, 1, kinds=[1]), **VAR), "NaN"),
    "squares with a kind": (state(record(1, 0, 0, kinds=[0, 2]), **VAR), "NaN"),
    "negative squares": (state(record(1, 0, -1), **VAR), "variance"),
    "negative variance": (state(record(2, 4, 7), **VAR), "variance"),
    "odd NaN": (state(record(1, 0, kinds=[1], extremes=b"\xff" * 4), **MIN), "canonical"),
    "odd bool": (state(record(1, 1, extremes=b"\2"), "bool", **MIN), "canonical"),
}


@pytest.mark.parametrize(("impossible", "reason"), IMPOSSIBLE.values(), ids=IMPOSSIBLE)
def test_impossible_states_raise_and_change_nothing(impossible, reason):
    running = loaded(state(record(2, 4, 8), **VAR))
    with pytest.raises(ValueError, match=f"cannot load.*{reason}"):
        running.__setstate__(impossible)
    assert (running.count(), running.var()) == (2, 0)


def test_a_vast_state_takes_memory_for_its_records():
    vast = state(record(1, 1, step=10**15), axis=[0], shape=[10**9], groups=10**6)
    running = loaded(vast)
    assert running.__getstate__() == vast
    assert running.__sizeof__() < 1000


def mutated(rng, states):
    """With a checksum that is right."""
    whole = rng.choice(states)[:-4]
    data = bytearray(whole)
    body = whole.index(b"}\n") + 1
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(body if rng.random() < 0.85 else 0, len(whole))
        donor = rng.choice(states)
        patches = [b"", rng.randbytes(1), varint(rng.getrandbits(rng.randrange(1, 70)))]
        patches.append(donor[rng.randrange(len(donor)) :][: rng.randrange(600)])
        patch = rng.choice(patches)
        data[at : at + rng.choice([0, 1, len(patch)])] = patch
    return sealed(bytes(data))


def fuzzed(rng, states, tries):
    """The mutations that load, each with its accumulator. All others must raise ValueError."""
    for _ in range(tries):
        candidate = mutated(rng, states)
        try:
            running = loaded(candidate)
        except ValueError as error:
            assert "checksum" not in str(error) or not candidate.startswith(states[0][:23])
        else:
            yield candidate, running


def check_usable(rng, running):
    with contextlib.suppress(ValueError):  # Double it until a count would overflow.
        for _ in range(rng.choice([0, 1, 1, 64])):
            running.merge(running)
    header = header_of(running.__getstate__())
    running, has_weights = loaded(running.__getstate__()), "weights" in header
    for stat in ["count", *header["stats"], *["sum_of_weights"] * has_weights]:
        try:
            result = getattr(running, stat)()
        except ValueError as error:
            assert stat in ("min", "max")
            assert "elements" in str(error) or "zero-size" in str(error)
        else:
            assert has_weights or stat != "var" or not np.any(result < 0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fuzzed_states_raise_or_work():
    rng, accepted = random.Random(2), 0
    for candidate, running in fuzzed(rng, STATES, 10_000):
        accepted += 1
        assert running.__getstate__() == candidate
        check_usable(rng, running)
    assert 500 < accepted < 9000
