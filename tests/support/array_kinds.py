"""The containers that a call takes: how an array goes into each, and how a result comes out."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import cuda_arrays
import numpy as np
import pytest

import clreduce

_TIMES = ("m8[ns]", "M8[s]")


@dataclass(frozen=True)
class Kind:
    name: str
    put: Callable  # An ndarray goes in, or a masked array if `has_gaps`.
    fetch: Callable = lambda result: result
    has_gaps: bool = False
    dtypes: tuple = ("f4", "f8", "i8", "c8", *_TIMES)


def _pandas(a):
    pd = pytest.importorskip("pandas")
    return pd.Series(a) if a.ndim == 1 else pd.DataFrame(a)


def _arrow(a):
    pa = pytest.importorskip("pyarrow")
    if a.ndim == 2:
        return pa.table({str(at): _arrow(column) for at, column in enumerate(a.T)})
    pieces = np.array_split(np.ma.asarray(a), 3)
    return pa.chunked_array([pa.array(p.data, mask=np.ma.getmaskarray(p)) for p in pieces])


def _dask(a):
    da = pytest.importorskip("dask.array")
    return da.from_array(a, [length // 2 + 1 for length in a.shape], asarray=False)


def _computed(lazy):
    result = lazy.compute(scheduler="synchronous")
    assert (lazy.shape, lazy.dtype) == (result.shape, result.dtype)
    return result


def _downloaded(result):
    """An Accumulator's results are on the host."""
    return result.numpy()[()] if isinstance(result, cuda_arrays.Array) else result


# On a device, each dtype would cost a build of every kernel.
_FLOATS = ("f4", "f8")
_REAL = (*_FLOATS, "i8")

CUDA = Kind("cuda", cuda_arrays.asarray, _downloaded, dtypes=_FLOATS)
KINDS = [
    Kind("ndarray", np.array),
    Kind("masked", np.ma.array, has_gaps=True),
    Kind("pandas", _pandas),
    Kind("arrow", _arrow, has_gaps=True, dtypes=_REAL),
    Kind("dask", _dask, _computed),
    Kind("masked_dask", _dask, _computed, has_gaps=True, dtypes=("f4",)),
    *(
        Kind(f"{d.kind}{d.index}", lambda a, d=d: clreduce.to_device(a, d), dtypes=_FLOATS)
        for d in clreduce.devices()
    ),
    *([CUDA] if cuda_arrays.has_gpu() else []),
]


@contextlib.contextmanager
def hdf5():
    """The kind of datasets in a file, which are read in blocks of a few elements."""
    h5py = pytest.importorskip("h5py")
    with (
        tempfile.TemporaryFile() as raw,
        h5py.File(raw, "w") as file,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("clreduce._containers.stored.SMALL_ITEMS", 0)
        patch.setattr("clreduce._chunks.walk.BLOCK_BYTES", 64)

        def put(a):
            chunks = tuple(length // 2 + 1 for length in a.shape)
            a = a.astype(h5py.opaque_dtype(a.dtype)) if a.dtype.kind in "mM" else a
            return file.create_dataset(None, data=a, chunks=chunks)

        yield Kind("hdf5", put)
