"""bfloat16, as elements and as a result. The oracle is given the elements as float32."""

import pickle
import subprocess
import sys
from fractions import Fraction

import ml_dtypes
import numpy as np
import oracle
import pytest
from corpus import LAYOUTS, reductions_of, run, values
from oracle import assert_same

import clreduce

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
EVERY = np.arange(1 << 16, dtype=np.uint16).view(BFLOAT16)
DATA = values("f4", (45, 67), nans=0.005).astype(BFLOAT16)


def expected(name, a, axis=None, **arguments):
    counts = "arg" in name or name in ("any", "all", "count_nonzero")
    return oracle.reduce(
        name, a.astype("f4"), axis, dtype=None if counts else BFLOAT16, **arguments
    )


def test_the_oracle_rounds_to_the_nearest():
    finite = EVERY[:0x7F80:37].astype(float).tolist()
    above = EVERY[1:0x7F81:37].astype(float).tolist()
    for index, (low, high) in enumerate(zip(finite, above, strict=True)):
        tie, nudge = (Fraction(low) + Fraction(high)) / 2, Fraction(1, 2**300)
        rounded = [oracle.rounded(tie + step, BFLOAT16) for step in (-nudge, 0, nudge)]
        assert rounded == [low, high if index % 2 else low, high]


@pytest.mark.parametrize("layout", ["c_order", "stepped", "misaligned", "reversed"])
def test_every_function_on_the_host(layout):
    for name in reductions_of("f4"):
        for axis in (None, 0, 1):
            result = run(clreduce, name, LAYOUTS[layout](DATA), axis)
            assert_same(result, expected(name, DATA, axis), f"{name}, axis {axis}")


@pytest.mark.elements("f2")
def test_every_engine(engine):
    for name in ("nansum", "nanstd", "nanmax"):
        for axis in (None, 0):
            assert_same(run(engine, name, DATA, axis), expected(name, DATA, axis), name)


@pytest.mark.elements("f2")
def test_ties_subnormals_and_overflow(engine):
    rng = np.random.default_rng(0)
    starts = rng.integers(0, 0x7F80 - 1200, 3000) * (rng.random(3000) < 0.9)
    bits = starts + rng.integers(0, 1200, (3, 3000)) | rng.integers(0, 2, (3, 3000)) << 15
    bits[:, :4] = [
        [0x7F7F, 0x7F7F, 0x3F80, 0x3F80],
        [0x7F7F, 0x7B00, 0x3B80, 0x3B80],
        [0xFF7F, 0, 0, 1],
    ]
    a = bits.astype(np.uint16).view(BFLOAT16)
    for name in ("sum", "mean", "std"):
        assert_same(run(engine, name, a, 0), expected(name, a, 0), name)


def test_every_value_is_read_and_written():
    assert_same(clreduce.max(EVERY[None], 0), expected("max", EVERY[None], 0))
    assert_same(clreduce.sum(EVERY[None, 1:0x7F81], 0), EVERY[1:0x7F81])


def test_other_types_round_once():
    a = np.array([1, 2.0**-8, 2.0**-60])  # Through float32 or float64, it would be a tie.
    above_one = BFLOAT16.type(1 + 2.0**-7)
    assert_same(clreduce.sum(a, out=np.empty((), BFLOAT16))[()], above_one)
    assert_same(clreduce.sum(a, dtype=BFLOAT16), above_one)
    assert_same(clreduce.mean(a * 3, out=np.empty((), BFLOAT16))[()], above_one)
    assert_same(clreduce.sum(DATA, 0, "f8"), oracle.reduce("sum", DATA.astype("f8"), 0))
    with_three = np.append(DATA[0, :9], BFLOAT16.type(3))
    assert_same(clreduce.sum(DATA[0, :9], initial=3), expected("sum", with_three))
    with pytest.raises(TypeError, match="float or complex"):
        clreduce.sum(DATA, dtype=int)
    with pytest.raises(TypeError, match="complex result"):
        clreduce.sum(np.ones(3, "c8"), dtype=BFLOAT16)


def test_products():
    wide = DATA.astype("f4")
    assert_same(clreduce.vecdot(DATA, DATA), oracle.vecdot(wide, wide, dtype=BFLOAT16))
    for other in ("f2", "f4", "i2"):
        y = values(other, DATA.shape)
        assert_same(clreduce.vecdot(DATA, y), oracle.vecdot(wide, y.astype("f4")), other)


def test_describe_and_accumulator():
    running = clreduce.Accumulator(stats=("sum", "std", "max"), axis=0, skipna=True)
    for chunk in np.array_split(DATA, 4):
        running.add(chunk)
        running = pickle.loads(pickle.dumps(running))
    summary = clreduce.describe(DATA, 0, skipna=True)
    for name in ("sum", "std", "max"):
        wanted = expected("nan" + name, DATA, 0)
        assert_same(getattr(running, name)(), wanted, name)
        assert_same(getattr(summary, name), wanted, name)


def test_dask():
    lazy = pytest.importorskip("dask.array").from_array(DATA, chunks=20)
    for name in ("nansum", "nanstd", "nanmax"):
        assert_same(run(clreduce, name, lazy, 0).compute(), expected(name, DATA, 0), name)


def test_a_device_array():
    with clreduce.to_device(DATA) as resident:
        assert_same(resident.T.numpy(), DATA.T)
        assert_same(clreduce.nansum(resident, 0), expected("nansum", DATA, 0))


def test_pytorch_on_the_host():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(DATA.astype("f4")).bfloat16()
    assert_same(clreduce.nanmean(tensor.T, 1), expected("nanmean", DATA, 0))


def test_without_ml_dtypes():
    program = "import sys, clreduce; sys.modules['ml_dtypes'] = None; clreduce._core.bfloat16()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert b"TypeError" in done.stderr and b"pip install ml_dtypes" in done.stderr
