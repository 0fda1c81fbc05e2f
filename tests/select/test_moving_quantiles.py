"""Every entry of a moving median or quantile has the oracle's bits, on every engine."""

import bisect
import itertools
import math
from fractions import Fraction

import corpus
import hard_data
import numpy as np
import pytest
import quantile_oracle
from engines import HOST, SCAN_ENGINES
from oracle import assert_same

import clreduce
from clreduce import _core
from clreduce._chunks import walk
from clreduce._containers import stored

# Work-groups are the same on every device, and `vector` changes nothing.
DEVICE_ENGINES = [engine for engine in SCAN_ENGINES if engine.vector]
HOST_WAYS = [(HOST, {"host_isa": isa}) for isa in ("baseline", "avx2", "avx512")]
HOST_WAYS += [(HOST, {"share_items": 32})]
WAYS = HOST_WAYS + [(engine, {}) for engine in DEVICE_ENGINES]

# Each instruction set keeps the first window sorted, and ranks the second.
SHORT, LONG = 4, 300


def entries_of(line, window, q, least, ahead, dtype):
    """A window is a sorted list of (element, sign), so that -0.0 is below +0.0."""
    keys = [None if x is None or x != x else (x, math.copysign(1, x)) for x in line]
    held = []
    for end, key in enumerate(keys + [None] * ahead):
        if key:
            bisect.insort(held, key)
        if end >= window and keys[end - window]:
            del held[bisect.bisect_left(held, keys[end - window])]
        if end >= ahead and len(held) < least:
            yield math.nan
        elif end >= ahead:
            rank, way = divmod(q * (len(held) - 1), 1)
            point = quantile_oracle.between(held[rank][0], held[rank + bool(way)][0], way, dtype)
            yield point


def expected(a, window, q=0.5, min_count=None, axis=-1, *, center=False, dtype=None):
    dtype = np.dtype(dtype or (a.dtype if a.dtype.kind == "f" else float)).newbyteorder("=")
    rule = window, quantile_oracle.fraction_of(q), min_count or window
    lines, ahead = np.moveaxis(a, axis, -1), (window - 1) // 2 * center
    rows = lines.reshape(-1, lines.shape[-1]).tolist()
    entries = [list(entries_of(row, *rule, ahead, dtype)) for row in rows]
    return np.moveaxis(np.array(entries, dtype).reshape(lines.shape), -1, axis)


def run(engine, a, window, q=0.5, *arguments, **keywords):
    with clreduce.profile() as runs:
        if q == 0.5:
            result = engine.move_median(a, window, *arguments, **keywords)
        else:
            result = engine.move_quantile(a, window, q, *arguments, **keywords)
    (record,) = runs
    assert record.kernel == ("host" if engine is HOST else "scan_quantiles")
    return result


def check(a, *arguments, ways=WAYS, dtype=None, **keywords):
    """With a `dtype`, through an `out` of that."""
    __tracebackhide__ = True
    wanted, before = expected(a, *arguments, dtype=dtype, **keywords), a.tobytes()
    try:
        for engine, limits in ways:
            try:
                _core.pretend(limits)
            except NotImplementedError:  # This processor lacks the instruction set.
                continue
            out = dtype and np.empty(a.shape, dtype)
            result = run(engine, a, *arguments, out=out, **keywords)
            assert_same(result, wanted, f"{arguments} {keywords} on {engine} {limits}")
    finally:
        _core.pretend(None)
    assert a.tobytes() == before


@pytest.mark.parametrize("element", ["f2", "f4", "f8"])
def test_hard_data(element):
    a = np.vstack([hard_data.rows_of(kind, element, 1, 100) for kind in hard_data.KINDS])
    check(a, 2)
    check(a, SHORT, 0.29, 2)
    check(a.ravel(), LONG, 0.5, 1, center=True)
    check(a.ravel(), LONG, 0.9, 200)


@pytest.mark.parametrize("element", [each for each in corpus.DTYPES if np.dtype(each).kind != "c"])
def test_every_dtype(element):
    a = corpus.values(element, (330, 3), nans=0.02)
    check(a, SHORT, 0.5, 3, 0)
    check(a, LONG, 1 / 3, 3, 0)


@pytest.mark.parametrize("element", ["f2", "f4", "f8"])
def test_every_pair_of_special_neighbours(element):
    info = np.finfo(element)
    sizes = [0, info.smallest_subnormal, 3 * info.smallest_subnormal, info.tiny, 1, 1 + info.eps]
    sizes += [np.nextafter(info.max, 0), info.max, np.inf, np.nan]
    values = np.array([*sizes, *(-np.array(sizes, element))], element)
    a = np.array(list(itertools.product(values, values)), element)
    for q in (0, 0.5, 0.75, 1):
        check(a, 2, q, 1)
    check(np.tile(values, 20), LONG, 0.5, 1)


