"""Importing this module gives pandas' `Series` and `DataFrame` the accessor ``.exact``.

Examples
--------
>>> import pandas as pd, clreduce.pandas
>>> pd.Series([1e16, 1, None, -1e16]).exact.sum()
np.float64(1.0)
"""

from pandas.api import extensions as _extensions

from clreduce._accessors.pandas.accessor import Exact as _Exact

_extensions.register_series_accessor("exact")(_Exact)
_extensions.register_dataframe_accessor("exact")(_Exact)
