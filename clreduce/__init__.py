"""NumPy's reductions on CPUs and GPUs, correctly rounded.

A floating-point result is the exact mathematical value, rounded once. So it has the same bits on
every device, whatever the order and layout of the elements.
"""

from clreduce._call.groups import Groups
from clreduce._core import Error, NoDeviceError
from clreduce._devices import Device, devices
from clreduce._devices.observe import profile
from clreduce._devices.threadpoolctl import register_when_imported as _register_when_imported
from clreduce._functions.accumulator import Accumulator
from clreduce._functions.describe import describe
from clreduce._functions.device_array import DeviceArray, empty, to_device
from clreduce._functions.extremes import (
    argmax,
    argmin,
    max,
    min,
    nanargmax,
    nanargmin,
    nanmax,
    nanmin,
)
from clreduce._functions.histogram import histogram
from clreduce._functions.moving import (
    move_max,
    move_mean,
    move_median,
    move_min,
    move_quantile,
    move_std,
    move_sum,
    move_var,
)
from clreduce._functions.moving_moments import (
    move_corr,
    move_cov,
    move_kurtosis,
    move_sem,
    move_skew,
)
from clreduce._functions.pairs import correlation, covariance
from clreduce._functions.products import dot, vdot, vecdot, vector_norm
from clreduce._functions.progress import progress
from clreduce._functions.quantiles import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from clreduce._functions.running import cumsum, cumulative_sum, nancumsum
from clreduce._functions.shape import kurtosis, skew
from clreduce._functions.sums import mean, nanmean, nansum, sum
from clreduce._functions.truth import all, any, count_nonzero
from clreduce._functions.variance import nanstd, nanvar, sem, std, var
from clreduce._functions.weighted import average, bincount
from clreduce._version import __version__

_register_when_imported()

__all__ = [
    "Accumulator",
    "Device",
    "DeviceArray",
    "Error",
    "Groups",
    "NoDeviceError",
    "__version__",
    "all",
    "any",
    "argmax",
    "argmin",
    "average",
    "bincount",
    "correlation",
    "count_nonzero",
    "covariance",
    "cumsum",
    "cumulative_sum",
    "describe",
    "devices",
    "dot",
    "empty",
    "histogram",
    "kurtosis",
    "max",
    "mean",
    "median",
    "min",
    "move_corr",
    "move_cov",
    "move_kurtosis",
    "move_max",
    "move_mean",
    "move_median",
    "move_min",
    "move_quantile",
    "move_sem",
    "move_skew",
    "move_std",
    "move_sum",
    "move_var",
    "nanargmax",
    "nanargmin",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "percentile",
    "profile",
    "progress",
    "quantile",
    "sem",
    "skew",
    "std",
    "sum",
    "to_device",
    "var",
    "vdot",
    "vecdot",
    "vector_norm",
]
