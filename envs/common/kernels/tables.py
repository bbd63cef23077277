"""Tables of named tuples, which cost nothing to hand to a kernel."""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from .memory import COMPILING


def new_table(example: Any, size: int) -> Any:
    """Room for `size` tuples like `example`, which kernels read and write by index, unchecked.

    Only a `hot_kernel` may fill it. It does not keep the tuples' arrays alive: the caller must.
    """
    return _Table(example, size) if COMPILING else [example] * size


class _Table:
    def __init__(self, example: Any, size: int) -> None:
        self._numba_type_ = _TableType(numba.typeof(example))
        context: Any = cpu_target.target_context
        stride = context.get_abi_sizeof(context.get_data_type(self._numba_type_.item))
        self._memory = np.zeros(size * stride, np.uint8)
        self.address = self._memory.ctypes.data


class _TableType(types.Opaque):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Table({item})")


register_model(_TableType)(models.OpaqueModel)


@unbox(_TableType)
def _unbox(kind: Any, table: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(table, "address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return NativeValue(pointer)


def _slot(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = context.get_data_type(signature.args[0].item)
    return builder.gep(builder.bitcast(arguments[0], kind.as_pointer()), [arguments[1]])


@type_callable(operator.getitem)
def _type_get(typing: Any) -> Any:
    return lambda table, index: table.item if isinstance(table, _TableType) else None


@lower_builtin(operator.getitem, _TableType, types.int64)
def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    slot = _slot(context, builder, signature, arguments)
    return context.unpack_value(builder, signature.return_type, slot)


@type_callable(operator.setitem)
def _type_set(typing: Any) -> Any:
    return lambda table, index, item: (
        types.none if isinstance(table, _TableType) and item == table.item else None
    )


@lower_builtin(operator.setitem, _TableType, types.int64, types.Any)
def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    slot = _slot(context, builder, signature, arguments)
    context.pack_value(builder, signature.args[2], arguments[2], slot)
    return context.get_dummy_value()


def _address_in(typing: Any, table: Any, index: Any) -> Any:
    def address(context: Any, builder: Any, *call: Any) -> Any:
        return builder.ptrtoint(_slot(context, builder, *call), cgutils.intp_t)

    return types.intp(table, types.intp), address


address_in = cast(Callable[[Any, int], int], intrinsic(_address_in) if COMPILING else lambda *_: 0)
"""In a kernel, where a table's tuple begins in memory, to `prefetch` it."""
