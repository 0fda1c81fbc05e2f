"""What one run was asked to do, and on which devices."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import clreduce

MIB = 1 << 20
GIB = 1 << 30
LEAST_DRAWN_ITEMS = 1000


@dataclass(frozen=True)
class Place:
    """Where a suite runs. With `resident`, every side's data is on the device beforehand."""

    device: clreduce.Device
    resident: bool

    @property
    def cuda(self) -> bool:
        return self.resident and self.device.kind == "gpu"


@dataclass(frozen=True)
class Draws:
    seed: int
    numbers: Sequence[int]
    largest: int  # elements


@dataclass(frozen=True)
class Settings:
    place: Place
    patterns: tuple[str, ...]
    shrink: int
    peers: bool
    checks: bool
    draws: Draws

    def wants(self, cell: str) -> bool:
        return not self.patterns or any(fnmatchcase(cell, f"*{p}*") for p in self.patterns)

    def scaled(self, size: int) -> int:
        return max(size // self.shrink, 1)

    @property
    def quick(self) -> bool:
        return not self.checks

    @property
    def matrix_bytes(self) -> int:
        return self.scaled(GIB if self.place.resident else 256 * MIB)
