"""Choosing columns after `groupby`, `resample` or `rolling`."""

from __future__ import annotations

import copy
from typing import Any

from clreduce._accessors.guard import guarded


class Selection:
    _obj: Any  # what is reduced
    _frame: Any  # to choose from, or None for a series

    def _chosen(self, key: Any) -> Any:
        return self._frame[key]

    @guarded
    def __getitem__(self, key: Any) -> Any:
        if self._frame is None:
            raise KeyError(f"a Series has no column {key!r}")
        narrowed = copy.copy(self)
        narrowed._obj = self._chosen(key)
        return narrowed

    @guarded
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._frame is None or name not in self._frame.columns:
            raise AttributeError(f".exact has no method or column {name!r} here")
        return self[name]
