"""Takes the same problems through each way of the grouped loops.

The operands are matrices with a problem in each row. A way lays them out so that the planner
picks it, and so the oracle is asked only once. tests/grouped proves that the ways are taken.
"""

import numpy as np
from engines import HOST
from oracle import assert_same

LEAST_STRIP_COLUMNS = 8
LONG_ENOUGH_FOR_A_RUN = 61


def as_rows(call, engine, problems, **options):
    return call.profiled(engine, problems, axis=1, **options)


def as_columns(call, engine, problems, **options):
    """Repeated, if they are too few for a strip."""
    count = len(problems.x)
    repeats = -(-LEAST_STRIP_COLUMNS // count)
    columns = problems.each(lambda a: np.tile(a.T, repeats).copy())
    result, run = call.profiled(engine, columns, axis=0, **options)
    return result[:count], run


def as_shuffled_groups(call, engine, problems, **options):
    """Each element goes to its cell in a table by itself."""
    order = np.random.default_rng(0).permutation(problems.x.size)
    labels = order // problems.x.shape[1]
    return call.profiled(engine, problems.each(lambda a: a.ravel()[order]), by=labels, **options)


def as_runs(call, engine, problems, **options):
    """Sorted groups, lengthened by copies of their elements that `where` leaves out."""
    count, items = problems.x.shape
    copies = -(-LONG_ENOUGH_FOR_A_RUN // items)
    runs = problems.each(lambda a: np.repeat(a, copies))
    places = np.arange(count * items * copies)
    labels, where = places // (items * copies), places % copies == 0
    return call.profiled(engine, runs, by=labels, where=where, **options)


def one_by_one(call, engine, problems, **options):
    """Each has a cell that is no wider than it needs."""
    rows = map(problems._make, zip(*problems, strict=True))
    results, runs = zip(*(call.profiled(engine, row, **options) for row in rows), strict=True)
    return np.array(results), runs[0]


WAYS = [as_rows, as_columns, as_shuffled_groups, as_runs, one_by_one]


def check_ways(call, problems, engine=HOST, ways=WAYS, expected=None, **options):
    """Returns what profile() says of each way. `expected` is the oracle's, unless it is given."""
    __tracebackhide__ = True
    wanted, runs = call.expected(problems, axis=1, **options), {}
    if expected is not None:
        assert_same(wanted, np.broadcast_to(expected, wanted.shape).astype(wanted.dtype), "oracle")
    for way in ways:
        result, runs[way] = way(call, engine, problems, **options)
        assert_same(result, wanted, f"{call} {options} {way.__name__} in {runs[way].kernel}")
    return runs
