"""The host's loops for extremes and their positions, on data with many ties and odd values."""

import numpy as np
import oracle
import pytest
from corpus import FLOATS, INTEGERS, ORDERED, check
from engines import HOST, use_instruction_set

import clreduce

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = [*INTEGERS, *FLOATS]


@pytest.fixture(autouse=True, params=["avx2", "avx512"])
def _instruction_set(request, pretend):
    use_instruction_set(request.param, pretend)


def odd_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.uint8([0, 1, 2, 255]).view(bool)
    if dtype.kind in "iu":
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([least, least + 1, 0, 1, greatest - 1, greatest], dtype)
    limits, bits = np.finfo(dtype), f"u{dtype.itemsize}"
    sizes = np.array([0, limits.smallest_subnormal, 1, limits.max, np.inf], dtype).view(bits)
    nans = np.array([sizes[-1] + 1, np.iinfo(bits).max >> 1], bits)  # the least and the greatest
    positive = np.concatenate([sizes, nans])
    return np.concatenate([positive, positive | ~nans[1]]).view(dtype)


def lines(dtype, count, length):
    """Each line is one odd value, with another in a few places. The pairs take turns."""
    rng, pool = np.random.default_rng(length), odd_values(dtype)
    pairs = rng.permutation(np.arange(max(count, len(pool) ** 2)))[:count]
    a = np.repeat(pool[pairs % len(pool), None], length, 1)
    for _ in range(3):
        a[range(count), rng.integers(0, length, count)] = pool[pairs // len(pool) % len(pool)]
    return a


def assert_picked(name, a, axis, **arguments):
    with clreduce.profile() as runs:
        check(HOST, name, a, axis, **arguments)
    assert runs[0].path == "short cut"


def in_both_directions(a):
    """As rows and as columns, each also with positions that run against memory."""
    columns = np.ascontiguousarray(a.T)
    yield from [(a, 1), (a[:, ::-1], 1), (columns, 0), (columns[::-1], 0)]


@pytest.mark.parametrize("length", [3, 37, 290])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_pair_of_odd_values(dtype, length):
    for a, axis in in_both_directions(lines(dtype, 197, length)):
        for name in [*ORDERED, "nanmin", "nanmax", "norminf"]:
            assert_picked(name, a, axis)


@pytest.mark.parametrize("length", [3, 37, 290])
@pytest.mark.parametrize("dtype", DTYPES)
def test_what_is_left_out_never_wins(dtype, length):
    a = lines(dtype, 197, length)
    hidden = np.random.default_rng(0).random(a.shape) < np.arange(len(a))[:, None] % 5 / 4
    for (x, axis), (mask, _) in zip(in_both_directions(a), in_both_directions(hidden), strict=True):
        for name in [*ORDERED, "nanmin", "nanmax"]:
            with clreduce.profile() as runs:
                result = getattr(HOST, name)(np.ma.array(x, mask=mask), axis)
            assert runs[0].path == "short cut"
            shown = ~mask.all(axis)
            assert (result.mask == ~shown).all()
            x_shown, kept = (np.compress(shown, each, 1 - axis) for each in (x, ~mask))
            oracle.assert_same(result.data[shown], oracle.reduce(name, x_shown, axis, where=kept))


@pytest.mark.parametrize("dtype", FLOATS)
def test_positions_pass_over_nan(dtype):
    a = lines(dtype, 197, 70)
    for x, axis in in_both_directions(a[(a == a).any(1)]):
        assert_picked("nanargmin", x, axis)
        assert_picked("nanargmax", x, axis)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "f8"])
def test_ties_between_stretches_and_rows_go_to_the_first_position(dtype):
    for a in lines(dtype, 12, 3 * 4_500).reshape(12, 3, 4_500):
        for view in (a, a.T, a[::-1, ::-1], a[:, 1:].T[::-1]):
            for name in (*ORDERED, "nanmax"):
                assert_picked(name, view, None)


@pytest.mark.parametrize("shape", [(65_600, 17), (3, 1_025), (3, 2_063), (1_030, 33)])
def test_both_sides_of_a_band_and_a_strip(shape):
    a = np.random.default_rng(0).integers(0, 100, shape, "i2")
    a[-1, ::3], a[::2, -1] = 100, 101
    for axis in (0, 1):
        for name in ("max", "argmax"):
            with clreduce.profile() as runs:
                oracle.assert_same(getattr(HOST, name)(a, axis), getattr(np, name)(a, axis))
            assert runs[0].path == "short cut"
