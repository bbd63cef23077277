"""How every model is compiled. No other module touches numba's internals.

With NUMBA_DISABLE_JIT=1 each kernel is plain Python, for a debugger.
"""

import hashlib
import re
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic, overload
from numba.typed import List  # pyright: ignore[reportPrivateImportUsage]

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILING = not vars(config)["DISABLE_JIT"]
# Every fast-math liberty but those that assume away NaN and infinity, which carry meaning here.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_HOT: Any = _OPTIONS | {"_nrt": False, "fastmath": _FAST_MATH}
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
    overload(call, jit_options=options, strict=False)(lambda *arguments, **keywords: function)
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

    choose = overload(call, jit_options=_HOT, strict=False, inline="always")
    choose(lambda *arguments: functions[arguments[0].instance_class])
    return call


def specialised(function: Function, *examples: Any) -> Function:
    """A kernel that skips working out its arguments' types, which costs microseconds a call.

    It must only ever be given arguments of the same types as `examples`.
    """
    entry: Any = getattr(function, "entry", function)
    return entry.compile(tuple(map(numba.typeof, examples))) if _COMPILING else function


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


def _borrow(typing: Any, item: Any) -> Any:
    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for index, part in enumerate(getattr(kind, "types", ())):
            stripped = strip(context, builder, part, builder.extract_value(value, index))
            value = builder.insert_value(value, stripped, index)
        return value

    return item(item), lambda context, builder, _, values: strip(context, builder, item, values[0])


borrowed: Any = intrinsic(_borrow) if _COMPILING else lambda item: item
"""In a kernel, the same arrays without a claim on their memory, which the caller must keep alive.

Reading them from a `KernelList` then counts no references.
"""
KernelList: Any = List if _COMPILING else list
"""A list that costs nothing to hand to a kernel.

Make and change it in kernels: from Python, its methods would be compiled anew in every process.
"""


def _scratch(typing: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_data_type(kind.dtype)
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, element, size.literal_value)
        data.align = 64
        length, stride = (
            context.get_constant(types.intp, number)
            for number in (size.literal_value, context.get_abi_sizeof(element))
        )
        context.populate_array(
            array, data=data, shape=[length], strides=[stride], itemsize=stride, meminfo=None
        )
        return array._getvalue()

    return kind(size, dtype), allocate


scratch = cast(Callable[[int, Any], Any], intrinsic(_scratch) if _COMPILING else np.zeros)
"""In a kernel, an uninitialised array of a constant size on the stack, good until it returns.

All the envs of a thread then work in the same few cache lines.
"""


def _prefetch(typing: Any, address: Any) -> Any:
    def hint(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, number = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, to_second_level, as_data = number(0), number(2), number(1)
        where = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [where, to_read, to_second_level, as_data])

    return types.void(types.intp), hint


prefetch = cast(Callable[[Any], None], intrinsic(_prefetch) if _COMPILING else int)
"""In a kernel, start to bring the memory at an address into the cache. Any address is safe."""


def _atomic_add(typing: Any, counter: Any, amount: Any) -> Any:
    def add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(counter)(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, arguments[1], "acq_rel")

    return types.int64(counter, types.int64), add


def _locked_add(counter: Any, amount: int, lock: Any = threading.Lock()) -> int:  # noqa: B008
    with lock:
        counter[0] += amount
        return int(counter[0]) - amount


atomic_add = cast(Callable[[Any, int], int], intrinsic(_atomic_add) if _COMPILING else _locked_add)
"""In a kernel, add to the first of an array of int64 that threads share. Returns the old value."""
