"""Every statistic of the table, in every domain and container: the oracle's bits, or an error.

A domain says which elements go into each entry of a result. So one oracle for each statistic, which
takes `where`, serves them all.
"""

import dataclasses
import functools
import itertools
import pickle
from typing import NamedTuple

import array_kinds
import cuda_arrays
import numpy as np
import oracle
import pytest
from array_kinds import KINDS
from corpus import values
from cuda_stand_in import StandIn
from hard_data import rows_of
from isolation import alone
from statistic_rows import MOVING_ROWS, PRIVATE_ROWS, ROWS

import clreduce
from clreduce import _core

pytestmark = pytest.mark.filterwarnings("error")

TRAITS = {name: traits for name, (*_, traits) in _core.STATISTICS.items()}
STATISTICS = [name for name in TRAITS if name in ROWS]

# ---- The data ----


class Case(NamedTuple):
    dtype: str
    layout: str
    skipna: bool = False
    others: str = ""  # the dtype of partners and weights, if it is not that of the elements

    @property
    def kind(self):
        return np.dtype(self.dtype).kind


CASES = [
    Case("f4", "columns"),
    Case("f8", "rows"),
    Case("f4", "rows", skipna=True),
    Case("f8", "columns", skipna=True),
    Case("f4", "whole"),
    Case("f8", "line"),
    Case("i8", "columns"),
    Case("c8", "rows"),
    Case("c8", "line"),
    Case("c8", "whole", skipna=True),
    Case("i8", "line", others="f4"),
    Case("m8[ns]", "rows", others="f8"),
    Case("M8[s]", "columns", skipna=True, others="f4"),
]

# Each takes a matrix with a problem in each row.
LAYOUTS = {
    "rows": (lambda rows: rows, 1),
    "columns": (lambda rows: rows.T, 0),
    "whole": (lambda rows: rows[0].reshape(-1, 6), None),
    "line": (lambda rows: rows[1], 0),
}
HARD = "near_ties cancels_to_little variance_ties mean_and_std_ties overflow_edge subnormal zeros"


