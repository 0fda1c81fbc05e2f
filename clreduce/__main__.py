"""List the OpenCL devices and check a sum on each. With none, say why and what to install."""

from __future__ import annotations

import argparse

import numpy as np

import clreduce
from clreduce import _core
from clreduce._devices import Device, memory_text


def _fault(device: Device | str, vector: bool | None) -> str | None:
    # The ones vanish beside the large terms in any sum that rounds along the way.
    terms = np.tile(np.array([2.0**100, 1, -(2.0**100)], np.float32), 8192)
    try:
        total = clreduce.sum(terms, vector=vector, device=device)
    except (clreduce.Error, MemoryError) as error:
        return str(error)
    return None if total == 8192 else f"a sum that is 8192 came out as {total}"


def _check(label: str, device: Device | str, vector: bool | None = None) -> bool:
    # The label comes first, in case the driver ends the process.
    print(f"   {label}: ", end="", flush=True)
    fault = _fault(device, vector)
    print("ok" if fault is None else f"FAILED: {fault}")
    return fault is None


def main() -> int:
    """Return 0 if there is a device and every check passes."""
    argparse.ArgumentParser(prog="python -m clreduce", description=__doc__).parse_args()
    print(f"clreduce {clreduce.__version__}, NumPy {np.__version__}\n\nhost engine")
    passed = _check("sum", "host")
    devices = clreduce.devices()
    for device in devices:
        print(f"\n{device.index}: {device.name}")
        print(f"   {device.kind}, {device.compute_units} compute units, {memory_text(device)}")
        print(f"   {device.platform}, driver {device.driver}")
        passed &= _check("sum with vector=True", device, True)
        passed &= _check("sum with vector=False", device, False)
    if diagnosis := _core.diagnosis():
        print(f"\n{diagnosis}")
    if not devices:
        print(
            "Until then, calls without vector= or device= run on the host, with the same results."
        )
    return 0 if devices and passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
