"""How kernels are compiled, and the few primitives that numba lacks."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# No fastmath, so that every CPU gives the same bits. No reference counts (`_nrt`), which threads
# would fight over at every slice: a kernel never allocates, and its caller passes scratch space.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile a function on first use, keep it on disk, and run it without the GIL."""
    return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inline(function: _Function) -> _Function:
    """Compile a helper into each kernel that calls it. Python cannot call it."""
    return cast(_Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def by_type(choose: Callable[..., Any]) -> Any:
    """Make a kernel helper whose body `choose` picks from the types of its arguments."""

    def helper(*arguments: Any) -> Any:
        raise TypeError(f"{choose.__name__} runs only inside a kernel")

    overload(helper, strict=False, jit_options={"forceinline": True, **_OPTIONS})(choose)
    return helper


@by_type
def at(values: Any, index: Any) -> Any:
    """`values[index]`, or `values` itself where one number stands for a whole column."""
    if isinstance(values, types.Array):
        # Unsigned, because the test for a negative index keeps loops from being vectorised.
        return lambda values, index: values[np.uint64(index)]
    return lambda values, index: values


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _copy_bytes(_: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into, out_of = (
            builder.gep(
                context.make_array(signature.args[i])(context, builder, arguments[i]).data,
                [arguments[i + 1]],
            )
            for i in (0, 2)
        )
        cgutils.raw_memcpy(builder, into, out_of, arguments[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


def _read_shared(_: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(counter)(context, builder, arguments[0])
        return builder.load_atomic(array.data, "monotonic", 8)

    return types.int64(counter), generate


def _multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    real = max(first, second, third, key=lambda each: each.bitwidth)
    return real(real, real, real), lambda _, builder, __, arguments: builder.fma(*arguments)


# first * second + third, rounded once. IEEE 754 defines it exactly, so every CPU agrees.
multiply_add: Any = intrinsic(_multiply_add)
# counter[0], read afresh each time, because another thread changes it.
read_shared: Any = intrinsic(_read_shared)
count_bits: Any = intrinsic(_count_bits)
# copy_bytes(target, to, source, start, count): `to` and `start` index the arrays' own elements.
copy_bytes: Any = intrinsic(_copy_bytes)
