"""Compiled functions that a kernel calls by address, so that it need not be compiled with them.

A *routine* is such a function of one genome: `routine(genome, a, b, c)`, in whole numbers. Unlike
a C function it may raise, and the error reaches whoever called the kernel.
"""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, no-untyped-call"

import struct
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from mutatis.errors import MutatisError
from mutatis.kernels.cache import KernelCache
from mutatis.kernels.compiler import Array, dispatcher, kernel
from mutatis.kernels.memory import make_array
from mutatis.kernels.pointers import WORDS

_loaded: list[object] = []  # An address does not keep its machine code alive.
_ROUTINE = types.int64(WORDS, types.int64, types.int64, types.int64)


def c_function(function: Callable[..., Any], signature: Any) -> int:
    """Compile a function as C would call it, keep it on disk, and give its address."""
    options = {"error_model": "numpy", "_nrt": False}
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, options)
    compiled._cache = KernelCache(kernel(function))
    compiled.compile()
    _loaded.append(compiled)
    return int(compiled.address)


@cache
def routine(function: Callable[..., Any]) -> int:
    """Compile a routine, keep it on disk, and give its address."""
    compiled = dispatcher(function, no_cpython_wrapper=True)
    compiled.compile(_ROUTINE)
    _loaded.append(result := compiled.overloads[_ROUTINE.args])
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _call(_: Any, address: Any, genome: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        convention, shape = context.call_conv, (_ROUTINE.return_type, _ROUTINE.args)
        callee = builder.inttoptr(arguments[0], convention.get_function_type(*shape).as_pointer())
        status, result = convention.call_function(builder, callee, *shape, arguments[1:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, *_ROUTINE.args), generate


# call(address, genome, a, b, c): run a routine.
call: Callable[..., int] = intrinsic(_call)


def with_constants(
    function: Callable[..., Any], constants: object, kept: list[object]
) -> tuple[int, int]:
    """A routine for the helper `function(genome, constants, b, c)`, and the `a` to call it with.

    Only the constants' types are compiled in. Their values lie in memory, which `kept` keeps alive.
    """
    words: list[int] = []
    form = _pack(constants, words, kept)
    kept.append(block := np.array(words, np.int64))
    return _unpacking(function, form), address_of(block)


def address_of(array: Array) -> int:
    """Where an array's data lies."""
    return int(array.__array_interface__["data"][0])


def bits_of(number: float) -> int:
    """A float as a word, for `same_bits` to read back."""
    return int.from_bytes(struct.pack("<d", number), "little", signed=True)


class _ArrayForm(NamedTuple):
    dtype: np.dtype[np.generic]
    ndim: int


class _TupleForm(NamedTuple):
    cls: type
    items: tuple[Hashable, ...]


_PLAIN_FORMS = {kind: _ArrayForm(np.dtype(kind), 0) for kind in (bool, int, float)}


def _pack(value: Any, words: list[int], kept: list[object]) -> Hashable:
    """Append a value's words, and return its form, which is far quicker to make than its type."""
    if (form := _PLAIN_FORMS.get(type(value))) and abs(value) < 2**63:
        words.append(bits_of(value) if type(value) is float else int(value))
        return form
    if isinstance(value, tuple):
        return _TupleForm(type(value), tuple([_pack(each, words, kept) for each in value]))
    if value is None:
        return None
    if isinstance(value, np.ndarray) and value.ndim:
        kept.append(array := np.ascontiguousarray(value))
        words += address_of(array), *array.shape
        return _ArrayForm(array.dtype, array.ndim)
    number = np.asarray(value)
    if number.ndim or number.dtype.kind not in "biuf":
        raise MutatisError(
            f"its constants may be numbers, arrays, None and tuples of those; got {value!r:.60}."
        )
    is_real = number.dtype.kind == "f"
    words.append(bits_of(number.item()) if is_real else number.astype(np.int64).item())
    return _ArrayForm(number.dtype, 0)


def _type_of(form: Hashable) -> Any:
    if isinstance(form, _TupleForm):
        return types.BaseTuple.from_types([*map(_type_of, form.items)], form.cls)
    if not isinstance(form, _ArrayForm):
        return types.none
    item = from_dtype(form.dtype)
    return types.Array(item, form.ndim, "C", readonly=True) if form.ndim else item


@cache
def _unpacking(function: Callable[..., Any], form: Hashable) -> int:
    own = _type_of(form)

    def define(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            first = builder.inttoptr(arguments[0], arguments[0].type.as_pointer())
            words = (
                builder.load(builder.gep(first, [arguments[0].type(i)])) for i in range(1 << 30)
            )
            return _unpack(context, builder, own, words)

        return own(types.int64), generate

    unpack = intrinsic(define)

    def unpacked(genome: Any, address: Any, b: Any, c: Any) -> Any:
        return function(genome, unpack(address), b, c)

    unpacked.__module__, unpacked.__qualname__ = function.__module__, function.__qualname__
    return routine(unpacked)


def _unpack(context: Any, builder: Any, own: Any, words: Iterator[Any]) -> Any:
    if isinstance(own, types.BaseTuple):
        return context.make_tuple(builder, own, [_unpack(context, builder, e, words) for e in own])
    if isinstance(own, types.Array):
        address = next(words)
        return make_array(context, builder, own, address, [next(words) for _ in range(own.ndim)])
    if own == types.none:
        return context.get_dummy_value()
    if isinstance(own, types.Float):
        number = builder.bitcast(next(words), context.get_value_type(types.float64))
        return context.cast(builder, number, types.float64, own)
    return context.cast(builder, next(words), types.int64, own)
