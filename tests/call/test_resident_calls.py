"""Common calls on resident arrays go straight to the core, and give what the host does."""

import cuda_arrays
import numpy as np
import pytest
from oracle import assert_same

import clreduce

LAYOUTS = {
    "dense": lambda a: a,
    "turned": lambda a: a.T,
    "sliced": lambda a: a[::-2, 1:],
}
# Each takes x and y, a mask, an axis, labels for that, and `more` options.
CALLS = {
    "by": lambda x, y, m, axis, by, **more: clreduce.sum(x, axis, by=by, **more),
    "weights": lambda x, y, m, axis, by, **more: clreduce.mean(x, axis, weights=y, **more),
    "both": lambda x, y, m, axis, by, **more: clreduce.mean(x, axis, by=by, weights=y, **more),
    "cumsum": lambda x, y, m, axis, by, **more: clreduce.cumsum(x, axis or 0, **more),
    "move": lambda x, y, m, axis, by, **more: clreduce.move_mean(x, 2, axis=axis or 0, **more),
    "ddof": lambda x, y, m, axis, by, **more: clreduce.var(x, (0, -1), ddof=1, **more),
    "where": lambda x, y, m, axis, by, **more: clreduce.max(x, axis, where=m, initial=-9, **more),
}


def operands(place, layout, axis):
    """`place` takes an array, and what to do to it."""
    x, y = np.random.default_rng(0).standard_normal((2, 7, 5, 6), np.float32)
    x, y, mask = (place(each, LAYOUTS[layout]) for each in (x, y, y > 0))
    lengths = x.shape if axis is None else x.shape[axis:][:1]
    return x, y, mask, axis, place(np.arange(np.prod(lengths)).reshape(lengths) % 3, lambda a: a)


def on_host(name, layout, axis):
    return CALLS[name](*operands(lambda a, arrange: arrange(a), layout, axis), device="host")


def close_the_long_ways(monkeypatch):
    monkeypatch.delattr("clreduce._call.request.Request.of")


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", CALLS)
def test_device_arrays(device, name, layout, axis, monkeypatch):
    expected = on_host(name, layout, axis)
    resident = operands(lambda a, arrange: arrange(clreduce.to_device(a, device)), layout, axis)
    close_the_long_ways(monkeypatch)
    assert_same(CALLS[name](*resident), expected)
    if shape := expected.shape:
        for out in clreduce.empty(shape, "f4", device), clreduce.empty(shape[::-1], "f4", device).T:
            assert CALLS[name](*resident, out=out) is out
            assert_same(np.asarray(out), expected)


MOMENTS = {
    "var": lambda x, y, m, axis, by: clreduce.var(x, axis, ddof=1, by=by, weights=y),
    "pairs": lambda x, y, m, axis, by: clreduce.covariance(x, y, axis, by=by, where=m),
    "weighted pairs": lambda x, y, m, axis, by: clreduce.correlation(x, y, axis, weights=m),
    "sem": lambda x, y, m, axis, by: clreduce.sem(x, axis, skipna=True),
    "skew": lambda x, y, m, axis, by: clreduce.skew(x, axis, bias=False, where=m),
    "kurtosis": lambda x, y, m, axis, by: clreduce.kurtosis(x, axis, by=by),
    "describe": lambda x, y, m, axis, by: clreduce.describe(x, where=m).max,
    "average": lambda x, y, m, axis, by: clreduce.average(x, where=m),
    "dates": lambda x, y, m, axis, by: clreduce.mean(x.astype(int).view("M8[s]"), axis),
    "long integers": lambda x, y, m, axis, by: clreduce.mean(x.astype(int), axis, weights=y),
}


@pytest.mark.parametrize("call", MOMENTS.values(), ids=MOMENTS)
def test_host_arrays(call, monkeypatch):
    x, *others = operands(lambda a, arrange: arrange(a), "dense", 1)
    expected = np.ma.getdata(call(np.ma.array(x), *others))[()]
    close_the_long_ways(monkeypatch)
    assert_same(call(x, *others), expected)


@pytest.mark.parametrize("name", ["weights", "both", "cumsum", "move"])
def test_out_may_lie_in_the_input(device, name):
    x, y, *rest = operands(lambda a, _: clreduce.to_device(a, device), "dense", 0)
    expected = on_host(name, "dense", 0)
    out = {"weights": y[1], "both": y[2:5]}.get(name, x[::-1])
    assert_same(np.asarray(CALLS[name](x, y, *rest, out=out)), expected)


@pytest.mark.skipif(not cuda_arrays.has_gpu(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["by", "weights", "both", "cumsum", "move"])
def test_cuda_arrays(name, layout, axis, monkeypatch):
    expected = on_host(name, layout, axis)
    resident = operands(lambda a, arrange: cuda_arrays.asarray(arrange(a)), layout, axis)
    clreduce.sum(resident[0])  # Now their kind has been seen.
    close_the_long_ways(monkeypatch)
    assert_same(CALLS[name](*resident).numpy()[()], expected)
