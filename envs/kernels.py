"""How every model is compiled."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math liberty but those that assume away NaN and infinity, which carry meaning here.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile `function` with numba: cached on disk, and free of the GIL for threads."""
    return _compile(function)


def hot_kernel(function: Function) -> Function:
    """Like `kernel`, for code that runs every step: fast math, and no reference counting.

    It cannot allocate or return an array. In return, passing it a tuple of arrays costs nothing.
    """
    return _compile(function, fastmath=_FAST_MATH, _nrt=False)


def _compile(function: Function, **options: Any) -> Function:
    options = {"_nrt": True, "fastmath": False} | options  # or numba inherits the caller's
    compiled: Any = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT hands the function back
        # numba watches only the function's own file, and would keep a stale copy of its callees.
        compiled._cache._cache_file._source_stamp = _source_stamp(function.__module__)
    return compiled


@cache
def _source_stamp(module_name: str) -> frozenset[tuple[str, int]]:
    """When a module, and each of ours that it imports from, was last changed."""
    module = sys.modules[module_name]
    stamp = {(module_name, Path(str(module.__file__)).stat().st_mtime_ns)}
    for value in list(vars(module).values()):
        origin = getattr(value, "__module__", None)
        if isinstance(origin, str) and origin.startswith("scoutgym.") and origin != module_name:
            stamp |= _source_stamp(origin)
    return frozenset(stamp)
