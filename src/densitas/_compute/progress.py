"""`progress=`: long calls count the queries that their innermost loops have answered."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

from densitas._compute.pool import map_ranges

Result = TypeVar("Result")
# Called as progress(done, total), on the caller's thread. `total` grows if more work turns up.
Progress: TypeAlias = Callable[[int, int], object] | None

_UNWATCHED = nullcontext()


class _Meter:
    def __init__(self, progress: Callable[[int, int], object], expected: int) -> None:
        self.progress, self.expected, self.begun, self.done = progress, expected, 0, 0
        self.owner, self.lock = threading.get_ident(), threading.Lock()

    @property
    def total(self) -> int:
        return max(self.expected, self.begun, 1)

    def advance(self, count: int) -> None:
        with self.lock:
            self.done += count
        if threading.get_ident() == self.owner:
            self.progress(self.done, self.total)


_meter: ContextVar[_Meter | None] = ContextVar("densitas_progress", default=None)


def reporting(progress: Progress, expected: int = 0) -> AbstractContextManager[None]:
    """Tell `progress` of the queries answered in the block. The last report is of them all.

    The work is divided just as without it, so no answer changes.
    """
    if progress is None:
        return _UNWATCHED
    check_progress(progress)
    return _watching(_Meter(progress, expected))


def check_progress(progress: object) -> None:
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be a function of (done, total), not {progress!r}.")


@contextmanager
def _watching(meter: _Meter) -> Iterator[None]:
    token = _meter.set(meter)
    try:
        yield
    finally:
        _meter.reset(token)
    meter.progress(meter.total, meter.total)


def map_queries(task: Callable[[int, int], Result], length: int, step: int) -> list[Result]:
    """`map_ranges`, for a loop over queries that may take long."""
    if (meter := _meter.get()) is None:
        return map_ranges(task, length, step)

    def counted(start: int, stop: int) -> Result:
        result = task(start, stop)
        meter.advance(stop - start)
        return result

    meter.begun += length
    token = _meter.set(None)  # A task's own loops are part of it.
    try:
        return map_ranges(counted, length, step)
    finally:
        _meter.reset(token)
