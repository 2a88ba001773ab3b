"""Bare addresses, through which one compiled driver serves tables of any columns and types."""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, import-untyped"

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import int64, uint8
from numpy.typing import DTypeLike

from mutatis.kernels.compiler import Array, inline


def make_array(context: Any, builder: Any, own: Any, address: Any, shape: Any) -> Any:
    """The code for a C-ordered array of type `own` at an address."""
    item = context.get_data_type(own.dtype)
    size = context.get_constant(types.intp, context.get_abi_sizeof(item))
    strides = [size]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array, data = (
        context.make_array(own)(context, builder),
        builder.inttoptr(address, item.as_pointer()),
    )
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


def _array_at(_: Any, address: Any, kind: Any, shape: Any) -> Any:
    result = types.Array(getattr(kind, "dtype", kind), len(shape), "C")

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, arguments[2])
        return make_array(context, builder, result, arguments[0], lengths)

    return result(types.int64, kind, types.UniTuple(types.int64, len(shape))), generate


def _load(_: Any, address: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = context.get_data_type(kind.dtype).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return kind.dtype(types.int64, kind), generate


def _store(_: Any, address: Any, kind: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], builder.inttoptr(arguments[0], arguments[2].type.as_pointer()))

    return types.void(types.int64, kind, kind.dtype), generate


def _move_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        ends = (builder.inttoptr(each, cgutils.voidptr_t) for each in arguments[:2])
        cgutils.raw_memmove(builder, *ends, arguments[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


def _clear_bytes(_: Any, target: Any, count: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        start = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        cgutils.memset(builder, start, arguments[1], ir.IntType(8)(0))

    return types.void(types.int64, types.int64), generate


# array_at(address, np.int32, shape). A number may stand for its type.
array_at: Any = intrinsic(_array_at)
# load(address, np.int32), and store(address, np.int32, value).
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
# move_bytes(target, source, count). The two may overlap.
move_bytes: Any = intrinsic(_move_bytes)
clear_bytes: Any = intrinsic(_clear_bytes)

# Unboxing a tuple of arrays takes numba a microsecond, and a compilation for each set of types. So
# a kernel is given the tuple's id, and reads the fields that Python's and numpy's C interfaces fix.
_ITEMS, _HEAD = tuple.__basicsize__, object.__basicsize__
_DATA, _SHAPE, _STRIDES, _DTYPE = (_HEAD + 8 * field for field in (0, 2, 3, 5))
_DTYPE_KIND, _DTYPE_ORDER = _HEAD + 8, _HEAD + 10
_SWAPPED = ord(np.dtype(np.int64).newbyteorder().byteorder)


def plain_vector(array: Array, dtype: DTypeLike) -> Array:
    """The array or a copy, in this type and with items that lie side by side."""
    vector = np.ascontiguousarray(array, dtype)
    # Numpy calls a single item contiguous, whatever its stride.
    return vector if vector.strides[0] == vector.itemsize else vector.copy()


@inline
def length_of(items: int) -> int:
    """The length of the tuple that has this id."""
    return load(items + _HEAD, int64)  # type: ignore[no-any-return]


@inline
def item_in(items: int, place: int) -> int:
    """The id of an item of the tuple that has this id."""
    return load(items + _ITEMS + 8 * place, int64)  # type: ignore[no-any-return]


@inline
def vector_in(vectors: int, place: int) -> tuple[Any, Any, Any, Any]:
    """The address, length, stride and `dtype.kind` of a vector in the tuple that has this id.

    The kind is 0 if its bytes are swapped.
    """
    array = item_in(vectors, place)
    dtype = load(array + _DTYPE, int64)
    return (
        load(array + _DATA, int64),
        load(load(array + _SHAPE, int64), int64),
        load(load(array + _STRIDES, int64), int64),
        int64(load(dtype + _DTYPE_KIND, uint8)) * (load(dtype + _DTYPE_ORDER, uint8) != _SWAPPED),
    )
