"""The host's short cut for plain sums by scattered labels gives the oracle's bits."""

import numpy as np
import pytest
from engines import use_instruction_set
from grouped_oracle import by_groups
from oracle import assert_same

import clreduce

ITEMS, GROUPS = 3001, 11


@pytest.fixture(autouse=True, params=["avx2", "avx512"])
def vectors(request, pretend):
    """Takes further keys of `pretend`."""
    use_instruction_set(request.param, pretend)
    return lambda **limits: pretend(host_isa=request.param, **limits)


def path_of(a, name="sum", label_dtype="i4", groups=GROUPS):
    labels = np.random.default_rng(0).integers(-1, groups, a.size).astype(label_dtype)
    with clreduce.profile() as runs:
        result = getattr(clreduce, name)(a, by=labels)
    assert_same(result, by_groups(name, a, labels, 0, None))
    return runs[0].path


def normal(dtype):
    return np.random.default_rng(1).standard_normal(ITEMS).astype(dtype)


@pytest.mark.parametrize("label_dtype", ["i1", "i4", "i8"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_ordinary_floats(dtype, label_dtype):
    assert path_of(normal(dtype), label_dtype=label_dtype) == "short cut"


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4"])
def test_integers_that_floats_hold(dtype):
    info = np.iinfo(dtype)
    assert (
        path_of(np.random.default_rng(2).integers(info.min, info.max, ITEMS, dtype)) == "short cut"
    )


@pytest.mark.parametrize(
    ("dtype", "exponents"), [("f4", [-149, -130, 120]), ("f8", [-1070, -910, -900, 890, 900, 1015])]
)
def test_the_ends_of_the_range(dtype, exponents):
    paths = {path_of(np.ldexp(normal(dtype), each)) for each in exponents}
    assert paths == ({"short cut"} if dtype == "f4" else {"short cut", "exact"})


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("spacing", [1, 50])
def test_terms_around_the_top_and_the_low_unit_that_cancel(dtype, spacing):
    """Each meets its negative in the same group, so that every bit of the rest shows."""
    rng = np.random.default_rng(3)
    a, labels = np.ones(ITEMS, dtype), rng.integers(0, GROUPS, ITEMS)
    others = a[1024::spacing]  # The ones before put the top at 2^5.
    others[:] = np.ldexp(
        rng.choice([1, 1 - 2.0**-24, 1 + 2.0**-52], others.size), rng.integers(-80, 9, others.size)
    )
    is_large = a > 2.0**-60
    a, labels = np.append(a, -a[is_large]), np.append(labels, labels[is_large])
    with clreduce.profile() as runs:
        assert_same(clreduce.sum(a, by=labels), by_groups("sum", a, labels, 0, None))
    assert runs[0].path == "short cut"


@pytest.mark.parametrize("name", ["sum", "nansum"])
def test_zeros_first_and_terms_that_are_not_finite(name):
    a = normal("f8")
    a[:700], a[1000::600], a[1100], a[1200] = 0, np.nan, np.inf, -np.inf
    assert path_of(a, name) == "short cut"


def test_several_threads_and_tables(vectors):
    vectors(share_items=700, max_allocation_bytes=1 << 13)
    assert path_of(normal("f8"), groups=99) == "short cut"


def test_more_terms_at_the_top_than_a_split_sum_holds(monkeypatch):
    monkeypatch.setenv("CLREDUCE_NUM_THREADS", "1")
    row, labels = np.full(1 << 13, 32 - 2.0**-19, "f4"), np.zeros(1 << 13, "i4")
    row[:1024], labels[::7] = 1, -1
    shape = (6000, row.size)
    with clreduce.profile() as runs:
        result = clreduce.sum(
            np.broadcast_to(row, shape), by=np.broadcast_to(labels, shape), dtype="f8"
        )
    assert runs[0].path == "short cut"
    assert result == shape[0] * row[labels == 0].sum(dtype="f8")
