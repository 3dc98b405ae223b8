"""Lazy compilation with a disk cache that notices changes in imported helpers."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler import Flags
from numba.core.runtime import rtsys
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import infer_global, make_overload_template

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (densitas[\w.]*) import", re.MULTILINE)
# No reassociation: compensated sums and range reductions depend on the written order.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
_HELPER_OPTIONS = _OPTIONS | {"forceinline": True, "_nrt": False}
_HELPER_OPTIONS |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile `function` on its first call, release the GIL in it, and cache it on disk.

    To specialise a function, define it in a `functools.cache` factory and close over integers
    only: Numba's cache misses in every process on a captured or passed compiled function.
    """
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    # Numba keys its cache on the name and the defining file, so the name carries the rest.
    stamp = _source_digest(Path(function.__code__.co_filename))
    function.__qualname__ += "".join(f"_{int(value)}" for value in (*constants, stamp))
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # Raised where no directory is writable; each process then compiles afresh.
    with suppress(RuntimeError):
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Let compiled code call `function`, and inline it there. Python still calls the original.

    It counts no references, so it is free to pass arrays, and it may not allocate or return one.
    """
    overload = make_overload_template(
        function, lambda *_, **__: function, _HELPER_OPTIONS, strict=False, inline="never"
    )
    infer_global(function, numba.types.Function(type(overload.__name__, (_Once, overload), {})))
    return function


class _Once:
    """Numba would compile a helper again for each set of options that its callers have."""

    def _get_impl(self, *arguments: Any) -> Any:
        with ConfigStack().enter(Flags()):
            return super()._get_impl(*arguments)  # type: ignore[misc]


class _QuickCache(FunctionCache):
    """Numba's disk cache, which here loads machine code without setting up the compiler first.

    That set-up imports all that Numba can compile, and scipy.linalg, and takes longer than
    importing Numba. Loading needs only the runtime; after a miss the compiler sets itself up.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _source_digest(path: Path) -> int:
    """A checksum of the file and of every module of this package that it imports, at any depth."""
    seen, waiting, digest = {path}, [path], 0
    while waiting:
        checksum, imports = _read_module(waiting.pop())
        digest ^= checksum
        waiting.extend(imports - seen)
        seen |= imports
    return digest


@cache
def _read_module(path: Path) -> tuple[int, frozenset[Path]]:
    source = path.read_bytes() if path.is_file() else b""
    names = (name.decode().replace(".", "/") for name in _IMPORT.findall(source))
    return zlib.crc32(source), frozenset(_SOURCE_ROOT / f"{name}.py" for name in names)
