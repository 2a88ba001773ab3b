"""How kernels are compiled, and the few primitives that numba lacks."""

import operator
from annotationlib import Format, get_annotations
from collections.abc import Callable
from typing import Any, SupportsIndex, cast

import numba
from numba.core import types
from numba.extending import intrinsic, overload, register_jitable
from numpy.typing import NDArray

from mutatis.kernels.cache import KernelCache

# Raise this once the tests pass on a new release. Later ones compile more slowly, in numba's way.
_KNOWN_NUMBA = numba.version_info.short <= (0, 68)
if _KNOWN_NUMBA:
    from mutatis.kernels.pipeline import Helper, HelperCompiler, Kernel

type Array = NDArray[Any]
"""A numpy array of any type."""

# No fastmath, so that every CPU gives the same bits. No reference counts (`_nrt`), which threads
# would fight over at every slice: a kernel never allocates, and its caller passes scratch space.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel[T: Callable[..., object]](function: T) -> T:
    """Compile a function on first use, keep it on disk, and run it without the GIL."""
    return cast(T, dispatcher(function))


def dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """A kernel, with further options for numba."""
    _evaluate_annotations(function)
    if _KNOWN_NUMBA:
        return Kernel(function, {}, _OPTIONS | options)
    plain: Any = numba.njit(nogil=True, **_OPTIONS | options)(function)
    plain._cache = KernelCache(plain)
    return plain


def helper[T: Callable[..., object]](function: T) -> T:
    """Make a function that kernels can call and Python cannot, which is quicker to compile."""
    return _helper(function, {**_OPTIONS, "forceinline": False})


def inline[T: Callable[..., object]](function: T) -> T:
    """Make a helper whose body is copied to each place that calls it."""
    return _helper(function, {**_OPTIONS, "forceinline": True})


def _helper[T: Callable[..., object]](function: T, options: dict[str, Any]) -> T:
    _evaluate_annotations(function)
    made = Helper(function, {}, options) if _KNOWN_NUMBA else register_jitable(**options)(function)
    return cast(T, made)


def _evaluate_annotations(function: Callable[..., object]) -> None:
    """Numba reads them, and would fail on a name that only a type checker imports."""
    function.__annotations__ = get_annotations(function, format=Format.FORWARDREF)


def by_type(choose: Callable[..., Any]) -> Any:
    """Make an inline helper whose body `choose` picks from the types of its arguments."""

    def chosen(*arguments: Any) -> Any:
        raise TypeError(f"{choose.__name__} runs only inside a kernel")

    options = {**_OPTIONS, "forceinline": True}
    if _KNOWN_NUMBA:
        options["pipeline_class"] = HelperCompiler
    overload(chosen, strict=False, jit_options=options)(choose)
    return chosen


def _at(_: Any, values: Any, index: Any) -> Any:
    if not isinstance(values, types.Array):
        return values(values, index), lambda *call: call[-1][0]
    # Unsigned, because the test for a negative index keeps loops from being vectorised.
    signature = values.dtype(values, types.uint64)
    return signature, lambda context, builder, _, arguments: context.get_function(
        operator.getitem, signature
    )(builder, arguments)


def _same_bits(_: Any, value: Any, kind: Any) -> Any:
    result = kind.dtype
    return result(value, kind), lambda context, builder, _, arguments: builder.bitcast(
        arguments[0], context.get_value_type(result)
    )


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _read_shared(_: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(counter)(context, builder, arguments[0])
        return builder.load_atomic(array.data, "monotonic", 8)

    return types.int64(counter), generate


def _multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    real = max(first, second, third, key=lambda each: each.bitwidth)
    return real(real, real, real), lambda _, builder, __, arguments: builder.fma(*arguments)


# values[index], or `values` itself where one number stands for a whole column.
at: Any = intrinsic(_at)
count_bits: Callable[[SupportsIndex], int] = intrinsic(_count_bits)
"""In a kernel, the number of bits that are set in a word."""
# first * second + third, rounded once. IEEE 754 defines it exactly, so every CPU agrees.
multiply_add: Any = intrinsic(_multiply_add)
# same_bits(value, float32): `value.view(float32)`, which numba would compile as a function.
same_bits: Any = intrinsic(_same_bits)
# counter[0], read afresh each time, because another thread changes it.
read_shared: Any = intrinsic(_read_shared)
