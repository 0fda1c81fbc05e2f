"""No conversion on the way in rounds a 64-bit integer, and none on the way out rounds twice."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_same

import clreduce

pytestmark = pytest.mark.filterwarnings("error")


def lazy(a):
    return pytest.importorskip("dask.array").from_array(a, (a.size + 1) // 2)


def in_pieces(*pieces):
    return pytest.importorskip("pyarrow").chunked_array(pieces)


OF_TWO = {
    "sum": lambda a, b: clreduce.sum(a, weights=b),
    "mean": lambda a, b: clreduce.mean(a, weights=b),
    "nanmean": lambda a, b: clreduce.nanmean(a, keepdims=True, weights=b),
    "by": lambda a, b: clreduce.sum(a, by=np.array([0, 1, 0]), weights=b),
    "average": lambda a, b: clreduce.average(a, weights=b),
    "var": lambda a, b: clreduce.var(a, weights=b),
    "weighted pairs": lambda a, b: clreduce.covariance(a, b, weights=b),
    "covariance": clreduce.covariance,
    "correlation": clreduce.correlation,
    "dot": clreduce.dot,
    "vdot": clreduce.vdot,
    "vecdot": clreduce.vecdot,
}
HOLDERS = {
    "array": np.asarray,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "pieces": lambda a: in_pieces(a[:1], a[1:]),
    "dask": lazy,
    "device": clreduce.to_device,
}


@pytest.mark.parametrize("call", OF_TWO.values(), ids=OF_TWO)
@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_an_integer_that_promotion_would_round(call, hold):
    """Operands of one integer dtype need no promotion, so they give the exact value."""
    integers, small = np.array([-(2**53), 2**53 + 2, 2**53 + 1]), np.array([3, 1, 2])
    for others in (small.astype("f4"), small.astype("u8")):
        for order in (slice(None), slice(None, None, -1)):
            expected = np.asarray(call(*(integers, small)[order]), float)
            assert_same(np.asarray(call(*map(hold, (integers, others)[order]))), expected)


@given(st.integers(0, 64), st.integers(-1025, 1025), st.sampled_from(["i8", "u8"]), st.booleans())
def test_every_bit_of_an_integer_counts(power, offset, dtype, negative):
    limits = np.iinfo(dtype)
    integer = min(max((2**power + offset) * (-1 if negative else 1), limits.min), limits.max)
    a, floats = np.array([integer, 1], dtype), np.array([1, -float(integer)])
    assert clreduce.dot(a, floats) == integer - int(float(integer))


@pytest.mark.parametrize("hold", [np.asarray, lazy, clreduce.to_device])
def test_beside_complex_numbers(hold):
    a, z = np.array([2**60 + 1, -(2**60)]), np.complex64([1 + 2j, 1 + 2j])
    for call, expected in [
        (lambda a, z: clreduce.dot(a, z), 1 + 2j),
        (lambda a, z: clreduce.dot(z, a), 1 + 2j),
        (lambda a, z: clreduce.vdot(a, z), 1 + 2j),
        (lambda a, z: clreduce.vdot(z, a), 1 - 2j),
        (lambda a, z: clreduce.sum(z, weights=a), 1 + 2j),
    ]:
        assert_same(np.asarray(call(hold(a), hold(z))), np.array(expected))


def test_time_stamps_need_no_offset():
    stamps = 17 * 10**17 + np.arange(1000) * 1000
    assert clreduce.correlation(stamps, np.arange(1000.0)) == 1
    assert clreduce.mean(np.array([2**53 + 1, -(2**53)]), weights=[1.0, 1.0]) == 0.5


def test_the_dtype_of_a_sum_still_converts_first():
    assert clreduce.sum(np.array([2**53 + 1, -(2**53)]), dtype=float, weights=[1.0, 1.0]) == 0


def test_a_block_of_integers_in_a_dask_array_of_floats():
    blocks = lazy(np.array([2**53 + 1, -(2**53)]))
    with pytest.raises(OverflowError, match="declared as float64"):
        clreduce.sum(blocks.map_blocks(np.asarray, meta=np.zeros(0))).compute()


# ---- Rounding once ----

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
NARROWINGS = [
    *((source, target) for source in ("f8", "i8", "u8", "i4") for target in ("f4", "c8", BFLOAT16)),
    ("f8", "f2"),
]


def just_past_a_tie(source, target):
    """Any wider float on the way, but for its own type, loses the bit that breaks the tie."""
    real = np.dtype("f4" if target == "c8" else target)
    top = {"f8": 52, "i8": 60, "u8": 63, "i4": 30}[source]
    integer = 2**top + 2 ** (top - ml_dtypes.finfo(real).nmant - 1) + 1
    value = Fraction(integer, 2**top if source == "f8" else 1)
    a = np.array([float(value) if source == "f8" else integer], source)
    return a, np.array([oracle.rounded(value, real)]).astype(target)


@pytest.mark.parametrize(("source", "target"), NARROWINGS)
def test_results_are_rounded_once_to_out(source, target):
    a, expected = just_past_a_tie(source, target)
    for call in [
        lambda out: clreduce.max(a, keepdims=True, out=out),
        lambda out: clreduce.min(a, by=[0], out=out),
        lambda out: clreduce.max(in_pieces(a, a), keepdims=True, out=out),
        lambda out: clreduce.sum(a, keepdims=True, out=out),
        lambda out: clreduce.cumsum(a, out=out),
        lambda out: clreduce.move_mean(a, 1, out=out),
        lambda out: clreduce.move_min(a, 1, out=out),
        lambda out: clreduce.move_max(a, 1, out=out),
    ]:
        assert_same(call(np.empty(1, target)), expected)
    for initial in (a[0], a.item()):
        assert_same(clreduce.sum(np.zeros(1, target), initial=initial), expected[0])


@pytest.mark.parametrize("dtype", ["f4", "f8", BFLOAT16])
def test_so_is_an_initial_of_more_than_64_bits(dtype):
    tie = 2**100 + 2 ** (99 - ml_dtypes.finfo(dtype).nmant)
    for initial in (tie - 1, tie, tie + 1, -tie - 1, -tie, 1 - tie):
        result = clreduce.sum(np.zeros(1, dtype), initial=initial)
        assert float(result) == oracle.rounded(Fraction(initial), np.dtype(dtype))


@pytest.mark.parametrize("target", ["f4", BFLOAT16])
@pytest.mark.elements("f4")
def test_moving_extremes_of_long_integers(engine, target):
    a, _ = just_past_a_tie("i8", target)
    line = np.resize([a[0], 5, -a[0], 0, -7, a[0] - 1], 3000)
    for name, pick in [("move_min", min), ("move_max", max)]:
        picks = (pick(line[max(at - 1, 0) : at + 1].tolist()) for at in range(line.size))
        expected = np.array(
            [oracle.rounded(Fraction(each), np.dtype(target)) for each in picks], target
        )
        assert_same(getattr(engine, name)(line, 2, 1, out=np.empty(3000, target)), expected)


def test_a_cast_to_bfloat16_keeps_special_values():
    a = np.array([[-0.0, 0.0, -1e-300, np.inf, -1e300, np.nan]])
    expected = np.array([-0.0, 0.0, -0.0, np.inf, -np.inf, np.nan], BFLOAT16)
    assert_same(clreduce.max(a, 0, out=np.empty(6, BFLOAT16)), expected)
