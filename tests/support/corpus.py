"""Awkward arrays: every dtype, and every way that elements can lie in memory."""

import numpy as np
import oracle

INTEGERS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
FLOATS = ["f2", "f4", "f8"]
COMPLEX = ["c8", "c16"]
DTYPES = INTEGERS + FLOATS + COMPLEX

ROUNDED = ["sum", "mean", "var", "std"]
ORDERED = ["min", "max", "argmin", "argmax"]
NAN_FORMS = ["nan" + name for name in ROUNDED + ORDERED]
FUNCTIONS = [*ROUNDED, *ORDERED, *NAN_FORMS, "any", "all", "count_nonzero"]
NORMS = {"norm1": 1, "norm2": 2, "norminf": np.inf}


def reductions_of(dtype):
    """The names, as the oracle has them, of the one-operand reductions that take `dtype`."""
    if np.dtype(dtype).kind != "c":
        return [*FUNCTIONS, *NORMS]
    return [name for name in FUNCTIONS if name.removeprefix("nan") not in ORDERED] + ["norm2"]


def run(engine, name, a, axis=None, **arguments):
    """Call the function that the oracle calls `name`. `engine` may be the clreduce module."""
    if name in NORMS:
        return engine.vector_norm(a, axis=axis, ord=NORMS[name], **arguments)
    return getattr(engine, name)(a, axis=axis, **arguments)


def check(engine, name, a, axis=None, **arguments):
    __tracebackhide__ = True
    expected = oracle.reduce(name, a, axis, **arguments)
    oracle.assert_same(run(engine, name, a, axis, **arguments), expected, f"{name}, axis {axis}")


def values(dtype, shape, seed=0, nans=0.0):
    """Random elements, with some zeros and repeats. Integers span their type."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.7)
    if dtype.kind in "iu":
        a = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    else:
        real, imag = np.ldexp(rng.standard_normal((2, *shape)), rng.integers(-9, 5, (2, *shape)))
        a = np.array(real + 1j * imag if dtype.kind == "c" else real, dtype)
        a[rng.random(shape) < nans] = complex(1, np.nan) if dtype.kind == "c" else np.nan
    a[rng.random(shape) < 0.05] = 0
    a[rng.random(shape) < 0.05] = 3
    return a


def _into(view, a):
    view[...] = a
    return view


def _stepped(a):
    return _into(np.ones([2 * n for n in a.shape], a.dtype)[(slice(1, None, 2),) * a.ndim], a)


def _inside(a):
    return _into(np.ones([n + 3 for n in a.shape], a.dtype)[(slice(1, -2),) * a.ndim], a)


def _permuted(a):
    return np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0)


def _packed_field(a):
    return _into(np.ones(a.shape, [("flag", "u1"), ("value", a.dtype)])["value"], a)


def _misaligned(a):
    return _into(np.empty(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape), a)


def _read_only(a):
    return np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape)


# Each gives the same elements at the same indices, from an array of at least one dimension.
LAYOUTS = {
    "c_order": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "permuted": _permuted,
    "inside": _inside,
    "stepped": _stepped,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "rows_reversed": lambda a: a[::-1].copy()[::-1],
    "big_endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "packed_field": _packed_field,
    "misaligned": _misaligned,
    "read_only": _read_only,
}
