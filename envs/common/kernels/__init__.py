"""How every model is compiled. No other package touches numba's internals.

With NUMBA_DISABLE_JIT=1 each kernel is plain Python, for a debugger.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from .linking import InnerCompiler
from .memory import COMPILING, LINE, atomic_add, copy_line, flat, prefetch, scratch
from .tables import address_in, new_table

__all__ = [
    "LINE",
    "address_in",
    "atomic_add",
    "by_kind",
    "copy_line",
    "flat",
    "hot_kernel",
    "inline_kernel",
    "kernel",
    "merged_kernel",
    "new_table",
    "prefetch",
    "scratch",
    "specialised",
]

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math liberty but those that assume away NaN and infinity, which carry meaning here.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_HOT: Any = _OPTIONS | {"_nrt": False, "fastmath": _FAST_MATH}
_INNER = {"pipeline_class": InnerCompiler}
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` with numba: cached on disk, and free of the GIL for threads."""
    return _entry(function, _OPTIONS | {"_nrt": True, "fastmath": False})


def hot_kernel(function: Function, *, merged: bool = False) -> Function:
    """Like `kernel`, for code that runs every step: fast math, and no reference counting.

    It cannot allocate or return an array. In return, passing it a tuple of arrays costs nothing.
    One that is `merged` into its callers saves them copying a large record at each call.
    """
    options: Any = _HOT | {"forceinline": merged}
    entry = _entry(function, options)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return entry(*arguments, **keywords)

    vars(call)["entry"] = entry
    # Other kernels get a copy without the glue for Python, which takes longest to compile.
    overload(call, jit_options=options | _INNER, strict=False)(
        lambda *arguments, **keywords: function
    )
    return cast(Function, call)


def inline_kernel(function: Function) -> Function:
    """A function that becomes part of each kernel that calls it, and so can return `scratch`."""
    return cast(Function, numba.njit(inline="always")(function))


def by_kind(functions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """In a `hot_kernel`, whichever of `functions` is for its first argument's class of named tuple.

    That one becomes part of the kernel, so the choice costs nothing and no other is compiled.
    """

    def call(*arguments: Any) -> Any:
        return functions[type(arguments[0])](*arguments)

    choose = overload(call, jit_options=_HOT | _INNER, strict=False, inline="always")
    choose(lambda *arguments: functions[arguments[0].instance_class])
    return call


def specialised(function: Function, *examples: Any) -> Function:
    """A kernel that skips working out its arguments' types, which costs microseconds a call.

    It must only ever be given arguments of the same types as `examples`.
    """
    entry: Any = getattr(function, "entry", function)
    return entry.compile(tuple(map(numba.typeof, examples))) if COMPILING else function


def merged_kernel(function: Function) -> Function:
    """A `hot_kernel` that is `merged`."""
    return hot_kernel(function, merged=True)


def _entry(function: Function, options: dict[str, Any]) -> Function:
    compiled: Any = numba.njit(cache=True, **options)(function)
    # numba watches only the function's own file, and would keep stale callees and constants.
    # It checks the version first, before it unpickles classes that may have gone since.
    index: Any = getattr(getattr(compiled, "_cache", None), "_cache_file", None)
    if not hasattr(index, "_version"):  # with another numba, be slow to start rather than stale
        return cast(Function, numba.njit(**options)(function))
    index._version = numba.__version__, _stamp(function.__module__)
    return compiled


def _stamp(name: str) -> list[bytes]:
    """Digests of a module, and of each of ours that it imports, however indirectly."""
    names = [name]
    for each in names:
        names += [other for other in _read(each)[1] if other not in names]
    return sorted(_read(each)[0] for each in names)


@cache
def _read(name: str) -> tuple[bytes, set[str]]:
    module, others = sys.modules[name], set()
    source = Path(str(module.__file__)).read_text(encoding="utf-8")
    for origin, names in _IMPORT.findall(source):
        prefix = resolve_name(origin, module.__package__) + "." if origin else ""
        for imported in re.findall(r"[\w.]+", re.sub(r" as \w+", "", names)):
            # `from a import b` takes a module, or else a name in one.
            others.add(prefix + imported if prefix + imported in sys.modules else prefix[:-1])
    ours = {other for other in others if other.startswith("scoutgym.")}
    return hashlib.sha256(source.encode()).digest(), ours
