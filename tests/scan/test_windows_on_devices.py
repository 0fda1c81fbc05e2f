"""Windows by group, by time, weighted and of pairs have the oracle's bits on every device.

Each set of sums is a program of its own, so these few cases share their programs.
"""

import corpus
import hard_moments
import numpy as np
import pytest
from engines import ENGINES, SCAN_ENGINES
from moment_calls import CORRELATION, COVARIANCE, KURTOSIS, WEIGHTED_MEAN, WEIGHTED_STD, Operands
from oracle import assert_same
from window_calls import (
    BY_LOOP,
    CUMSUM,
    DEVICE_ENGINES,
    MEDIAN,
    MOVING,
    NANCUMSUM,
    QUANTILE,
    STD,
    check,
    domains,
    expected,
    function_of,
    labels,
    run,
    times,
)

import clreduce

OPENCL_ENGINES = [engine for engine in DEVICE_ENGINES if engine.device]


@pytest.fixture(params=DEVICE_ENGINES, ids=str)
def scanner(request):
    return request.param


def has_doubles(scanner):
    return getattr(scanner.device, "fp64", True)


@pytest.mark.parametrize("call", [*MOVING, NANCUMSUM], ids=str)
def test_the_fast_tier_proves_ordinary_data_in_every_domain(scanner, call):
    x, y, w = hard_moments.ordinary("f8", (600,))
    x[::37] = np.nan
    for at, keywords in enumerate(domains(600, 20).values()):
        operands = Operands(x + 1e6, y, w) if at % 2 else Operands(x, y, w).each(np.float32)
        (record,) = check(call, operands, [(scanner, {})], **keywords | {"min_count": 5})
        if has_doubles(scanner) and call not in (MEDIAN, QUANTILE):  # Those have no tiers.
            assert record.path != "exact"
            assert record.redone <= 6


@pytest.mark.parametrize("call", [*MOVING, CUMSUM], ids=str)
def test_hard_data(scanner, call):
    """The exact tier of some statistics is the host's, which takes a piece at a time."""
    operands = Operands.joined(hard_moments.of_kinds("f8", 2, 24))
    ways = [(scanner, {}), (scanner, {"piece_items": 200, "tile_items": 300})]
    check(call, operands, ways, window=24, min_count=1, by=np.zeros(24, int))
    check(call, operands.each(np.ravel), ways, **domains(operands.x.size, 4)["by and on"])


@pytest.mark.parametrize("call", BY_LOOP, ids=str)
def test_long_windows_long_groups_and_bursts(scanner, call):
    length, (x, y, w) = 5000, hard_moments.ordinary("f8", (5000,))
    x += np.repeat([0, 1e9, 1e9 + 7, 1e3, 0], 1000)
    x[2000:2300], x[4000] = np.nan, 1e250
    by = (np.arange(length) % 11 == 0) + 2 * (np.arange(length) > 4500)
    ways = [(scanner, {}), (scanner, {"share_items": 32, "tile_items": 700})]
    check(call, Operands(x, y, w), ways, window=1500, by=by, on=times(length), center=True)


@pytest.mark.parametrize("element", ["i8", "u8", "i1", "f2"])
def test_other_types_and_columns(scanner, element):
    x, y = (corpus.values(element, (40, 5), seed) for seed in (0, 1))
    operands = Operands(x, y[::-1], hard_moments.ordinary("f4", (5, 40)).w.T)
    for call in BY_LOOP:
        check(call, operands, [(scanner, {})], axis=0, **domains(40, 4)["by and on"])


@pytest.mark.parametrize("engine", OPENCL_ENGINES, ids=str)
def test_masks(engine):
    rng = np.random.default_rng(0)
    operands = hard_moments.ordinary("f8", (2, 70))
    masked = operands.each(lambda a: np.ma.array(a, mask=rng.random(a.shape) < 0.2))
    for call in BY_LOOP:
        check(call, masked, [(engine, {})], **domains(70, 6)["by and on"])


@pytest.mark.parametrize("call", [NANCUMSUM, STD, COVARIANCE, WEIGHTED_MEAN], ids=str)
def test_a_device_without_doubles_gives_the_same_bits(call):
    operands = hard_moments.ordinary("f4", (2, 150))
    operands.x[0] *= np.float32(2.0**-140)
    for engine in OPENCL_ENGINES:
        ways = [(engine, {"fp64": False}), (engine, {"fp64": False, "piece_items": 40})]
        for record in check(call, operands, ways, **domains(150, 6)["by and on"]):
            assert record.path == "exact"


@pytest.mark.parametrize("call", [KURTOSIS, CORRELATION, WEIGHTED_STD], ids=str)
def test_a_device_without_doubles_leaves_the_widest_sums_to_the_host(call, device, pretend):
    pretend(fp64=False)
    operands, keywords = hard_moments.ordinary("f4", (2, 150)), domains(150, 6)["by and on"]
    arrays, own = call.arguments(operands.each(lambda a: clreduce.to_device(a, device)))
    move = getattr(clreduce, function_of(call.name))
    with clreduce.profile() as runs:
        move(*arrays, **own, **keywords, out=arrays[0])
    assert [(run.kernel, "fp64" in run.reason) for run in runs] == [("host", True)]
    assert_same(arrays[0].numpy(), expected(call, operands, **keywords))


@pytest.mark.parametrize("engine", [e for e in SCAN_ENGINES if e.vector is False], ids=str)
def test_single_loads(engine):
    operands = hard_moments.ordinary("f8", (200,))
    for call in BY_LOOP:
        check(call, operands, [(engine, {})], **domains(200, 6)["by and on"])


@pytest.mark.parametrize("engine", [e for e in ENGINES if e.workgroup and e.vector], ids=str)
def test_a_cpu_in_work_groups(engine):
    operands = hard_moments.ordinary("f8", (3, 700))
    check(CORRELATION, operands, [(engine, {})], **domains(700, 100)["by and on"])


@pytest.mark.parametrize("piece_items", [None, 50])
@pytest.mark.parametrize("call", BY_LOOP, ids=str)
@pytest.mark.parametrize("engine", OPENCL_ENGINES, ids=str)
def test_data_that_stays_on_the_device(engine, call, piece_items, pretend):
    operands = hard_moments.ordinary("f8", (2, 150))
    operands.x[1, 70:73] = 1e300, 1e100, -1e300  # for the exact tier
    if piece_items:
        pretend(piece_items=piece_items)
    for domain in ("fixed", "by and on"):
        keywords = domains(150, 6)[domain]
        wanted = expected(call, operands, **keywords)
        resident = operands.each(lambda a: clreduce.to_device(a.T, engine.device).T)
        assert_same(run(engine, call, resident, **keywords)[0], wanted)
        for out in (clreduce.empty((2, 150), "f8", engine.device), resident.x):
            assert run(engine, call, resident, out=out, **keywords)[0] is out
            assert_same(out.numpy(), wanted, domain)


@pytest.mark.parametrize("engine", OPENCL_ENGINES, ids=str)
def test_labels_on_the_device(engine):
    operands, by = hard_moments.ordinary("f8", (150,)), labels(150, 3)
    resident = operands.each(lambda a: clreduce.to_device(a, engine.device))
    wanted = expected(CORRELATION, operands, window=5, by=by)
    there = clreduce.to_device(by, engine.device)
    for groups in (there, clreduce.Groups(there)):
        assert_same(run(engine, CORRELATION, resident, window=5, by=groups)[0], wanted)
