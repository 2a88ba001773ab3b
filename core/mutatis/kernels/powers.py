"""Logarithms and powers from arithmetic alone, so that every CPU gives the same bits.

They are accurate to about 1e-12.
"""

from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array, inline, kernel

_LN_2 = 0.6931471805599453
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inline
def logarithm(x: Any) -> Any:
    """ln(x), for x > 0."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    square, series = ratio * ratio, 0.0
    for odd in range(15, 0, -2):
        series = series * square + 2 / odd
    return exponent * _LN_2 + ratio * series


@inline
def power(x: Any, exponent: Any) -> Any:
    """x ** exponent, for x >= 0; kept within 1e±300."""
    return exponential(exponent * logarithm(min(max(x, 1e-300), 1e300)))


@inline
def exponential(x: Any) -> Any:
    """e ** x, kept within 1e±300."""
    wanted = min(max(x, -690.0), 690.0)
    twos = np.floor(wanted * (1 / _LN_2) + 0.5)
    rest, series = wanted - twos * _LN_2, 1.0
    for term in range(11, 0, -1):
        series = 1 + series * (rest * (1 / term))
    return series * np.int64((np.int64(twos) + 1023) << 52).view(np.float64)


def logarithms(values: Array) -> Array:
    """The `logarithm` of each value."""
    results = values.astype(np.float64, order="C")
    _take_logarithms(results.reshape(-1))
    return results


@kernel
def _take_logarithms(values: Array) -> None:
    for i in range(len(values)):
        values[i] = logarithm(values[i])
