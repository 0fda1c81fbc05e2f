"""Importing this module gives xarray's `DataArray` and `Dataset` the accessor ``.exact``.

Examples
--------
>>> import xarray as xr, clreduce.xarray
>>> xr.DataArray([1e16, 1, np.nan, -1e16], dims="time").exact.sum("time").item()
1.0
"""

import xarray as _xarray

from clreduce._accessors.xarray.accessor import Exact as _Exact

_xarray.register_dataarray_accessor("exact")(_Exact)
_xarray.register_dataset_accessor("exact")(_Exact)
