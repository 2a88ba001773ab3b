"""Random numbers in bulk, from a key and a position.

The loops have no branches and call no maths library, so they vectorise and give the same bits on
every CPU. Normal numbers have float32 precision, and their tails end at 6.66 sigma.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32

from mutatis.kernels.compiler import Array, inline, kernel
from mutatis.kernels.keys import word

BLOCK = 256
# The rows of a noise block. PICK is independent of the rest; use NORMAL or UNIFORM, not both.
PICK, NORMAL, UNIFORM, WAIT = range(4)
_LANES = 8
_SQRT_HALF_BITS = 0x3F3504F3


def noise_block() -> Array:
    """Scratch space for `fill_noise` and `fill_waits`."""
    return np.empty((4, BLOCK), float32)


@inline
def _bits(key: Any, position: Any) -> Any:
    """32 random bits. Vector units multiply 32-bit lanes far faster than 64-bit ones."""
    bits = uint32(uint32(key) + uint32(position))
    bits = uint32(uint32(bits ^ (bits >> uint32(17))) * uint32(0xED5AD4BB))
    bits = uint32(bits ^ uint32(key >> np.uint64(32)))
    bits = uint32(uint32(bits ^ (bits >> uint32(11))) * uint32(0xAC4C1B51))
    bits = uint32(uint32(bits ^ (bits >> uint32(15))) * uint32(0x31848BAB))
    return uint32(bits ^ (bits >> uint32(14)))


@inline
def _unit(bits: Any) -> Any:
    return float32(int32(bits >> uint32(8))) * float32(2.0**-24)


@inline
def _exponential(bits: Any) -> Any:
    """-ln(u) for u in (0, 1], by the series of atanh around the nearest power of two."""
    pattern = float32(float32(int32(bits >> uint32(1))) + float32(0.5)).view(int32)
    power = int32(int32(pattern - _SQRT_HALF_BITS) >> 23)
    mantissa = int32(pattern - int32(power << 23)).view(float32)
    ratio = (mantissa - float32(1)) / (mantissa + float32(1))
    square = ratio * ratio
    series = float32(2 / 3) + square * (float32(2 / 5) + square * float32(2 / 7))
    return float32(int32(31 - power)) * float32(np.log(2)) - ratio * (float32(2) + square * series)


@inline
def _normal(radius_bits: Any, angle_bits: Any) -> Any:
    """Box and Muller's transform, with the angle on a half circle. `angle_bits` has 16 bits."""
    angle = (float32(int32(angle_bits)) - float32(32767.5)) * float32(np.pi / 65536)
    square = angle * angle
    series = float32(2**0.5 / 120) + square * (
        float32(-(2**0.5) / 5040) + square * float32(2**0.5 / 362880)
    )
    sine = angle * (float32(2**0.5) + square * (float32(-(2**0.5) / 6) + square * series))
    return np.sqrt(_exponential(radius_bits)) * sine


@inline
def _padded(count: Any) -> Any:
    return (count + _LANES - 1) // _LANES * _LANES  # A whole vector is quicker than a scalar tail.


@kernel
def fill_noise(key: Any, block: int, count: int, noise: Array) -> None:
    """Fill `count` <= BLOCK columns of PICK, NORMAL and UNIFORM with the key's `block`."""
    first, second = word(key, 3 * block), word(key, 3 * block + 1)
    picks, normals, uniforms = noise[PICK], noise[NORMAL], noise[UNIFORM]
    for i in range(_padded(count)):
        pick, size = _bits(first, i), _bits(second, i)
        picks[i] = _unit(pick)
        uniforms[i] = _unit(size)
        normals[i] = _normal(size, ((pick & uint32(255)) << uint32(8)) | (size & uint32(255)))


@kernel
def fill_waits(key: Any, block: int, count: int, rate: float, noise: Array) -> None:
    """Fill WAIT: the whole part of each is the trials missed before a hit at `rate` <= 1/3."""
    ratio = rate / (2 - rate)
    series = 0.0
    for odd in range(11, 0, -2):
        series = 1 / odd + ratio * ratio * series
    mean = float32(0.5 / (ratio * series))  # -1 / ln(1 - rate)
    third, waits = word(key, 3 * block + 2), noise[WAIT]
    for i in range(_padded(count)):
        waits[i] = _exponential(_bits(third, i)) * mean


def normals(keys: Array) -> Array:
    """One standard normal number per key."""
    return _one_each(keys)[0]  # type: ignore[no-any-return]


def uniforms(keys: Array) -> Array:
    """One number in [0, 1) per key."""
    return _one_each(keys)[1]  # type: ignore[no-any-return]


def _one_each(keys: Array) -> Array:
    drawn = np.empty((2, len(keys)))
    _draw_one_each(keys, drawn)
    return drawn


@kernel
def _draw_one_each(keys: Array, drawn: Array) -> None:
    for i in range(len(keys)):
        bits = word(keys[i], 0)
        drawn[0, i] = _normal(uint32(bits), bits >> np.uint64(48))
        drawn[1, i] = _unit(uint32(bits))
