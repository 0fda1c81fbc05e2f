"""Warnings that point at the user's own line."""

from __future__ import annotations

import sys
import warnings


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warn, and point at the innermost caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] == "clreduce":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