@pytest.mark.parametrize("element", ["i8", "u8"])
def test_integers_that_no_double_holds(element):
    info = np.iinfo(element)
    values = [info.min, info.min + 1, 0, 1, info.max - 1, info.max, 2**62 + 2**38 + 1]
    values += [2**53 + k for k in range(-1, 4)]
    a = np.random.default_rng(0).choice(np.array(values, element), 700)
    hidden = np.ma.MaskedArray(a, np.arange(a.size) % 5 == 0)
    for window, q in itertools.product((2, LONG), (0.5, 0.99)):
        check(a, window, q, 1)
        check(a, window, q, 1, dtype="f4")
        check(hidden, window, q, 1, ways=[way for way in WAYS if way[0].label != "cuda"])


@pytest.mark.parametrize(("element", "bits"), [("f4", 24), ("f8", 53), ("i8", 62)])
@pytest.mark.parametrize("q", [0.25, 0.3, 1 / 3, 0.999999])
def test_ties_and_near_ties_between_neighbours_of_any_sizes(element, bits, q):
    rng = np.random.default_rng(0)
    digits = rng.integers(-(2**bits), 2**bits, 1000) >> rng.choice([0, 0, 1, bits - 3], 1000)
    shifts = rng.integers(0, 45, 1000) * rng.integers(0, 2, 1000)
    a = digits >> shifts if element == "i8" else np.ldexp(digits, -shifts).astype(element)
    check(a, 2, q)


@pytest.mark.parametrize("q", [0, 1, 1e-6, 0.1 + 0.2, 2.0**-70, 5e-324, 1 - 2.0**-53])
def test_a_q_of_any_digits(q):
    a = corpus.values("f8", (400,), nans=0.1)
    check(a, SHORT, q, 1)
    check(a, LONG, q, 1)


@pytest.mark.parametrize(("element", "dtype"), [("f8", "f4"), ("f4", "f8"), ("i4", "f2")])
def test_an_out_gets_the_exact_value_rounded_once(element, dtype):
    a = corpus.values(element, (400,))
    a[:2] = [1 + 2.0**-24, 1 + 2.0**-24 + 2.0**-52]  # Their middle is a tie only as a double.
    check(a, 2, dtype=dtype)
    check(a, LONG, 0.3, dtype=dtype)


def test_bfloat16():
    bfloat16 = np.dtype(pytest.importorskip("ml_dtypes").bfloat16)
    a = corpus.values("f4", (400,), nans=0.02).astype(bfloat16)
    for engine, window in itertools.product([HOST, *DEVICE_ENGINES], (SHORT, LONG)):
        wanted = expected(a.astype("f4"), window, 0.5, 1, dtype=bfloat16)
        assert_same(run(engine, a, window, 0.5, 1), wanted)


@pytest.mark.parametrize("layout", corpus.LAYOUTS)
def test_every_layout(layout):
    a = corpus.LAYOUTS[layout](corpus.values("f4", (2, 310, 3), nans=0.02))
    check(a, LONG, 0.5, 2, 1)
    check(a, 2, 0.5, 1, 2)


def test_more_axes_than_a_job_has():
    check(corpus.values("f4", (3,) * 9)[(slice(None, None, 2),) * 9], 2, 0.5, 1, 4)


@pytest.mark.parametrize("length", [1, 2, 31, 32, 33, 255, 256, 257, 513])
def test_lengths_and_windows_around_the_ends_of_segments(length):
    a = corpus.values("f4", (length,), nans=0.1)
    for window in {1, 2, 4, 5, 32, 33, 96, 97, 200, 201, length}:
        if window <= length:
            check(a, window, 0.5, 1, center=(window + length) % 3 == 0)


SERIES = {
    "sorted": lambda steps, noise: steps,
    "constant": lambda steps, noise: steps * 0,
    "few values": lambda steps, noise: noise.round(),
    "mostly NaN": lambda steps, noise: np.where(noise > 2, steps, np.nan),
    "gaps of NaN": lambda steps, noise: np.where(steps % 4000 < 1500, noise, np.nan),
    # A window's two middle elements have thousands of ranks between them.
    "widening": lambda steps, noise: steps * (-1) ** steps,
    # Ties in the leading bits, and again in those that follow.
    "clusters": lambda steps, noise: 1 + noise.round() / 2**20 + steps % 97 / 2**52 - steps % 2 * 9,
}


