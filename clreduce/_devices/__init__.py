"""Where arrays lie and calls run. This module has the OpenCL devices, and the ways to name one.

Pickles of a list of devices name `Devices` by this path, so it stays here.
"""

from __future__ import annotations

import dataclasses
import operator
from typing import Any, Literal

import numpy as np

from clreduce import _core
from clreduce._devices import html


@dataclasses.dataclass(frozen=True, repr=False)
class Device:
    """An OpenCL device, as `devices` lists it. Pass one as ``device=`` to run a call there.

    Attributes
    ----------
    index : int
        Its place in `devices`; -1 if it is only known from a PyOpenCL or CUDA array.
    name, platform : str
    kind : {"gpu", "cpu", "other"}
    driver : str
        The driver's version.
    memory_bytes : int
    max_allocation_bytes : int
        The size of the largest `DeviceArray`. Host arrays may be larger.
    compute_units : int
    fp64 : bool
        Whether it has double precision. Results are the same without, but some come slower.
    shares_memory : bool
        Whether it reads host arrays in place.
    """

    __module__ = "clreduce"

    index: int
    name: str
    platform: str
    kind: Literal["gpu", "cpu", "other"]
    driver: str = dataclasses.field(default="", compare=False)
    memory_bytes: int = dataclasses.field(default=0, compare=False)
    max_allocation_bytes: int = dataclasses.field(default=0, compare=False)
    compute_units: int = dataclasses.field(default=0, compare=False)
    fp64: bool = dataclasses.field(default=False, compare=False)
    shares_memory: bool = dataclasses.field(default=False, compare=False)

    def __repr__(self) -> str:
        return (
            f"Device(index={self.index}, name={self.name!r}, platform={self.platform!r}, "
            f"kind={self.kind!r})"
        )

    def _repr_html_(self) -> str:
        return Devices([self])._repr_html_()


class Devices(list[Device]):
    """A list that Jupyter shows as a table."""

    def _repr_html_(self) -> str:
        headers = ("index", "name", "kind", "platform", "driver", "memory", "compute units")
        rows = (
            (d.index, d.name, d.kind, d.platform, d.driver, memory_text(d), d.compute_units)
            for d in self
        )
        return html.table(headers, rows)


_FIELDS = tuple(field.name for field in dataclasses.fields(Device))
_listed: tuple[Device, ...] = ()


def devices() -> list[Device]:
    """List the OpenCL devices of this machine. The first call starts their drivers.

    The list is empty without a working driver; ``python -m clreduce`` then says why.

    Examples
    --------
    >>> for device in clreduce.devices():
    ...     assert clreduce.sum(np.ones(100), device=device) == 100
    """
    return Devices(_all())


def _all() -> tuple[Device, ...]:
    global _listed
    if not _listed:
        _listed = tuple(map(from_fields, _core.devices()))
    return _listed


def from_fields(fields: dict[str, Any]) -> Device:
    return Device(*(fields[name] for name in _FIELDS))


def device_at(where: int | dict[str, Any]) -> Device:
    """By its index or, if `devices` does not list it, by its fields."""
    return _all()[where] if isinstance(where, int) else from_fields(where)


def memory_text(device: Device) -> str:
    return f"{device.memory_bytes / 2**30:.1f} GiB"


def device_text(device: Any) -> str | None:
    """Check a ``device=`` argument, and turn it into the text that the core takes."""
    if device is None:
        return None
    if isinstance(device, str):
        if not device.isprintable():
            raise ValueError(f"device={device!r} is not the name of a device")
        return "host" if device.lower() == "host" else device
    if isinstance(device, Device):
        if device.platform == "CUDA":
            raise ValueError("device= names OpenCL devices; a CUDA array is reduced in place")
        return str(_index_here(device))
    if isinstance(device, bool) or not isinstance(device, int | np.integer):
        raise TypeError(
            "device must be a clreduce.Device, its index, 'gpu', 'cpu', 'host' or a part of a "
            f"device's name, not {type(device).__name__}"
        )
    if device < 0:
        raise ValueError(f"device={device} is negative; the indices of devices() start at 0")
    return str(operator.index(device))


def _index_here(device: Device) -> int:
    """A Device that another process pickled may have another index here, or none."""
    listed = _all()
    if device in listed:
        return device.index
    for other in listed:
        if (other.name, other.platform) == (device.name, device.platform):
            return other.index
    if not listed:
        raise _core.NoDeviceError(_core.diagnosis())
    raise ValueError(f"device={device!r} is not among this process's devices: {list(listed)}")
