"""What kernels can do with memory that numba has no words for."""

import threading
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

COMPILING = not vars(config)["DISABLE_JIT"]
LINE = 64
"""The bytes that the cache takes in at once."""


def _row(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    array, stride = (
        context.make_array(kind)(context, builder),
        cgutils.intp_t(kind.dtype.bitwidth // 8),
    )
    context.populate_array(
        array, data=data, shape=[length], strides=[stride], itemsize=stride, meminfo=None
    )
    return array._getvalue()


def _scratch(typing: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size.literal_value)
        data.align = LINE
        return _row(context, builder, kind, data, cgutils.intp_t(size.literal_value))

    return kind(size, dtype), allocate


scratch = cast(Callable[[int, Any], Any], intrinsic(_scratch) if COMPILING else np.zeros)
"""In a kernel, an uninitialised array of a constant size on the stack, good until it returns.

All the envs of a thread then work in the same few cache lines.
"""


def _flat(typing: Any, grid: Any) -> Any:
    kind = grid.copy(ndim=1)

    def view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(grid)(context, builder, arguments[0])
        return _row(context, builder, kind, source.data, source.nitems)

    return (kind(grid), view) if grid.layout == "C" else None


flat = cast(Callable[[Any], Any], intrinsic(_flat) if COMPILING else np.ravel)
"""In a `hot_kernel`, which cannot `ravel`, a contiguous array as one row."""


def _copy_line(typing: Any, target: Any, at: Any, source: Any) -> Any:
    def copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to = context.make_array(target)(context, builder, arguments[0]).data
        line = context.make_array(source)(context, builder, arguments[2]).data
        cgutils.raw_memcpy(builder, builder.gep(to, [arguments[1]]), line, cgutils.intp_t(LINE), 1)

    return types.void(target, types.uintp, source), copy


def _assign(target: Any, at: int, source: Any) -> None:
    target[int(at) : int(at) + len(source)] = source


copy_line = cast(Callable[[Any, Any, Any], None], intrinsic(_copy_line) if COMPILING else _assign)
"""In a kernel, copy an array of `LINE` bytes to an index of another, in one move."""


def _prefetch(typing: Any, address: Any) -> Any:
    def hint(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, number = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_read, to_second_level, as_data = number(0), number(2), number(1)
        where = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [where, to_read, to_second_level, as_data])

    return types.void(types.intp), hint


prefetch = cast(Callable[[Any], None], intrinsic(_prefetch) if COMPILING else int)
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


atomic_add = cast(Callable[[Any, int], int], intrinsic(_atomic_add) if COMPILING else _locked_add)
"""In a kernel, add to the first of an array of int64 that threads share. Returns the old value."""
