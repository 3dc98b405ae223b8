"""One thread pool for the whole library. It survives `fork` and may be used from any thread."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from numbers import Integral
from operator import iadd
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 256
_limit: ContextVar[int | None] = ContextVar("densitas_threads", default=None)


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Use `count` threads for the calls made inside the `with` block. Answers do not change.

    The default is every core that the process may run on, or `OMP_NUM_THREADS` if that is lower.

    Examples
    --------
    >>> import densitas as ds
    >>> with ds.threads(1):
    ...     density = ds.kde([0.0, 1.0, 3.0], bandwidth=1.0)
    """
    if not isinstance(count, Integral) or not 1 <= count <= _MOST_THREADS:
        raise ValueError(f"threads takes a whole number from 1 to {_MOST_THREADS}, not {count!r}.")
    token = _limit.set(int(count))
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """How many threads a call made now would use."""
    limit = _limit.get()
    if limit is not None:
        return limit
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    ceiling = int(requested) if requested.isdecimal() else 0
    return min(cores or 1, ceiling or _MOST_THREADS)


def parallel_map(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[task(item) for item in items]`, shared between this thread and the pool.

    Ctrl-C is answered between tasks, so keep each well under a second.
    """
    helpers = min(len(items), thread_count()) - 1 if len(items) > 1 else 0
    if helpers == 0:
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        token = _limit.set(1)  # A task that maps in turn stays on its own thread.
        try:
            while (position := _take(waiting)) is not None:
                results[position] = task(items[position])
        finally:
            waiting.clear()  # After an error, the other threads stop at their next task.
            _limit.reset(token)

    futures = [_executor().submit(work) for _ in range(helpers)]
    try:
        work()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return results


def map_ranges(task: Callable[[int, int], Result], length: int, step: int) -> list[Result]:
    """Call `task(start, stop)` on consecutive ranges of `step` items, in parallel.

    Choose `step` from the data alone, never from the thread count: sums then round the same way
    on any number of threads.
    """
    if length <= step:
        return [task(0, length)]
    return parallel_map(
        lambda start: task(start, min(start + step, length)), range(0, length, step)
    )


def sum_ranges(task: Callable[[int, int], Result], length: int, step: int) -> Result:
    """The arrays of `map_ranges`, added in order into the first."""
    return reduce(iadd, map_ranges(task, length, step))


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


@cache
def _executor() -> ThreadPoolExecutor:
    # Threads start only when none is idle, so the ceiling costs nothing.
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="densitas")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)
