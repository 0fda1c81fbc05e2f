"""`.exact` beside xarray's own methods: the same labels, types, gaps and errors."""

import warnings

import numpy as np
import pytest
import xarray as xr
import xarray_strategies as held
from hypothesis import given, settings
from hypothesis import strategies as st
from xarray.computation import nanops

import clreduce.xarray  # noqa: F401

dask = pytest.importorskip("dask")
pytest.importorskip("pyarrow")

EVERY_DTYPE = [*held.NUMBERS, *held.OTHERS, *held.EXTENSIONS]
THOROUGH = settings(max_examples=250)


@pytest.fixture(autouse=True)
def _xarray_alone():
    alone = xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False)
    with alone, dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(autouse=True)
def _min_count_for_durations(monkeypatch):
    """xarray ignores it if no dimension is left, as the manual says."""
    usual = nanops._maybe_null_out

    def null_out(result, axis, mask, min_count=1):
        if np.ndim(result) or np.asarray(result).dtype.kind != "m":
            return usual(result, axis, mask, min_count)
        return np.where(np.sum(~mask) < min_count, np.array("NaT", result.dtype), result)

    monkeypatch.setattr(nanops, "_maybe_null_out", null_out)


def arrays_in(obj):
    return dict(obj.data_vars) if isinstance(obj, xr.Dataset) else {None: obj}


def outcome(call, *arguments):
    try:
        return call(*arguments).compute()
    except Exception as error:
        return error


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("something was computed")


def assert_same_values(ours, theirs, narrowest):
    """xarray rounds means and variances more than once, in floats as narrow as `narrowest`."""
    if theirs.dtype.kind in "fc" and isinstance(theirs.dtype, np.dtype):
        slack = 8 * max(float(np.finfo(each).eps) for each in (theirs.dtype, narrowest))
        np.testing.assert_allclose(ours.values, theirs.values, rtol=slack, atol=slack)
    else:
        xr.testing.assert_equal(ours.variable, theirs.variable)


def describe(array):
    return array.dtype, array.dims, array.shape, array.name, array.attrs


def assert_conforms(ours, theirs, narrowest):
    assert type(ours) is type(theirs)
    assert list(arrays_in(ours)) == list(arrays_in(theirs))
    for our, their in zip(arrays_in(ours).values(), arrays_in(theirs).values(), strict=True):
        assert describe(our) == describe(their), f"{describe(our)} is not {describe(their)}"
        assert_same_values(our, their, narrowest)
    assert ours.attrs == theirs.attrs
    xr.testing.assert_identical(ours.coords.to_dataset(), theirs.coords.to_dataset())
    for name, coord in theirs.coords.items():
        assert ours[name].dtype == coord.dtype, f"{name} is {ours[name].dtype}, not {coord.dtype}"
    assert set(ours.xindexes) == set(theirs.xindexes)


def changed(result, obj, change):
    """With `change(array of the result, array of obj)` for each array."""
    if isinstance(result, xr.DataArray):
        return result.copy(data=change(result, obj).variable)
    return result.copy(data={name: change(result[name], obj[name]).variable for name in result})


def is_extension(array):
    return not isinstance(array.dtype, np.dtype)


def is_text(array):
    return array.dtype.kind in "OU"


def with_nan_for_gaps(array):
    has_gaps = array.dtype.kind in "iu" and array.isnull().any()
    return array.copy(data=array.to_numpy().astype(float)) if has_gaps else array


