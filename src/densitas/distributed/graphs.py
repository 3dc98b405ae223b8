"""The pieces of every task graph: one copy of a value, a call, and a merge in a fixed order."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import cloudpickle
import dask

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


def call(task: Lazy, *arguments: Any) -> Lazy:
    """A shared function's result. It takes one thread, because Dask runs a task on each core."""
    return dask.delayed(densitas_task)(task, *arguments)


def densitas_task(task: Callable[..., Any], *arguments: Any) -> Any:
    with threads(1):
        return task(*arguments)


def fold(results: Sequence[Lazy], merge: Merge) -> Lazy:
    """Merge neighbours in a tree, passing over None. The order never depends on the workers."""
    while len(results) > 1:
        starts = range(0, len(results), _FAN_IN)
        results = [dask.delayed(densitas_merge)(merge, *results[n : n + _FAN_IN]) for n in starts]
    return results[0]


def densitas_merge(merge: Merge, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return reduce(merge, present) if present else None
