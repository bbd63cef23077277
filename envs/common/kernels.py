"""How every model is compiled."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math liberty but those that assume away NaN and infinity, which carry meaning here.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` with numba: cached on disk, and free of the GIL for threads."""
    return _entry(function, _OPTIONS | {"_nrt": True, "fastmath": False})


def hot_kernel(function: Function) -> Function:
    """Like `kernel`, for code that runs every step: fast math, and no reference counting.

    It cannot allocate or return an array. In return, passing it a tuple of arrays costs nothing.
    """
    options: Any = _OPTIONS | {"_nrt": False, "fastmath": _FAST_MATH}
    entry = _entry(function, options)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return entry(*arguments, **keywords)

    # Other kernels get a copy without the glue for Python, which takes longest to compile.
    overload(call, jit_options=options, strict=False)(lambda *arguments, **keywords: function)
    return cast(Function, call)


def _scratch(typing: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element, array = (
            context.get_data_type(kind.dtype),
            context.make_array(kind)(context, builder),
        )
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


scratch = cast(Callable[[int, Any], Any], intrinsic(_scratch))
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


prefetch = cast(Callable[[int], None], intrinsic(_prefetch))
"""In a kernel, start to bring the memory at an address into the cache. Any address is safe."""


def _entry(function: Function, options: dict[str, Any]) -> Function:
    compiled: Any = numba.njit(cache=True, **options)(function)
    # numba watches only the function's own file, and would keep a stale copy of its callees.
    # It checks the version first, before it unpickles classes that may have gone since.
    compiled._cache._cache_file._version = numba.__version__, _source_stamp(function.__module__)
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
