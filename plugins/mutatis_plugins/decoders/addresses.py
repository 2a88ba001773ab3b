"""What kernels do with bare addresses: call a function, borrow the stack, and skip unboxing."""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, import-untyped"

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

STACK_NUMBERS = 1024


def _call(_: Any, address: Any, values: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = builder.extract_value(arguments[1], 0)
        prototype = ir.FunctionType(ir.VoidType(), [pointer.type, arguments[2].type])
        builder.call(
            builder.inttoptr(arguments[0], prototype.as_pointer()), [pointer, arguments[2]]
        )

    return types.void(types.uintp, values, types.int64), generate


def _on_stack(_: Any, like: Any) -> Any:
    result = types.Array(like.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item = context.get_data_type(like.dtype)
        array, size = context.make_array(result)(context, builder), context.get_abi_sizeof(item)
        data = cgutils.alloca_once(builder, item, size=STACK_NUMBERS)
        shape, strides = ([context.get_constant(types.intp, n)] for n in (STACK_NUMBERS, size))
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return result(like), generate


def _float_at(_: Any, data: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = context.make_array(data)(context, builder, arguments[0]).data
        floats = builder.bitcast(first, ir.DoubleType().as_pointer())
        return builder.load(builder.gep(floats, [arguments[1]]), align=1)

    return types.float64(data, types.intp), generate


def pinning(type_for: Callable[[Any], Any]) -> tuple[Any, Any]:
    """`pin(value, like, block)` gives an address, and `pinned(address, like)` reads the value.

    Numba takes a microsecond to unbox a tuple of arrays, which is more than a small network needs
    for a step. So the tuple is written to a block once. Its arrays must outlive the block.
    `type_for(dtype)` is its type, when its numbers have the dtype of the array `like`.
    """

    def pin(_: Any, value: Any, like: Any, block: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            layout = context.get_value_type(type_for(like.dtype))
            if layout != arguments[0].type:
                raise TypeError(f"{value} is not laid out as {type_for(like.dtype)}")
            data = context.make_array(block)(context, builder, arguments[2]).data
            builder.store(arguments[0], builder.bitcast(data, layout.as_pointer()))
            return builder.ptrtoint(data, cgutils.intp_t)

        return types.intp(value, like, block), generate

    def pinned(_: Any, address: Any, like: Any) -> Any:
        result = type_for(like.dtype)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            layout = context.get_value_type(result)
            return builder.load(builder.inttoptr(arguments[0], layout.as_pointer()))

        return result(types.intp, like), generate

    return intrinsic(pin), intrinsic(pinned)


# call(address, cells, count), of a C function that returns nothing.
call: Any = intrinsic(_call)
# on_stack(like): an array of STACK_NUMBERS numbers of like's dtype, until the kernel returns.
on_stack: Any = intrinsic(_on_stack)
# float_at(data, i): float64 number i of a bytes object.
float_at: Any = intrinsic(_float_at)
