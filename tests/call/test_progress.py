"""progress(): reports during long calls, to the calling thread alone."""

import sys
import threading
import time

import numpy as np
import pytest

import clreduce

# Days of work, unless a callback ends it.
ENDLESS = np.broadcast_to(np.arange(1 << 20, dtype=np.float32), (1 << 30, 1 << 20))


class Enough(Exception):
    pass


def rows_lasting(seconds, function=clreduce.sum):
    """Enough of ENDLESS to keep `function` busy for that long on this machine."""
    function(ENDLESS[:4], device="host")
    rows = 4
    while True:
        start = time.perf_counter()
        function(ENDLESS[:rows], device="host")
        if time.perf_counter() - start > seconds:
            return ENDLESS[: 2 * rows]
        rows *= 2


@pytest.fixture(scope="module")
def long():
    return rows_lasting(0.3)


def assert_one_call(reports, total_bytes):
    done = [done_bytes for done_bytes, _ in reports]
    assert {total for _, total in reports} == {total_bytes}
    assert done == sorted(done)
    assert done[0] < total_bytes == done[-1]
    assert done.count(total_bytes) == 1


def test_a_long_call_reports_up_to_its_end(long):
    reports = []
    with clreduce.progress(lambda *report: reports.append(report)), clreduce.profile() as runs:
        total = clreduce.sum(long, device="host")
    clreduce.sum(long, device="host")
    assert total == np.float32(len(long) * ((1 << 20) - 1) * (1 << 19))
    assert_one_call(reports, long.nbytes)
    assert len(runs) == 1


def test_an_add_of_several_passes_reports_as_one_call(long):
    reports = []
    with clreduce.progress(lambda *report: reports.append(report)):
        clreduce.Accumulator(stats=("min", "max")).add(long, device="host")
    assert_one_call(reports, 3 * long.nbytes)


def test_brief_adds_do_not_flood_the_callback():
    reports, running = [], clreduce.Accumulator(stats=("min", "max"))
    start = time.monotonic()
    with clreduce.progress(lambda *report: reports.append(report)):
        for _ in range(200):
            running.add(np.ones(4))
    assert len(reports) <= 40 * (time.monotonic() - start)  # A report, and then that of the end.


@pytest.mark.parametrize(
    "call",
    [
        lambda: clreduce.nanargmax(ENDLESS, out=np.empty((), np.intp)),
        lambda: clreduce.nanargmax(ENDLESS[: 1 << 22], 1, out=np.empty(1 << 22, np.intp)),
        lambda: clreduce.sum(np.ma.array(ENDLESS, mask=np.broadcast_to(True, ENDLESS.shape))),
    ],
    ids=["out", "large out", "mask"],
)
def test_the_callback_can_end_a_preliminary_pass(call, monkeypatch):
    def stop(done_bytes, total_bytes):
        assert done_bytes < total_bytes
        raise Enough

    monkeypatch.setenv("CLREDUCE_DEVICE", "host")
    with clreduce.progress(stop), pytest.raises(Enough):
        call()


def test_an_exception_in_the_callback_ends_the_call(engine):
    reports = []

    def stop_at_the_third(*report):
        reports.append(report)
        if len(reports) == 3:
            raise Enough

    with clreduce.progress(stop_at_the_third), pytest.raises(Enough):
        engine.sum(ENDLESS)
    assert [total for _, total in reports] == [ENDLESS.nbytes] * 3
    assert 0 < reports[0][0] < reports[1][0] < reports[2][0] < ENDLESS.nbytes
    assert engine.sum(np.ones(5, np.float32)) == 5


def test_other_threads_are_not_seen(long):
    reports, totals = [], []
    thread = threading.Thread(target=lambda: totals.append(clreduce.sum(long, device="host")))
    with clreduce.progress(lambda *report: reports.append(report)):
        thread.start()
        thread.join()
    assert (len(totals), reports) == (1, [])


def test_a_bar_for_each_long_call_and_none_for_short_ones(long, capsys):
    pytest.importorskip("tqdm")
    with clreduce.progress():
        clreduce.sum(np.ones(10))
        clreduce.Accumulator(stats=["max"]).add(np.ones(10))
        assert capsys.readouterr().err == ""
        for _ in range(2):
            clreduce.sum(long, device="host")
            assert "clreduce: 100%" in capsys.readouterr().err.split("\r")[-1]


def test_the_bar_of_an_interrupted_call_is_not_continued(capsys):
    pytest.importorskip("tqdm")
    with clreduce.progress():
        report = clreduce._devices.observe.local.observer[1]
        for steps in ((10, 50), (20, 30)):
            for done_bytes in steps:
                report(done_bytes, 100)
                time.sleep(0.25)
    bars = [line.split("\r")[-1] for line in capsys.readouterr().err.split("\n")[:-1]]
    assert [bar[:14] for bar in bars] == ["clreduce:  50%", "clreduce:  30%"]


def test_without_tqdm(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(ImportError, match=r"clreduce\[progress\]"), clreduce.progress():
        pass
    with clreduce.progress(print):
        assert clreduce.sum([1, 2]) == 3


def test_the_callback_must_be_callable():
    with pytest.raises(TypeError, match="callback"):
        clreduce.progress("bar")


def test_slices_without_elements_have_no_progress_to_report():
    reports = []
    with clreduce.progress(lambda *report: reports.append(report)):
        sums = clreduce.sum(np.empty((1 << 25, 0), np.float16), axis=1, device="host")
    assert not sums.any()
    assert reports == []


@pytest.mark.parametrize("options", [{"device": "host"}, {"vector": True}], ids=["host", "OpenCL"])
def test_a_callback_may_reduce(long, options):
    inner, depth = [], []

    def callback(done_bytes, total_bytes):
        assert not depth
        depth.append(done_bytes)
        inner.append(clreduce.sum(long, **options))
        depth.pop()
        if len(inner) == 2:
            raise Enough

    with pytest.raises(Enough), clreduce.progress(callback):
        clreduce.sum(ENDLESS, **options)
    assert inner == [np.float32(len(long) * ((1 << 20) - 1) * (1 << 19))] * 2
