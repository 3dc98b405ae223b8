"""The pieces of every task graph: one copy of a value, calls, and a merge in a fixed order."""

import hashlib
import pickle
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import cloudpickle
import dask
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from densitas._compute.pool import threads

Lazy: TypeAlias = Any  # a dask.delayed value
Merge: TypeAlias = Callable[[Any, Any], Any]

_FAN_IN = 4


def share(value: Any) -> Lazy:
    """`value` as it is now, as one task, which each worker fetches once.

    It travels inside the graph. Scattered data would be lost with the worker that held it.
    """
    frozen = cloudpickle.dumps(value)
    key = f"densitas-shared-{hashlib.sha256(frozen).hexdigest()[:32]}"
    return dask.delayed(pickle.loads)(frozen, dask_key_name=key)


def calls(function: Callable[..., Any], arguments: Iterable[Iterable[Any]]) -> list[Lazy]:
    """A task for each list of arguments, lazy or plain.

    They make one layer of the graph. With a layer each, as from `dask.delayed`, Dask's optimiser
    takes more than linear time.
    """
    name = f"densitas-{function.__name__.strip('_')}-{uuid.uuid4().hex}"
    layer: dict[Any, Any] = {}
    sources: dict[int, Lazy] = {}
    for number, values in enumerate(map(list, arguments)):
        sources.update((id(value.dask), value) for value in values if isinstance(value, Delayed))
        inputs = (TaskRef(value.key) if isinstance(value, Delayed) else value for value in values)
        layer[name, number] = Task((name, number), function, *inputs)
    graph = HighLevelGraph.from_collections(name, layer, list(sources.values()))
    return [Delayed(key, graph, layer=name) for key in layer]


def run(task: Callable[..., Any], *arguments: Any) -> Any:
    """Call a shared function. It takes one thread, because Dask runs a task on each core."""
    with threads(1):
        return task(*arguments)


def as_list(*values: Any) -> list[Any]:
    return list(values)


def compute(results: Sequence[Lazy]) -> list[Any]:
    return calls(as_list, [results])[0].compute()


def fold(results: Sequence[Lazy], merge: Merge) -> Lazy:
    """Merge neighbours in a tree, passing over None. The order never depends on the workers."""
    while len(results) > 1:
        starts = range(0, len(results), _FAN_IN)
        results = calls(_merge, ((merge, *results[n : n + _FAN_IN]) for n in starts))
    return results[0]


def _merge(merge: Merge, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return reduce(merge, present) if present else None
