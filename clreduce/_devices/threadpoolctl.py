"""Lets threadpoolctl see and limit the host engine's threads.

It has to know of clreduce before `threadpool_limits` is entered. Importing it here would slow the
import of clreduce, so the controller is registered as soon as the program has imported both.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from clreduce import _core
from clreduce._version import __version__

_NAME = "threadpoolctl"


def register_when_imported() -> None:
    if module := sys.modules.get(_NAME):
        _register(module)
    else:
        sys.meta_path.insert(0, _ImportWatcher())


class _ImportWatcher:
    """Finds threadpoolctl as Python would, and registers once its module has run."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == _NAME else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_register(module: Any) -> None:
                execute(module)
                if module.__name__ == _NAME:  # One loader serves all modules of a zip file.
                    _register(module)

            loader.exec_module = execute_and_register
        return spec


class _NoLimit(int):
    """The number of threads while there is no limit.

    threadpoolctl ends a limit by setting the number that it saw before. That must not become a
    limit itself, or later changes of the environment and the affinity would be lost.
    """


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # before its version 3.2
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "clreduce"
        filename_prefixes = ("_core.",)
        check_symbols = ("clreduce_threadpool",)

        def get_version(self) -> str:
            return __version__

        def get_num_threads(self) -> int:
            try:
                count, is_limit = _core.thread_count()
            except ValueError:  # A bad CLREDUCE_NUM_THREADS is for clreduce's own calls to report.
                return _NoLimit(1)
            return count if is_limit else _NoLimit(count)

        def set_num_threads(self, count: int) -> None:
            _core.limit_threads(0 if isinstance(count, _NoLimit) else count)

    threadpoolctl.register(Controller)