def check(obj, call, name, their_call=None, documented=None, narrowest="f8"):
    """`documented` gives xarray's result the differences that the manual lists."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = outcome(their_call or call, obj.compute())
        warnings.simplefilter("error", RuntimeWarning)
        ours = outcome(lazily(call, obj), obj.exact)
    if isinstance(ours, TypeError) and "astype(float)" in str(ours):
        # xarray has an answer only where it reads text as floats, or has nothing to read.
        assert isinstance(theirs, Exception) or any(map(is_text, arrays_in(obj).values()))
        assert name not in ("min", "max", "count")
    elif isinstance(theirs, Exception):
        if "absent" in str(theirs):
            assert type(ours) is type(theirs), (ours, theirs)
    elif isinstance(ours, Exception):
        raise ours
    else:
        assert_conforms(ours, documented(theirs, ours) if documented else theirs, narrowest)


def lazily(call, obj):
    """`call`, which may compute nothing, but for what xarray needs to choose variables."""
    variables = arrays_in(obj).values()
    if isinstance(obj, xr.Dataset) and any(each.dtype == object for each in variables):
        return call

    def without_computing(accessor):
        with dask.config.set(scheduler=refuse_to_compute):
            return call(accessor)

    return without_computing


def with_text_in_objects(theirs, obj, name):
    """A lone string stays as it is, and the dtype of a lazy sum cannot tell its length."""

    def change(result, source):
        if source.dtype != object or name not in ("sum", "mean"):
            return result
        if source.ndim:
            return result.astype(object) if source.chunks else result
        text = np.where(result.isnull(), np.nan, source.compute().data.astype(object))
        return result.copy(data=text)

    return changed(theirs, obj, change)


def with_rounded_times(theirs, ours, name):
    """xarray truncates the mean of dates or durations, so the nearest unit may be the next one."""

    def change(their, our):
        if name != "mean" or their.dtype.kind not in "mM" or describe(their) != describe(our):
            return their
        is_next = our.values.view("i8") == their.values.view("i8") + 1
        return their.copy(data=np.where(is_next, our.values, their.values))

    return changed(theirs, ours, change)


@THOROUGH
@given(st.data())
def test_plain(data):
    obj = data.draw(held.objects(EVERY_DTYPE))
    call = data.draw(held.plain_calls(obj))

    def documented(theirs, ours):
        return with_rounded_times(with_text_in_objects(theirs, obj, call.name), ours, call.name)

    check(obj, call.make, call.name, None, documented)


@THOROUGH
@given(st.data())
def test_grouped(data):
    obj = data.draw(held.objects(EVERY_DTYPE))
    call = data.draw(held.grouped_calls(obj))

    def change(result, source):
        """Only with several keys does xarray box bools that lie beside a missing group."""
        return result.astype(float) if (source.dtype, result.dtype) == (bool, object) else result

    def in_our_dtype_if_empty(result, our):
        """Its dtype for a result without elements may be unlike that for any other."""
        return (
            result if result.size or result.dtype.kind not in "bium" else result.astype(our.dtype)
        )

    def documented(theirs, ours):
        # xarray keeps the coordinates of the members if each group has one.
        theirs = theirs.drop_vars({"key", "shift", "basin"} & {*theirs.coords} - {*ours.coords})
        if isinstance(obj, xr.Dataset):  # It keeps extension arrays only if it has to stack them.
            theirs = theirs.drop_vars([name for name in theirs if is_extension(obj[name])])
        theirs = changed(changed(theirs, obj, change), ours, in_our_dtype_if_empty)
        return with_rounded_times(with_text_in_objects(theirs, obj, call.name), ours, call.name)

    check(obj, call.make, call.name, None, documented)


@THOROUGH
@given(st.data())
def test_rolling(data):
    obj = data.draw(held.objects(EVERY_DTYPE))
    call = data.draw(held.rolling_calls(obj))

    def change(result, source):
        if call.along[0] not in source.dims:
            return source
        return result.astype(float) if source.dtype.kind in "biu" else result

    def documented(theirs, _):
        theirs = changed(theirs, obj, change)
        return theirs.assign_coords(obj.coords) if call.name == "count" else theirs

    check(obj, call.make, call.name, None, documented, narrowest="f4")


@THOROUGH
@given(st.data())
def test_running(data):
    obj = data.draw(held.objects(EVERY_DTYPE))
    dim = data.draw(st.sampled_from([*obj.dims, "absent"]))
    options = data.draw(held.options_of("mean"))

    def documented(theirs, _):
        """Older versions of xarray lose a dataset's coordinates."""
        return theirs.assign_coords(obj.coords) if isinstance(obj, xr.Dataset) else theirs

    check(obj, lambda x: x.cumsum([dim], **options), "cumsum", None, documented)


@THOROUGH
@given(st.data())
def test_weighted(data):
    obj = data.draw(held.objects([*held.NUMBERS, *held.EXTENSIONS]))
    weights = data.draw(held.companions(obj, [*held.REALS, "Float64", "Int64"], may_lack=False))
    name = data.draw(st.sampled_from(["sum", "mean"]))
    dim = data.draw(held.dims_among(list({**obj.sizes, **weights.sizes})))
    options = data.draw(held.options_of("mean"))

    def our_call(x):
        return getattr(x.weighted(weights), name)(dim, **options)

    def by_xarray(x, weights):
        """It does not skip the gaps of nullable integers here, as it does elsewhere."""
        if isinstance(x, xr.Dataset):
            x = x.assign({key: with_nan_for_gaps(x[key]).variable for key in x})
        else:
            x = with_nan_for_gaps(x)
        return getattr(x.weighted(weights.compute()), name)(dim, **options)

    def unwrapped(result, in_floats):
        wide = {"b": "i8", "i": "i8", "u": "u8"}.get(result.dtype.kind, result.dtype)
        return in_floats.astype(wide)

    def documented(theirs, _):
        in_floats = by_xarray(obj.compute(), weights.copy(data=weights.to_numpy().astype(float)))
        return changed(theirs, in_floats, unwrapped)

    check(obj, our_call, name, lambda x: by_xarray(x, weights), documented)


@THOROUGH
@given(st.data())
def test_pairs(data):
    array = data.draw(held.arrays(held.REALS))
    other = data.draw(held.companions(array, held.REALS, may_lack=True))
    dim = data.draw(held.dims_among(list({**array.sizes, **other.sizes})))
    name, options = data.draw(st.sampled_from([("corr", {}), ("cov", {}), ("cov", {"ddof": 0})]))
    check(
        array,
        lambda x: getattr(x, name)(other, dim, **options),
        name,
        lambda x: getattr(xr, name)(x, other.compute(), dim, **options),
        narrowest="f2" if "f2" in (array.dtype, other.dtype) else "f4",
    )
