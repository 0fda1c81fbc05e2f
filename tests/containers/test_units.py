"""Results are bare numbers, with a warning, and different units never meet."""

import pickle

import numpy as np
import pytest
from oracle import assert_same

import clreduce

try:
    import astropy.units as u
    import dask.array as da
    import pint
    import xarray as xr
    from astropy.table import Column
except ModuleNotFoundError as lack:
    pytest.skip(f"needs {lack.name}", allow_module_level=True)

REGISTRY = pint.UnitRegistry()


@pytest.fixture(params=[u.Quantity, REGISTRY.Quantity], ids=["astropy", "pint"])
def quantity(request):
    return lambda values, unit: request.param(np.array(values, float), unit)


def test_the_unit_is_dropped_with_a_warning(quantity):
    a = quantity([1, 2], "km")
    for use, expected in [
        (clreduce.sum, 3),
        (lambda a: clreduce.sum([a, a]), 6),
        (lambda a: clreduce.sum(xr.Variable("x", a)), 3),
        (lambda a: clreduce.dot([1, 1], a), 3),
        (lambda a: clreduce.describe(a).max, 2),
        (lambda a: clreduce.to_device(a).numpy()[0], 1),
    ]:
        with pytest.warns(UserWarning, match=r"(km|kilometer), is dropped.*to avoid") as caught:
            assert_same(use(a), np.float64(expected))
        assert [warning.filename for warning in caught] == [__file__]


def test_a_table_column_has_a_unit_too():
    with pytest.warns(UserWarning, match="km, is dropped"):
        assert clreduce.sum(Column([1, 2], unit="km")) == 3


@pytest.mark.filterwarnings("error")
def test_nothing_is_dropped_without_a_dimension(quantity):
    assert clreduce.sum(quantity([1, 2], "")) == 3


@pytest.mark.filterwarnings("ignore:the unit of")
def test_initial_and_items_must_agree(quantity):
    a = quantity([1, 2], "km")
    assert clreduce.sum(a, initial=quantity(4, "km")) == clreduce.sum(a, initial=4) == 7
    with pytest.raises(ValueError, match=r"a and initial .* (km and m|kilometer and meter)"):
        clreduce.max(a, initial=quantity(4, "m"))
    with pytest.raises(ValueError, match=r"items of a .* (km and m|kilometer and meter)"):
        clreduce.sum([a, quantity([1, 2], "m")])


@pytest.mark.filterwarnings("ignore:the unit of")
@pytest.mark.parametrize(
    ("use", "unit", "expected"),
    [
        (clreduce.mean, u.km, 2),
        (clreduce.var, u.km**2, 1),
        (lambda a, out: clreduce.vecdot(a, [1, 1] * u.s, out), u.km * u.s, 4),
    ],
)
def test_out_must_have_the_results_unit(use, unit, expected):
    a, wrong = [1, 3] * u.km, 9 * u.m
    assert use(a, out=0 * unit) == expected * unit
    with pytest.raises(ValueError, match=r"different units, km.* and m;"):
        use(a, out=wrong)
    assert wrong == 9 * u.m


@pytest.mark.filterwarnings("ignore:the unit of")
@pytest.mark.parametrize("axis", [None, ()])
def test_an_accumulator_keeps_to_one_unit(quantity, axis):
    far, near, merged = (clreduce.Accumulator(axis=axis) for _ in range(3))
    far.add([2.0])
    far.add(quantity([1], "km"))
    near.add(quantity([1000], "m"))
    merged.merge(pickle.loads(pickle.dumps(far)))
    for mix in (lambda: merged.add(quantity([1000], "m")), lambda: merged.merge(near)):
        with pytest.raises(ValueError, match=r"'(km|kilometer)' .* '(m|meter)'"):
            mix()
    assert merged.sum() == 3


@pytest.mark.filterwarnings("ignore:the unit of")
def test_dask_blocks_keep_to_one_unit(quantity):
    def blocks(*names):
        def block(_, block_id):
            return quantity([1], names[block_id[0]])

        return da.zeros(2, chunks=1).map_blocks(block, meta=np.zeros(0))

    assert clreduce.sum(blocks("km", "km")).compute() == 2
    with pytest.raises(ValueError, match=r"blocks .* (km and m|kilometer and meter)"):
        clreduce.argmax(blocks("km", "m")).compute()


def test_the_unit_of_initial_is_not_dropped_without_a_word():
    astropy_units = pytest.importorskip("astropy.units")
    with pytest.warns(UserWarning, match="unit of initial"):
        assert clreduce.sum(np.ones(3), initial=5 * astropy_units.m) == 8
