"""The functions of `xp` inside kernels. Each gives the type that it takes.

In float32 the exponential and its kin are polynomials, which vectorise and have the same bits on
every CPU. The others are computed in float64 and rounded, which hides how maths libraries differ.
"""

import math
from typing import Any

from numba import types
from numpy import float32, int32

from mutatis.kernels import Cells, helper, inline
from mutatis.kernels.lowlevel import by_type


@inline
def where[T](condition: bool, a: T, b: T) -> T:
    return a if condition else b


@inline
def minimum(a: Any, b: Any) -> Any:
    return b if (b < a) | (b != b) else a  # Written so that a NaN passes through.


@inline
def maximum(a: Any, b: Any) -> Any:
    return b if (b > a) | (b != b) else a


@inline
def _clamp(value: Any, limit: Any) -> Any:
    value = limit if value > limit else value
    return -limit if value < -limit else value


@inline
def _reduced(value: Any) -> tuple[Any, Any]:
    """(n, r) such that e**value = 2**n * (1 + r). Only the low bits of n count."""
    # Adding 1.5 * 2**23 rounds to a whole number, which is left in the low bits.
    shifted = value * float32(1 / math.log(2)) + float32(1.5 * 2**23)
    whole = shifted - float32(1.5 * 2**23)
    rest = value - whole * float32(355 / 512) - whole * float32(math.log(2) - 355 / 512)
    square = rest * rest
    high = float32(1 / 24) + rest * float32(1 / 120) + square * float32(1 / 720)
    series = rest + square * (float32(1 / 2) + rest * float32(1 / 6) + square * high)
    return float32(shifted).view(int32), series


@by_type
def _expm1(value: Any) -> Any:
    """e**value - 1, for |value| <= 80."""
    if value != types.float32:
        return lambda value: math.expm1(value)

    def polynomial(value: Any) -> Any:
        whole, series = _reduced(value)
        power = int32(int32(whole + 127) << 23).view(float32)
        return power * series + (power - float32(1))

    return polynomial


@by_type
def exp(value: Any) -> Any:
    if value != types.float32:
        return lambda value: math.exp(value)

    def polynomial(value: Any) -> Any:
        whole, series = _reduced(_clamp(value, float32(110)))
        # In two factors, so that the product overflows and underflows where it should.
        half = int32(whole >> 1)
        first = int32(int32(half + 127) << 23).view(float32)
        second = int32(int32(whole - half + 127) << 23).view(float32)
        return (series + float32(1)) * first * second

    return polynomial


@by_type
def expm1(value: Any) -> Any:
    if value != types.float32:
        return lambda value: math.expm1(value)
    return lambda value: where(value > float32(80), exp(value), _expm1(_clamp(value, float32(80))))


@inline
def tanh(value: Any) -> Any:
    grown = _expm1(_clamp(value + value, float32(80)))
    return grown / (grown + float32(2))


@inline
def sigmoid(value: Any) -> Any:
    return float32(1) / (float32(2) + _expm1(_clamp(-value, float32(80))))


@helper
def median(terms: Cells, count: int) -> float:
    """The one aggregation that is no fold. It reorders the terms."""
    if count == 0:
        return 0.0
    return (_select(terms, count, (count - 1) // 2) + _select(terms, count, count // 2)) / 2


@helper
def _select(terms: Cells, count: int, rank: int) -> float:
    """The term of this rank, by Hoare's selection."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = terms[rank], low, high
        while left <= right:
            while terms[left] < pivot:
                left += 1
            while pivot < terms[right]:
                right -= 1
            if left <= right:
                terms[left], terms[right] = terms[right], terms[left]
                left, right = left + 1, right - 1
        low, high = (left if right < rank else low), (right if rank < left else high)
    return terms[rank]  # type: ignore[no-any-return]
