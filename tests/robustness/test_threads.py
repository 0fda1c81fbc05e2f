import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import hard_moments
import numpy as np
import oracle
import pytest
from engines import HOST
from isolation import alone
from moment_calls import CALLS, OF_DATES
from moment_ways import WAYS

import clreduce
from clreduce import _core

THREADS = 8


def together(*jobs):
    """Start each job in a thread at the same moment, and return their results."""
    barrier = threading.Barrier(len(jobs))

    def run(job):
        barrier.wait()
        return job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


@alone
def test_ten_thousand_mixed_calls_from_first_use(device):
    def cases_of(seed):
        a = np.random.default_rng(seed).standard_normal((40, 50), np.float32)
        kinds = [("sum", None), ("sum", 0), ("var", None), ("argmax", None)]
        return [(name, a, axis, oracle.reduce(name, a, axis)) for name, axis in kinds]

    shared = cases_of(THREADS)
    places = [{}, {"device": device}, {"device": device.index, "vector": True}, "resident"]

    def job_for(seed):
        cases = list(itertools.product(shared + cases_of(seed), places))

        def job():
            for pick in np.random.default_rng(seed).integers(len(cases), size=10_000 // THREADS):
                (name, a, axis, expected), place = cases[pick]
                if place == "resident":
                    a, place = clreduce.to_device(a, device), {}
                oracle.assert_same(getattr(clreduce, name)(a, axis, **place), expected)

        return job

    together(*map(job_for, range(THREADS)))


@alone
def test_closing_a_device_array_in_use(device):
    ones = np.ones(1 << 18, np.float32)
    for _ in range(30):
        resident = clreduce.to_device(ones, device)
        in_use = threading.Event()

        def use(resident=resident, in_use=in_use):
            with pytest.raises(ValueError, match="closed"):
                while True:
                    assert clreduce.sum(resident[1:]) == ones.size - 1
                    in_use.set()

        def close(resident=resident, in_use=in_use):
            in_use.wait(60)
            resident.close()
            clreduce.to_device(-ones, device)  # It would take the memory, if that were free.

        together(use, use, use, close, close)


@alone
def test_sharing_an_accumulator(device):
    ones = np.ones((50, 20), np.float32)
    total = clreduce.Accumulator(axis=0)
    total.add(ones)

    def add(place):
        for _ in range(100):
            total.add(ones, device=place)

    def read():
        for _ in range(100):
            assert (total.mean() == 1).all()

    together(read, *[lambda: add("host"), lambda: add(device)] * 3)
    assert (total.sum() == 601 * 50).all()


@alone
def test_profile_and_progress_see_their_own_thread(device):
    _core.pretend({"tile_items": 1 << 12})

    class Enough(Exception):
        pass

    def job_for(count):
        endless = np.broadcast_to(np.arange(1000, dtype=np.float32), (count << 30, 1000))
        reports = []

        def listen(_, total_bytes):
            reports.append((threading.get_ident(), total_bytes))
            if len(reports) == 3:
                raise Enough

        def job():
            with clreduce.profile() as runs:
                for _ in range(10 * count):
                    clreduce.sum(endless[0], device=device)
            assert len(runs) == 10 * count
            with pytest.raises(Enough), clreduce.progress(listen):
                clreduce.var(endless, device="host")
            assert reports == [(threading.get_ident(), endless.nbytes)] * 3

        return job

    together(*map(job_for, range(1, 5)))


@alone
def test_one_kernel_in_launches_of_growing_sizes(device):
    """PoCL 3.1 and 5.0 abort if a launch starts while a smaller one of the same kernel runs."""
    ones = np.ones(1 << 23, np.float32)

    units = itertools.count(1)

    def job():
        for _ in range(15):
            _core.pretend({"compute_units": next(units)})
            assert clreduce.sum(ones, device=device) == ones.size

    together(*[job] * 4)


@alone
def test_the_host_engine_fits_the_documented_stack():
    results = []

    def work():
        for a in (np.ones((300, 2000), dtype) for dtype in ("f4", "f8", ">f8", "i8")):
            for function in (clreduce.mean, clreduce.var, clreduce.max):
                results.extend(function(a, axis, device="host").max() for axis in (None, 0, 1))
            results.append(clreduce.mean(a, 0, out=np.empty(2000, ">f4"), device="host").max())

    threading.stack_size(128 << 10)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert results == ([1] * 3 + [0] * 3 + [1] * 4) * 4


@alone
def test_the_widest_numbers_fit_the_documented_stack():
    floats = hard_moments.widest("f8")
    stamps = floats._replace(x=hard_moments.extreme_integers("i8") | 1, w=abs(floats.w))
    dates = stamps._replace(x=stamps.x.view("M8[ns]"))
    cases = [*itertools.product(CALLS, [floats, stamps]), *itertools.product(OF_DATES, [dates])]

    def work():
        return [[way(call, HOST, problems)[0] for way in WAYS] for call, problems in cases]

    threading.stack_size(128 << 10)
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(work).result()
    for (call, problems), of_ways in zip(cases, results, strict=True):
        for result in of_ways:
            oracle.assert_same(result, call.expected(problems, axis=1), str(call))
