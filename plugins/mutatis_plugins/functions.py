"""What a node can compute: activations and aggregations, by name and as kernels.

Files store the place of a name in these lists, so new names go at the end.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numpy import float32, int32

from mutatis.kernels import Array, helper, inline
from mutatis.kernels.compiler import by_type
from mutatis_plugins.activations.aggregations import STANDARD_AGGREGATIONS
from mutatis_plugins.activations.standard import STANDARD_ACTIVATIONS

ACTIVATIONS = tuple(each.name for each in STANDARD_ACTIVATIONS)
(
    IDENTITY, TANH, SIGMOID, RELU, LEAKY_RELU, GELU,
    ELU, SELU, CLAMPED, ABS, HAT, SQUARE, CUBE,
    NEAT_SIGMOID, NEAT_TANH, NEAT_SIN, NEAT_GAUSS, NEAT_LELU, NEAT_SOFTPLUS,
    NEAT_INV, NEAT_LOG, NEAT_EXP,
    SIN, GAUSS, SHARPNEAT_LEAKY_RELU,
) = range(len(ACTIVATIONS))  # fmt: skip

AGGREGATIONS = tuple(each.name for each in STANDARD_AGGREGATIONS)
SUM, PRODUCT, MAX, MIN, MAXABS, MEAN, MEDIAN = range(len(AGGREGATIONS))


@inline
def _clamp(value: Any, limit: Any) -> Any:
    value = limit if value > limit else value  # Written so that a NaN passes through.
    return -limit if value < -limit else value


@by_type
def _expm1(value: Any) -> Any:
    """e**value - 1, for |value| <= 80. The float32 form is a polynomial, which vectorises."""
    if value != types.float32:
        return lambda value: math.expm1(value)

    def polynomial(value: Any) -> Any:
        # Adding 1.5 * 2**23 rounds to a whole number, which is left in the low bits.
        shifted = value * float32(1 / math.log(2)) + float32(1.5 * 2**23)
        whole = shifted - float32(1.5 * 2**23)
        rest = value - whole * float32(355 / 512) - whole * float32(math.log(2) - 355 / 512)
        square = rest * rest
        high = float32(1 / 24) + rest * float32(1 / 120) + square * float32(1 / 720)
        series = rest + square * (float32(1 / 2) + rest * float32(1 / 6) + square * high)
        power = int32(int32(float32(shifted).view(int32) + 127) << 23).view(float32)
        return power * series + (power - float32(1))

    return polynomial


@inline
def _tanh(value: Any) -> Any:
    grown = _expm1(_clamp(value + value, float32(80)))
    return grown / (grown + float32(2))


@inline
def _sigmoid(value: Any) -> Any:
    return float32(1) / (float32(2) + _expm1(_clamp(-value, float32(80))))


@inline
def activate(function: Any, values: Array, count: Any) -> None:
    """Apply an activation in place. The common ones have loops of their own, which vectorise."""
    if function in (TANH, NEAT_TANH):
        slope = float32(1 if function == TANH else 2.5)
        for i in range(count):
            values[i] = _tanh(slope * values[i])
    elif function in (SIGMOID, NEAT_SIGMOID):
        slope = float32(1 if function == SIGMOID else 5)
        for i in range(count):
            values[i] = _sigmoid(slope * values[i])
    elif function == RELU:
        for i in range(count):
            values[i] = float32(0) if values[i] < 0 else values[i]
    elif function != IDENTITY:
        for i in range(count):
            values[i] = _rare_activation(function, np.float64(values[i]))


@helper
def _rare_activation(function: Any, x: Any) -> Any:
    if function in (LEAKY_RELU, NEAT_LELU):
        return x if x > 0 else x * (0.01 if function == LEAKY_RELU else 0.005)
    if function == SHARPNEAT_LEAKY_RELU:
        return x if x > 0 else x * 0.001
    if function == SIN:
        return math.sin(x)
    if function == GAUSS:
        return math.exp(-x * x)
    if function == GELU:
        return 0.5 * x * math.erfc(-x / math.sqrt(2))
    if function == ELU:
        return x if x > 0 else math.expm1(x)
    if function == SELU:
        return 1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * math.expm1(x))
    if function == CLAMPED:
        return _clamp(x, 1.0)
    if function == ABS:
        return abs(x)
    if function == HAT:
        return 1 - abs(_clamp(x, 1.0))
    if function == SQUARE:
        return x * x
    if function == CUBE:
        return x * x * x
    if function == NEAT_SIN:
        return math.sin(_clamp(5 * x, 60.0))
    if function == NEAT_GAUSS:
        return math.exp(-5 * _clamp(x, 3.4) ** 2)
    if function == NEAT_SOFTPLUS:
        return 0.2 * math.log1p(math.exp(_clamp(5 * x, 60.0)))
    if function == NEAT_INV:
        return 0.0 if x == 0 else 1 / x
    if function == NEAT_LOG:
        return math.log(1e-7 if x < 1e-7 else x)
    return math.exp(_clamp(x, 60.0))


@helper
def aggregate(function: Any, terms: Array) -> Any:
    """Any aggregation but the sum, which the networks do as they go. It may reorder the terms."""
    count = len(terms)
    if count == 0:
        return 1.0 if function == PRODUCT else 0.0
    if function == MEDIAN:
        return (_select(terms, (count - 1) // 2) + _select(terms, count // 2)) / 2
    result = np.float64(terms[0])
    for term in terms[1:]:
        if function == PRODUCT:
            result *= term
        elif function == MEAN:
            result += term
        elif function == MAXABS:
            result = term if abs(term) > abs(result) else result
        else:
            result = term if (term > result if function == MAX else term < result) else result
    return result / count if function == MEAN else result


@helper
def _select(terms: Array, rank: int) -> Any:
    """The term of this rank, by Hoare's selection."""
    low, high = 0, len(terms) - 1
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
    return terms[rank]
