"""NumPy's reductions on CPUs and GPUs, correctly rounded.

A floating-point result is the exact mathematical value, rounded once. So it has the same bits on
every device, whatever the order and layout of the elements.
"""

from clreduce import _threadpoolctl
from clreduce._core import Error, NoDeviceError
from clreduce._describe import describe
from clreduce._device_array import DeviceArray, empty, to_device
from clreduce._devices import Device, devices
from clreduce._extremes import argmax, argmin, max, min, nanargmax, nanargmin, nanmax, nanmin
from clreduce._grouped.groups import Groups
from clreduce._observe import profile
from clreduce._partial.accumulator import Accumulator
from clreduce._products import dot, vdot, vecdot, vector_norm
from clreduce._progress import progress
from clreduce._scans.moving import move_max, move_mean, move_min, move_std, move_sum, move_var
from clreduce._scans.running import cumsum, cumulative_sum, nancumsum
from clreduce._statistics import average, bincount, correlation, covariance
from clreduce._sums import mean, nanmean, nansum, sum
from clreduce._truth import all, any, count_nonzero
from clreduce._variance import nanstd, nanvar, std, var
from clreduce._version import __version__

_threadpoolctl.register_when_imported()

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
    "max",
    "mean",
    "min",
    "move_max",
    "move_mean",
    "move_min",
    "move_std",
    "move_sum",
    "move_var",
    "nanargmax",
    "nanargmin",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanstd",
    "nansum",
    "nanvar",
    "profile",
    "progress",
    "std",
    "sum",
    "to_device",
    "var",
    "vdot",
    "vecdot",
    "vector_norm",
]