class Data(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    w: np.ndarray
    axis: int | None
    present: np.ndarray  # false in the gaps
    place: np.ndarray  # of each element, among those that are reduced together

    def operands(self, name):
        return [getattr(self, each) for each in ROWS[name].operands]

    def along_axis(self, a):
        """Of an array like `place`, the part that has the shape of the reduced axes."""
        return a if self.axis is None or a.ndim == 1 else a.take(0, 1 - self.axis)


def problems(dtype):
    if dtype == "i8":
        return values(dtype, (4, 24))
    if np.dtype(dtype).kind in "mM":
        rows = (problems("i8") >> 10).view(dtype)  # Sums stay in range, and no double holds them.
        rows[0, [4, 17]] = "NaT"
        return rows
    if dtype == "c8":
        return np.stack([problems("f4"), problems("f4")[:, ::-1]], -1).view(dtype)[..., 0]
    rows = np.concatenate([rows_of(kind, dtype, 1, 24) for kind in HARD.split()])
    spoilt = values(dtype, (2, 24))
    spoilt[0, [4, 17]], spoilt[1, 9] = np.nan, -np.inf
    return np.concatenate([rows, spoilt])


@functools.cache
def data_of(case, has_gaps):
    """Gaps come between the hard elements, and hide values that would change every result."""
    x = problems(case.dtype)
    present = np.ones(x.shape, bool)
    if has_gaps:
        gaps = range(1, 24, 4)
        x, present = np.insert(x, gaps, 10**18, 1), np.insert(present, gaps, False, 1)
        x, present = (np.stack([np.roll(r, n) for n, r in enumerate(a)]) for a in (x, present))
    y, w = (values(case.others or case.dtype, x.shape, seed) for seed in (1, 2))
    place = np.broadcast_to(np.arange(x.shape[1]), x.shape)
    arrange, axis = LAYOUTS[case.layout]
    x, y, w, present, place = (arrange(a).copy() for a in (x, y, abs(w.real), present, place))
    return Data(x, y, w, axis, present, place)


# ---- The domains ----


class Axes:
    """Each entry takes all the elements along the reduced axes."""

    refusal = None  # the exception and its message, for a statistic that is not offered
    has_times = True  # whether it takes dates and durations

    def offers(self, name):
        return True

    def takes(self, name, case):
        is_shaped = name != "dot" or case.layout == "line"
        return is_shaped and (ROWS[name].has_skipna or not case.skipna)

    def call(self, name, kind, x, data, skipna):
        operands = map(kind.put, [x, *data.operands(name)[1:]])
        keywords = self.keywords(kind, data)
        return ROWS[name].call(*operands, axis=data.axis, skipna=skipna, **keywords)

    def keywords(self, kind, data):
        return {}

    def exact(self, name, data, where):
        return ROWS[name].exact(*data.operands(name), axis=data.axis, where=where)

    def entries(self, name, data, wheres, **options):
        exact = functools.partial(ROWS[name].exact, *data.operands(name), axis=data.axis, **options)
        return np.stack([exact(where=each) for each in wheres], data.axis or 0)

    def mask(self, name, data, result):
        """That of the result, if the input has gaps. None stands for no masked array."""
        return None if name == "count" or not result.ndim else np.zeros(result.shape, bool)


class Labels(Axes):
    refusal = TypeError, "unexpected keyword argument 'by'"

    def offers(self, name):
        return ROWS[name].has_groups

    def labels(self, place):
        return np.where(place == 5, -1, place % 3)

    def keywords(self, kind, data):
        labels = kind.put(data.along_axis(self.labels(data.place)))
        return {"by": clreduce.Groups(labels, 3) if "dask" in kind.name else labels}

    def exact(self, name, data, where):
        return self.entries(name, data, [where & (self.labels(data.place) == g) for g in range(3)])


class Offsets(Labels):
    offsets = (1, 7, 16, 23)

    def labels(self, place):
        return np.digitize(place, self.offsets) - 1

    def keywords(self, kind, data):
        return {"by": clreduce.Groups.from_offsets(self.offsets)}


class Running(Axes):
    refusal = AttributeError, "no attribute 'cum"
    has_times = False

    def offers(self, name):
        return name == "sum"

    def call(self, name, kind, x, data, skipna):
        return getattr(clreduce, f"{'nan' * skipna}cum{name}")(kind.put(x), data.axis)

    def exact(self, name, data, where):
        return self.entries(name, data, [where & (data.place <= i) for i in np.unique(data.place)])

    def mask(self, name, data, result):
        return ~data.present.reshape(result.shape)


class RunningByLabels(Running):
    def takes(self, name, case):
        return case.layout != "whole"

    def call(self, name, kind, x, data, skipna):
        function = getattr(clreduce, f"{'nan' * skipna}cum{name}")
        return function(kind.put(x), data.axis, by=data.along_axis(data.place) % 3)

    def exact(self, name, data, where):
        ages = [end - data.place for end in np.unique(data.place)]
        return self.entries(name, data, [where & (age >= 0) & (age % 3 == 0) for age in ages])


class Windows(Axes):
    refusal = AttributeError, "no attribute 'move_"
    has_times = False
    length = 14  # Blocks are shorter, unless there are gaps.

    def offers(self, name):
        return name in MOVING_ROWS

    def takes(self, name, case):
        return case.layout != "whole"

    def call(self, name, kind, x, data, skipna):
        function, options = MOVING_ROWS.get(name, (f"move_{name}", {}))
        operands = list(map(kind.put, [x, *data.operands(name)[1:]]))
        weights = {"weights": operands.pop()} if "w" in ROWS[name].operands else {}
        keywords = {"min_count": 1, "axis": data.axis, **options, **weights}
        return getattr(clreduce, function)(
            *operands, self.length, **keywords, **self.keywords(kind, data)
        )

    def holds(self, entry, place):
        return (entry - self.length < place) & (place <= entry)

    def exact(self, name, data, where):
        where = where & (data.x == data.x)
        wheres = [where & self.holds(entry, data.place) for entry in np.unique(data.place)]
        dtype = data.x.dtype if data.x.dtype.kind == "f" else float
        entries = self.entries(name, data, wheres, dtype=dtype)
        entries[~np.stack([each.any(data.axis) for each in wheres], data.axis)] = np.nan
        return entries

    def mask(self, name, data, result):
        return None


class WindowsByLabelsAndTimes(Windows):
    """Centred, so that a window reaches into the blocks on both sides."""

    def takes(self, name, case):
        return case in (Case("f4", "columns"), Case("f8", "line"))

    def labels(self, place):
        return np.where(place == 5, -1, place % 2)

    def times(self, place):
        return place**2 // 16

    def keywords(self, kind, data):
        place = data.along_axis(data.place)
        return {"by": self.labels(place), "on": self.times(place), "center": True}

    def holds(self, entry, place):
        ahead = self.times(place) - self.times(entry)
        is_near = (-self.length / 2 < ahead) & (ahead <= self.length / 2)
        return is_near & (self.labels(place) == self.labels(entry)) & (self.labels(place) >= 0)


class Accumulated(Axes):
    refusal = ValueError, "stats"
    has_times = False

    def offers(self, name):
        return ROWS[name].result is not None

    def takes(self, name, case):
        return True

    def call(self, name, kind, x, data, skipna):
        stat, options = ROWS[name].result or (name, {})
        stats = () if stat == "sum_of_weights" else stat  # It is always kept.
        total, late = (
            clreduce.Accumulator(stats=stats, axis=data.axis, skipna=skipna) for _ in range(2)
        )
        given = {"x": ("chunk", x), "y": ("other", data.y), "w": ("weights", data.w)}
        arguments = dict(given[letter] for letter in ROWS[name].operands)
        axis = data.axis or 0
        pieces = np.array_split(np.arange(x.shape[axis]), 3)
        for accumulator, piece in zip([total, late, total], pieces, strict=True):
            own = {key: kind.put(a.take(piece, axis)) for key, a in arguments.items()}
            keywords = self.keywords(kind, data._replace(place=data.place.take(piece, axis)))
            accumulator.add(**own, **keywords)
        total.merge(pickle.loads(pickle.dumps(late)))
        return getattr(total, stat)(**options)

    def exact(self, name, data, where):
        result = super().exact(name, data, where)
        return result.real if name == "sum_of_weights" else result  # NumPy's may be complex.


class AccumulatedGroups(Accumulated, Labels):
    """The first chunk lacks the last group."""

    def labels(self, place):
        return np.where(place == 5, -1, np.where(place < 10, place % 2, place % 3))


DOMAINS = {
    "axes": Axes(),
    "labels": Labels(),
    "offsets": Offsets(),
    "running": Running(),
    "running_by_labels": RunningByLabels(),
    "windows": Windows(),
    "windows_by_labels_and_times": WindowsByLabelsAndTimes(),
    "accumulated": Accumulated(),
    "accumulated_groups": AccumulatedGroups(),
}

# ---- The checks ----


@functools.cache
def expected(name, domain, case, has_gaps):
    data = data_of(case, has_gaps)
    where = data.present & (data.x == data.x) if case.skipna else data.present
    return DOMAINS[domain].exact(name, data, where)


def result_of(name, domain, kind, case):
    data = data_of(case, kind.has_gaps)
    x = np.ma.array(data.x, mask=~data.present) if kind.has_gaps else data.x
    return kind.fetch(DOMAINS[domain].call(name, kind, x, data, case.skipna))


def refusal(name, domain, kind, case):
    """The exception and its message, if the domain offers the statistic but not for this input."""
    is_accumulated = isinstance(DOMAINS[domain], Accumulated)
    if is_accumulated and "dask" in kind.name:
        return TypeError, "Dask"
    if case.kind in "mM" and (case.kind not in ROWS[name].times or not DOMAINS[domain].has_times):
        return TypeError, "date|duration|timedelta"
    is_described = name == "count" and not is_accumulated  # beside the extremes
    is_moving = isinstance(DOMAINS[domain], Windows)
    if case.dtype == "c8" and ("real_only" in TRAITS[name] or is_moving or is_described):
        return TypeError, "complex"
    return None


def check(name, domain, kind):
    for case in CASES:
        if case.dtype not in kind.dtypes or not DOMAINS[domain].takes(name, case):
            continue
        if case.kind == "i" and case.others and len(ROWS[name].operands) == 1:
            continue  # It differs from another case only in the other operands.
        if error := refusal(name, domain, kind, case):
            with pytest.raises(error[0], match=error[1]):
                result_of(name, domain, kind, case)
            continue
        result = result_of(name, domain, kind, case)
        wanted = expected(name, domain, case, kind.has_gaps)
        data = data_of(case, kind.has_gaps)
        if kind.has_gaps and (mask := DOMAINS[domain].mask(name, data, wanted)) is not None:
            oracle.assert_same(np.ma.getmaskarray(result), mask, f"the mask of {case}")
            result, wanted = result.filled(0), np.ma.array(wanted, mask=mask).filled(0)
        oracle.assert_same(result, wanted, f"{name} {domain} {case}")


COMBINATIONS = list(itertools.product(STATISTICS, DOMAINS))
OFFERED = [(name, domain) for name, domain in COMBINATIONS if DOMAINS[domain].offers(name)]


def test_every_row_of_the_table_has_an_oracle():
    assert {*ROWS, *PRIVATE_ROWS} == set(TRAITS)


def test_every_row_that_moves_has_a_function():
    assert set(MOVING_ROWS) == {name for name, traits in TRAITS.items() if "movable" in traits}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
@pytest.mark.parametrize(("name", "domain"), OFFERED)
def test_in_memory(name, domain, kind):
    check(name, domain, kind)


@pytest.mark.parametrize(("name", "domain"), OFFERED)
def test_in_a_file(name, domain):
    with array_kinds.hdf5() as kind:
        check(name, domain, kind)


@alone
def check_on_the_stand_in(place):
    StandIn(*place)
    for domain in DOMAINS:
        check("sum", domain, dataclasses.replace(array_kinds.CUDA, dtypes=("f4",)))


@pytest.mark.skipif(cuda_arrays.has_gpu(), reason="the real driver is loaded, and tries them all")
def test_on_the_stand_in_for_cuda(cuda_stand_in_path, tmp_path):
    """Its kernels are builds of their own, so one statistic stands for all. A GPU tries each."""
    check_on_the_stand_in(place=(cuda_stand_in_path, tmp_path))


@pytest.mark.parametrize(("name", "domain"), [each for each in COMBINATIONS if each not in OFFERED])
def test_what_a_domain_does_not_offer_is_refused(name, domain):
    error, message = DOMAINS[domain].refusal
    for kind in KINDS:
        with pytest.raises(error, match=message):
            result_of(name, domain, kind, Case("f8", "line"))


UNWEIGHTED = [
    n for n in STATISTICS if "weighted" not in TRAITS[n] and f"weighted_{n}" not in TRAITS
]


@pytest.mark.parametrize("name", UNWEIGHTED)
def test_weights_need_a_row_of_their_own(name):
    operands = [np.ones(2)] * len(ROWS[name].operands)
    with pytest.raises(TypeError, match="unexpected keyword argument 'weights'"):
        ROWS[name].call(*operands, axis=0, skipna=False, weights=np.ones(2))
