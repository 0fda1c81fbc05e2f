"""Pickles name `Description` by this module, so it stays here."""

from typing import Any, NamedTuple


class Description(NamedTuple):
    """What `clreduce.describe` returns."""

    count: Any  # type: ignore[assignment, unused-ignore]  # It hides tuple's method.
    sum: Any
    mean: Any
    var: Any
    std: Any
    min: Any
    max: Any
