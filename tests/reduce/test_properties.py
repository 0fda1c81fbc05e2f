"""Seeded searches over shapes, strides, axes and bit patterns."""

import functools

import numpy as np
import oracle
import pytest
from corpus import DTYPES, LAYOUTS, ROUNDED, check, reductions_of, run
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import assert_same

# Slices of nothing but NaN come up. Other tests check their warnings.
pytestmark = pytest.mark.filterwarnings("ignore:(Mean of empty|Degrees of freedom|All-NaN)")


# Hypothesis takes longer to check a new strategy than to draw from it.
@functools.cache
def few_of(dtype):
    return st.lists(hnp.from_dtype(dtype), min_size=1, max_size=5)


@functools.cache
def dtypes_for(engine):
    return st.sampled_from([dtype for dtype in DTYPES if engine.tests(dtype)])


@st.composite
def arrays(draw, dtype, shape=None):
    """Any bits at all, or a few numbers of all sizes and signs, in any layout."""
    dtype = np.dtype(dtype)
    shape = shape or draw(hnp.array_shapes(max_dims=4, max_side=9))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    if dtype.kind != "b" and draw(st.booleans()):
        a = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    else:
        few = np.array(draw(few_of(dtype)), dtype)
        a = rng.choice(np.concatenate([few, -few]) if dtype.kind in "fc" else few, shape)
    return LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](a)


def axes_of(a, name):
    one = st.none() | st.integers(-a.ndim, a.ndim - 1)
    return one if "arg" in name else one | hnp.valid_tuple_axes(a.ndim)


@settings(max_examples=300)
@given(data=st.data())
def test_any_reduction_matches_the_oracle(engine, data):
    a = data.draw(arrays(data.draw(dtypes_for(engine))))
    name = data.draw(st.sampled_from(reductions_of(a.dtype)))
    axis = data.draw(axes_of(a, name))
    arguments = {"keepdims": data.draw(st.booleans())}
    if name.removeprefix("nan") in ROUNDED and data.draw(st.booleans()):
        arguments["where"] = data.draw(arrays("?", a.shape))
    if name.endswith(("var", "std")):
        arguments["ddof"] = data.draw(st.sampled_from([0, 1, 2, 0.3]))
    if name.startswith("nanarg") and np.any(np.all(a != a, axis)):
        with pytest.raises(ValueError, match="All-NaN slice"):
            run(engine, name, a, axis)
    else:
        check(engine, name, a, axis, **arguments)


@given(data=st.data())
def test_any_dot_product_matches_the_oracle(engine, data):
    x = data.draw(arrays(data.draw(dtypes_for(engine))))
    y = data.draw(arrays(data.draw(dtypes_for(engine)), x.shape))
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    assert_same(engine.vecdot(x, y, axis=axis), oracle.vecdot(x, y, axis))
    assert_same(engine.vdot(x, y), oracle.vecdot(x, y, None))


@settings(max_examples=40)
@given(data=st.data())
def test_order_never_changes_a_bit(engine, data):
    shape = data.draw(hnp.array_shapes(min_dims=2, max_dims=2, max_side=90))
    a = data.draw(arrays(data.draw(dtypes_for(engine)), shape))
    shuffled = np.random.default_rng(0).permuted(a.copy(), axis=1)
    for name in ["sum", "mean", "var", "nanstd"]:
        whole, by_row = run(engine, name, a), run(engine, name, a, 1)
        for same in (shuffled, a.T, np.flip(a)):
            assert_same(run(engine, name, same), whole)
        assert_same(run(engine, name, shuffled, 1), by_row)
        assert_same(run(engine, name, a.T.copy()[::-1], 0), by_row)


@given(st.lists(st.floats(width=32), max_size=70), st.integers(1, 300))
def test_any_float32_sum_matches_the_oracle(engine, terms, repeats):
    check(engine, "sum", np.tile(np.array(terms, np.float32), repeats))
