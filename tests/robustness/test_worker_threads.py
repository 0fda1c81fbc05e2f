"""The life of the host engine's threads: started when needed, idle at no cost, gone at a fork."""

import ctypes
import os
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from isolation import alone, in_forked_child, python

import clreduce

CSRC = Path(__file__).resolve().parents[2] / "csrc"
ROW = np.ones(1 << 12, np.float32)


def sum_of_rows(count=1 << 13):
    """Returns the threads that it used."""
    with clreduce.profile() as runs:
        assert clreduce.sum(np.broadcast_to(ROW, (count, ROW.size))) == count * ROW.size
    return runs[0].threads


def workers():
    tasks = Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "clreduce\n"]


def use_threads(count):
    os.environ["CLREDUCE_NUM_THREADS"] = str(count)
    # A thread that wakes late takes no share, so the calls grow.
    assert any(sum_of_rows(1 << power) == count for power in range(13, 24))


@alone
def test_small_calls_start_no_thread_and_large_ones_no_driver():
    os.environ["CLREDUCE_NUM_THREADS"] = "3"
    sum_of_rows(4)
    assert workers() == []
    use_threads(3)
    assert len(workers()) == 2
    assert not any(name in Path("/proc/self/maps").read_text() for name in ("OpenCL", "pocl"))


@alone
def test_idle_threads_do_not_run():
    def nanoseconds_run():
        return [(task / "schedstat").read_text().split()[0] for task in workers()]

    def stands_still():
        before = nanoseconds_run()
        time.sleep(0.2)
        return len(before) == 2 and nanoseconds_run() == before

    use_threads(3)
    assert any(stands_still() for _ in range(10))


@alone
def test_calls_made_at_once_share_the_threads():
    use_threads(3)
    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(sum_of_rows, [1 << 12] * 40)) <= 3
    assert len(workers()) == 2


@alone
def test_a_thread_that_cannot_start_only_slows_the_call():
    os.environ["CLREDUCE_NUM_THREADS"] = "4"
    sum_of_rows(4)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 19), before[1]))  # half a thread's stack
    assert sum_of_rows() == 1
    resource.setrlimit(resource.RLIMIT_AS, before)
    use_threads(4)


@alone
def test_none_is_left_at_a_fork_for_python_to_warn_about():
    use_threads(3)
    in_forked_child(use_threads, 3)
    assert workers() == []
    use_threads(3)


@alone
def test_a_call_that_forks_ends_in_both_processes():
    use_threads(3)
    children = []

    def fork_once(done, total):
        if not children and done < total:
            children.append(os.fork())

    rows = 1 << 16
    while not children:
        rows *= 2
        with clreduce.progress(fork_once):
            sum_of_rows(rows)
    if children == [0]:
        os._exit(0)
    assert os.waitpid(children[0], 0)[1] == 0


@alone
def test_forks_beside_calls_of_other_threads():
    use_threads(3)
    done = threading.Event()

    def work():
        while not done.is_set():
            sum_of_rows()

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(work) for _ in range(2)]
        for _ in range(10):
            in_forked_child(sum_of_rows)
        in_forked_child(use_threads, 3)
        done.set()
    assert [job.result() for job in jobs] == [None, None]


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 1),
        ("0::/elsewhere", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "9", "cpu/a/cpu.cfs_period_us": "9"}, 1),
        ("3:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9"}, None),
    ],
)
def test_the_quota_of_a_cgroup(groups, files, quota, compile_library, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    flags = [f'-DFILE_ROOT="{tmp_path}"', f"-I{CSRC.parent}"]
    sources = CSRC / "run/cores.c", CSRC / "base/affinity.c"
    library = ctypes.CDLL(compile_library("cores.so", *sources, *flags))
    cores = len(os.sched_getaffinity(0))
    no_settings = ctypes.create_string_buffer(4096)
    assert library.clr_thread_count(no_settings) == min(cores, quota or cores)


CORES = sorted(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def affinities(tasks):
    return [os.sched_getaffinity(int(task.name)) for task in tasks]


def bind_as_openmp_does():
    """Loading the runtime binds the thread, as importing scikit-learn does."""
    os.environ["OMP_PROC_BIND"] = "true"
    os.environ.pop("OMP_NUM_THREADS", None)
    ctypes.CDLL("libgomp.so.1")
    assert len(os.sched_getaffinity(0)) == 1


@needs_two_cores
@alone
def test_workers_follow_the_affinity_of_their_caller():
    os.sched_setaffinity(0, CORES[:1])
    use_threads(2)
    assert affinities(workers()) == [set(CORES[:1])]
    os.sched_setaffinity(0, CORES)
    use_threads(2)
    assert affinities(workers()) == [set(CORES)]


@needs_two_cores
@pytest.mark.parametrize("given", [1, 2])
@alone
def test_openmps_binding_is_no_limit_but_that_of_the_process_is(given):
    os.sched_setaffinity(0, CORES[:given])
    bind_as_openmp_does()
    assert any(sum_of_rows(1 << power) == given for power in range(13, 24))
    assert affinities(workers()) == [set(CORES[:given])] * (given - 1)
    assert os.sched_getaffinity(0) == {CORES[0]}


@pytest.fixture
def pocl():
    """Its index. A `Device` would start the drivers as it is unpickled."""
    for each in clreduce.devices():
        if each.platform == "Portable Computing Language":
            return each.index
    pytest.skip("needs PoCL")


def affinities_of_driver_after_a_sum(pocl):
    before = set(Path("/proc/self/task").iterdir())
    assert clreduce.sum(ROW, vector=True, device=pocl) == ROW.size
    return affinities(set(Path("/proc/self/task").iterdir()) - before)


@needs_two_cores
@pytest.mark.parametrize("bound", [False, True])
@alone
def test_pocls_workers_get_cores_apart_among_those_of_the_process(pocl, bound):
    os.sched_setaffinity(0, CORES[:2])
    if bound:
        bind_as_openmp_does()
    found = affinities_of_driver_after_a_sum(pocl)
    assert {CORES[0]} in found and {CORES[1]} in found
    assert set().union(*found) == set(CORES[:2])


@alone
def test_unless_pocl_has_been_told_what_to_do(pocl):
    os.environ["POCL_AFFINITY"] = "0"
    assert set(map(frozenset, affinities_of_driver_after_a_sum(pocl))) == {frozenset(CORES)}


@pytest.mark.parametrize("order", ["threadpoolctl, clreduce", "clreduce, threadpoolctl"])
def test_threadpoolctl_limits_the_threads(order):
    pytest.importorskip("threadpoolctl")
    program = f"""
import os, {order}, numpy

def threads():
    with clreduce.profile() as runs:
        for _ in range(200):
            clreduce.sum(numpy.broadcast_to(numpy.ones(4096, "f4"), (4096, 4096)))
    (info,) = threadpoolctl.ThreadpoolController().select(user_api="clreduce").info()
    print(max(run.threads for run in runs), info["num_threads"])

threads()
with threadpoolctl.threadpool_limits(1):
    threads()
threads()
os.environ["CLREDUCE_NUM_THREADS"] = "1"
threads()
with threadpoolctl.threadpool_limits(1):  # which is the number already
    os.environ["CLREDUCE_NUM_THREADS"] = "2"
    threads()
threads()
os.environ["CLREDUCE_NUM_THREADS"] = "junk"
threadpoolctl.threadpool_info()
"""
    expected = "".join(f"{count} {count}\n" for count in (2, 1, 2, 1, 1, 2))
    assert python("-c", program, CLREDUCE_NUM_THREADS=2) == (0, expected, "")
