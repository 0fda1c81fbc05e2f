"""The host's vectors decode every element, and keep unusual data out of the exact tier."""

import itertools

import corpus
import numpy as np
import pytest
from engines import HOST, use_instruction_set
from scan_oracle import MOVING, check

ROUNDED = MOVING[:4]
LENGTH = 1500


@pytest.fixture(autouse=True, params=["avx2", "avx512"])
def isa(request, pretend):
    use_instruction_set(request.param, pretend)


def unaligned(a):
    copy = np.empty(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


@pytest.mark.parametrize("element", corpus.DTYPES)
def test_every_type_comes_in_every_way(element):
    """Down columns, along dense rows and along strided ones; in lanes that end apart."""
    native = corpus.values(element, (11, 45), nans=0.02)
    moving = ["move_mean", "move_min"] if native.dtype.kind != "c" else []
    for a in (native, unaligned(native.astype(native.dtype.newbyteorder()))):
        for x, axis in [(a, 0), (a, 1), (a[:, ::-2], 1), (a.ravel(), 0)]:
            assert check(HOST, "nancumsum", x, axis).vector_width > 1
            for name in moving:
                assert check(HOST, name, x, 5, 2, axis, center=True).vector_width > 1


@pytest.mark.parametrize("element", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_dense_lines_of_integers_take_a_short_cut(element):
    """Alone, in segments that end short, and with nodes of two levels."""
    a = np.random.default_rng(0).integers(0, 256, 8 * 300_003, np.uint8).view(element)[:300_003]
    for x in (a[:1000], a[:35].reshape(5, 7), a, a.reshape(3, -1)):
        assert check(HOST, "cumsum", x, -1).path == "short cut"


def unusual_series():
    rng = np.random.default_rng(0)
    normal, rare = rng.standard_normal(LENGTH), rng.random(LENGTH) < 0.01
    stamps = 1_700_000_000 * 10**9 + np.cumsum(rng.integers(0, 10**9, LENGTH))
    return {
        "huge": normal * 1e307,
        "tiny": normal * 1e-300,
        "small squares": normal * 1e-60,
        "underflowing squares": np.where(rare, np.nan, normal * 1e-160),
        "a rise and a decay": np.ldexp(1 + abs(normal), -abs(np.arange(LENGTH) - 500)),
        "fill values": np.where(rare, np.finfo(float).min, normal),
        "fill values far from zero": np.where(rare, np.finfo(float).max, normal + 1e9),
        "time stamps": stamps,
        "hashes": rng.integers(0, 2**64, LENGTH, np.uint64),
        "signed hashes": rng.integers(-(2**63), 2**63, LENGTH),
        "unsigned fill values": np.where(rare, np.uint64(2**64 - 1), stamps.astype("u8") % 1000),
    }


@pytest.mark.parametrize("kind", unusual_series())
def test_the_fast_tier_proves_unusual_data(kind):
    a = unusual_series()[kind]
    calls = [*itertools.product(ROUNDED, [7, 45], [1])] + [("nancumsum",)] * (a.dtype == float)
    for name, *arguments in calls:
        record = check(HOST, name, a, *arguments)
        assert record.path != "exact"
        assert record.redone <= LENGTH // 50, (name, arguments)


@pytest.mark.parametrize("kind", unusual_series())
def test_unusual_data_in_pairs_and_in_states_that_merge(kind, pretend, request):
    a = unusual_series()[kind]
    check(HOST, "move_std", a, 2)
    pretend(host_isa=request.node.callspec.params["isa"], share_items=32)
    for name in ("move_mean", "move_std"):
        check(HOST, name, a, 300, 1)


def test_integers_that_round_to_one_double_are_no_run():
    a = 2**62 + np.random.default_rng(0).integers(0, 3, 300).repeat(3)
    for window in (2, 3, 40):
        check(HOST, "move_var", a, window)


def test_entries_among_the_subnormals_round_once():
    units = np.random.default_rng(0).integers(-(2**54), 2**54, LENGTH) >> np.arange(LENGTH) // 30
    for name, window in itertools.product(["move_mean", "move_std"], [2, 3, 4]):
        check(HOST, name, np.ldexp(units.astype(float), -1074), window)
    check(HOST, "move_var", np.ldexp(units.astype(float), -560), 4)


@pytest.mark.parametrize("element", ["f4", "f8", "i2"])
def test_the_short_cut_knows_windows_of_equal_elements(element):
    steps = np.random.default_rng(0).uniform(1, 99, (8, 20)).astype(element).repeat(7, axis=1)
    steps[0] = steps[0, 0]
    for name in ("move_var", "move_std"):
        assert check(HOST, name, steps, 5).path == "short cut"
