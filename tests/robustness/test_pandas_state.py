"""pandas' `.exact` leaves the warning filters alone, and does not mind the floating-point mode."""

import ctypes
import itertools
import os
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from isolation import alone

import clreduce.pandas  # noqa: F401


def table(scale):
    values = np.array([3, 1, np.nan, 7, 11, 2]) * scale
    columns = {dtype: pd.array(values, dtype) for dtype in ("f4", "f8", "Float32")}
    return pd.DataFrame(columns, pd.date_range("2001-01-01", periods=6, freq="9h"))


KEY = pd.Categorical(list("abaabb"))
CALLS = [
    lambda x: x.f4.exact.mean(),
    lambda x: x.Float32.exact.std(),
    lambda x: x.exact.sum(),
    lambda x: x.exact.mean(axis=1),
    lambda x: x.exact.max(axis=None),
    lambda x: x.exact.cumsum(),
    lambda x: x.exact.cumsum(axis=1),
    lambda x: x.exact.groupby(KEY, observed=False, as_index=False).mean(),
    lambda x: x.exact.groupby("f4")[["f8"]].count(),
    lambda x: x.exact.resample("D").f4.min(),
    lambda x: x.exact.rolling(2).mean(numeric_only=True),
    lambda x: x.exact.cov(x.f4),
]


@alone
def test_threads_leave_the_warning_filters_alone():
    frame = table(1.0)
    expected = [repr(call(frame)) for call in CALLS]  # Imports may add filters.
    before = list(warnings.filters)
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda call: call(frame), CALLS * 40))
    assert warnings.filters == before
    assert list(map(repr, results)) == expected * 40


@alone
def test_pandas_saves_the_filters_only_in_its_turn():
    """Unlike a race, this shows every way into pandas that is not guarded."""
    from clreduce._accessors import guard

    frame, enter, in_turn = table(1.0), warnings.catch_warnings.__enter__, []

    def recording(self):
        in_turn.append(guard._turn._is_owned())
        return enter(self)

    assert "f4" in frame  # The first look-up, which is the caller's own, saves them too.
    warnings.catch_warnings.__enter__ = recording
    for call in CALLS:
        call(frame)
    assert in_turn and all(in_turn)


def test_a_key_function_may_use_the_accessor():
    series = pd.Series([1.0, 2, 3])
    sums = series.exact.groupby(lambda at: series[: at + 1].exact.sum() > 1).sum()
    assert sums.tolist() == [1, 5]


@alone
def test_a_child_does_not_inherit_the_turn_of_another_thread():
    series, has_started = pd.Series([1.0]), threading.Event()

    def slow_key(label):
        has_started.set()
        threading.Event().wait(0.2)
        return label

    thread = threading.Thread(target=series.exact.groupby, args=[slow_key])
    thread.start()
    has_started.wait()
    if not (child := os.fork()):
        threading.Timer(20, os._exit, [1]).start()
        os._exit(int(series.exact.sum() != 1))
    assert os.waitpid(child, 0)[1] == 0
    thread.join()


@pytest.fixture(scope="module")
def mode_path(compile_library):
    return compile_library("float_mode.so", "float_mode.c")


@alone
def test_results_do_not_depend_on_the_mode(mode_path):
    library = ctypes.CDLL(str(mode_path))
    for frame in (table(1e-40), table(0.1)):
        for mode in ("flush_to_zero", "round_up"):
            getattr(library, mode)()
            results = [call(frame) for call in CALLS]
            library.restore()
            for call, result in zip(CALLS, results, strict=True):
                expected = call(frame)
                assert result.equals(expected) if np.ndim(result) else result == expected
    assert table(1e-40).exact.sum(axis=1).iloc[0] > 0


@alone
def test_a_key_may_wait_for_a_call_of_another_thread():
    from clreduce._accessors import guard

    guard._PATIENCE_SECONDS = 0.01
    series = pd.Series([1.0, 2.0])
    with ThreadPoolExecutor(1) as pool:
        grouped = series.exact.groupby(lambda _: pool.submit(series.exact.sum).result())
    assert grouped.sum().to_dict() == {3.0: 3.0}


@alone
def test_ctrl_c_at_any_moment_leaves_the_turn_free():
    from clreduce._accessors import guard

    def interrupt(*_):
        raise KeyboardInterrupt

    @guard.guarded
    def call():
        with guard.out_of_turn():
            pass

    signal.signal(signal.SIGALRM, interrupt)
    for microseconds in np.random.default_rng(0).uniform(5, 100, 3000):
        try:
            signal.setitimer(signal.ITIMER_REAL, microseconds * 1e-6)
            for _ in itertools.count():
                call()
        except KeyboardInterrupt:
            assert not guard._turn._is_owned()
