"""Checks a reduction on the hard data, as rows, as columns and along a middle axis."""

import functools

import oracle
from corpus import run
from hard_data import rows_of
from oracle import assert_same

# Outputs and items. As columns, they are narrow and wide.
SIZES = [(1, 20_002), (3, 4_102), (35, 270), (1_100, 6)]
NAMES = ["sum", "mean", "var", "std", "norm1", "norm2"]


def arrangements(rows):
    """The problems as rows, as columns, and along a middle axis, which gives a 2-D result."""
    yield rows, 1
    if len(rows) > 1:
        yield rows.T.copy(), 0
    if len(rows) % 5 == 0:
        yield rows.reshape(5, -1, rows.shape[1]).transpose(0, 2, 1).copy(), 1


@functools.cache
def expected(name, kind, dtype, size, **arguments):
    return oracle.reduce(name, rows_of(kind, dtype, *size), 1, **arguments)


def check_rows(engine, name, kind, dtype, sizes=SIZES, **arguments):
    for size in sizes:
        wanted = expected(name, kind, dtype, size, **arguments)
        for a, axis in arrangements(rows_of(kind, dtype, *size)):
            result = run(engine, name, a, axis, **arguments).ravel()
            assert_same(result, wanted, f"{name} of {kind} {a.shape}, axis {axis}")
