"""Computes the blocks of Dask arrays once more, so that they need not be kept until then.

Dask's own `bind` leaves some tasks, such as those of a slice, tied to the first computation.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import dask.core
from dask.utils import key_split

if TYPE_CHECKING:
    from collections.abc import Callable


class _Task:
    """One of another graph. Dask would look into a list or a tuple for keys."""

    def __init__(self, key: Any, task: Any, needs: list[Any]) -> None:
        self.key, self.task, self.needs = key, task, needs

    def run(self, _after: None, *values: Any) -> Any:
        known = dict(zip(self.needs, values, strict=True))
        return dask.core.get({self.key: self.task}, [self.key], known)[0]


class Sources:
    """The tasks behind some arrays. Data and futures are not among them, and stay as they are."""

    def __init__(self, arrays: list[Any], kept_name: str) -> None:
        """Nor are the tasks of this name, whose keys become `kept`."""
        graph = {key: task for each in arrays for key, task in each.__dask_graph__().items()}
        due = list(dask.core.flatten([each.__dask_keys__() for each in arrays]))
        needs: dict[Any, set[Any]] = {}
        stays = set()
        self.kept: list[Any] = []
        while due:
            if (key := due.pop()) in needs:
                continue
            if key_split(key) == kept_name:
                self.kept.append(key)
                stays.add(key)
                needs[key] = set()
            else:
                own = {
                    *dask.core.get_dependencies(graph, key),
                    *getattr(graph[key], "dependencies", ()),
                }
                has_futures = key in own or any(each not in graph for each in own)
                if has_futures or not (own or dask.core.istask(graph[key])):
                    stays.add(key)
                needs[key] = set() if has_futures else own
                due += needs[key]
        order = dask.core.toposort(needs, needs)
        self._tasks = [
            _Task(key, graph[key], list(needs[key])) for key in order if key not in stays
        ]

    def again(self, add: Callable[[str, Any, list[Any]], Any], after: Any) -> dict[Any, Any]:
        """For each key, that of a copy that waits for `after`. `add` is as `Graph.add`."""
        copies: dict[Any, Any] = {}
        for task in self._tasks:
            needs = [copies.get(key, key) for key in task.needs]
            copies[task.key] = add(key_split(task.key), task.run, [after, *needs])
        return copies
