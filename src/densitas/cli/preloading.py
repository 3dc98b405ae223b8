"""Work that every command needs, done while it would only wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread


@contextmanager
def loading_numba() -> Iterator[None]:
    """Set Numba up while the block runs, which should leave the GIL free and not import Numba."""
    thread = Thread(target=_load)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _load() -> None:
    import numba.np.arrayobj  # noqa: F401  Loading any cached function needs it.
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    rtsys.initialize(cpu_target.target_context)