@pytest.mark.parametrize("kind", SERIES)
def test_long_series(kind):
    a = SERIES[kind](np.arange(9000.0), np.random.default_rng(0).standard_normal(9000))
    check(a, 4, 0.5, 1)
    check(a, 1200, 0.5, 1)


@pytest.mark.parametrize(("length", "window"), [(300_000, 7), (300_000, 70_001), (2_200_000,) * 2])
def test_segments_on_threads_and_one_too_long_for_them(length, window):
    a = np.random.default_rng(0).standard_normal(length, np.float32)
    result = run(HOST, a, window, 0.5, 1)
    for end in range(length - 2, 0, -2 * (length // 14)):  # Each window has an odd length.
        assert result[end] == np.median(a[max(end + 1 - window, 0) : end + 1])


def test_a_long_window_can_be_interrupted():
    a, seen = np.random.default_rng(0).standard_normal(4_300_000, np.float32), []

    def stop(done, total):
        seen.append(done / total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), clreduce.progress(stop):
        clreduce.move_median(a.astype("f8"), a.size, 1)
    assert seen[0] < 1


@pytest.mark.parametrize(
    "limits", [{"tile_items": 500}, {"max_group_items": 4}, {"fp64": False}], ids=str
)
def test_devices_with_less(limits):
    a, ways = corpus.values("f4", (5, 700), nans=0.05), [(e, limits) for e in DEVICE_ENGINES]
    check(a, LONG, 0.5, 1, center=True, ways=ways)
    check(a, 3, 0.7, 1, 0, ways=ways)


@pytest.mark.parametrize("window", [SHORT, LONG])
def test_in_pieces_and_in_place(window, pretend):
    a = corpus.values("f4", (2, 1000), nans=0.05)
    wanted = expected(a, window, 0.5, 1, center=True)
    pretend(piece_items=400)
    for engine in [HOST, *DEVICE_ENGINES]:
        out = a.copy()
        assert run(engine, out, window, 0.5, 1, center=True, out=out) is out
        assert_same(out, wanted)


def test_views_of_device_arrays(device):
    a, out = (
        corpus.values("f4", (40, 9), nans=0.05),
        clreduce.empty((41, 16), "f4", device)[1:, ::2],
    )
    clreduce.move_median(clreduce.to_device(a, device)[::-1, 1:], SHORT, 1, 0, out=out)
    assert_same(np.asarray(out), expected(a[::-1, 1:], SHORT, 0.5, 1, 0))


def test_a_file(tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")
    monkeypatch.setattr(stored, "SMALL_ITEMS", 0)
    monkeypatch.setattr(walk, "BLOCK_BYTES", 500)
    a = corpus.values("f4", (200, 4), nans=0.05)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("a", data=a, chunks=(5, 2))
        result = clreduce.move_quantile(dataset, SHORT, 0.3, 2, 0, center=True)
    assert_same(result, expected(a, SHORT, 0.3, 2, 0, center=True))


def test_dask():
    da = pytest.importorskip("dask.array")
    a = np.ma.masked_less(corpus.values("i8", (200, 4)), -(2**62))
    lazy = clreduce.move_quantile(da.from_array(a, (37, 3)), 50, 0.3, 2, 0, center=True)
    assert_same(lazy.compute(), expected(a, 50, 0.3, 2, 0, center=True))


def test_the_dtype_of_q_does_not_change_the_results():
    a = np.arange(9, dtype="f4")
    for q in (np.float64(0.25), np.float16(0.25), np.array(0.25), Fraction(1, 4)):
        assert_same(clreduce.move_quantile(a, 3, q), expected(a, 3, 0.25))
    assert_same(clreduce.move_quantile(np.arange(9), 3, True), expected(np.arange(9), 3, 1))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((2, 1.5), ValueError, r"Quantiles must be in the range \[0, 1\]"),
        ((2, np.nan), ValueError, "Quantiles must be in the range"),
        ((2, [0.5]), TypeError, "takes one number as q"),
        ((2, "half"), TypeError, "q must be real numbers"),
        ((4, 0.5), ValueError, "window must be from 1 to 3"),
        ((2, 0.5, 0), ValueError, "min_count must be from 1 to 2"),
    ],
)
def test_bad_arguments_leave_out_alone(arguments, error, message):
    out = np.zeros(3)
    with pytest.raises(error, match=message):
        clreduce.move_quantile(np.ones(3), *arguments, out=out)
    assert not out.any()


def test_elements_that_have_no_windows():
    with pytest.raises(TypeError, match="move_median takes real elements"):
        clreduce.move_median(np.ones(3, complex), 2)
    with pytest.raises(TypeError):
        clreduce.move_median(np.arange(3).astype("M8[s]"), 2)
    assert clreduce.move_median(np.ones((0, 3)), 2).shape == (0, 3)
