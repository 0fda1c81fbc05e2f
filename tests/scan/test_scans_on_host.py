"""The host's vectors decode every element, and take short cuts."""

import corpus
import numpy as np
import pytest
from engines import HOST, use_instruction_set
from scan_oracle import check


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


@pytest.mark.parametrize("element", ["f4", "f8", "i2"])
def test_the_short_cut_knows_windows_of_equal_elements(element):
    steps = np.random.default_rng(0).uniform(1, 99, (8, 20)).astype(element).repeat(7, axis=1)
    steps[0] = steps[0, 0]
    for name in ("move_var", "move_std"):
        assert check(HOST, name, steps, 5).path == "short cut"
