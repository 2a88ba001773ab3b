"""Random numbers in bulk, from a key and a position.

The loops have no branches and call no maths library, so they vectorise and give the same bits on
every CPU. Each loop is short, because a long chain of dependent steps would idle the vector units.
Normal numbers are accurate to about 1e-5, and their tails end at 6.66 sigma.
"""

import threading
from typing import Any

import numpy as np
from numpy import float32, int32, uint32

from mutatis.kernels.compiler import Array, inline, kernel, multiply_add, same_bits
from mutatis.kernels.keys import word
from mutatis.kernels.pointers import cells
from mutatis.kernels.rows import aligned

BLOCK = 512
"""How many numbers of noise are made at a time."""
# The rows of a noise block: uniform in [0, 1), standard normal, and geometric.
UNIFORM = 0
"""Names the uniform numbers among a key's noise."""
NORMAL = 1
"""Names the standard normal numbers among a key's noise."""
WAIT = 2
"""Names the waits until the next chosen gene, among a key's noise."""
_LANES = 8
_SQRT_HALF_BITS = 0x3F3504F3
# Chebyshev fits, lowest power first: -2 ln(1 + x) / x near 0, and sine / x and cosine in x², for
# a quarter turn to either side.
_LOG = tuple(
    map(float32, (-2.0000075, 0.9997896, -0.66531812, 0.50866713, -0.43931417, 0.28043247))
)
_SINE = tuple(map(float32, (1.5707951, -0.64592572, 0.079500007, -0.0043705859)))
_COSINE = tuple(map(float32, (0.9999932, -1.2334828, 0.25257577, -0.019092757)))


_thread = threading.local()


def noise_block() -> Array:
    """This thread's scratch space for `fill_noise` and `fill_waits`."""
    if not hasattr(_thread, "block"):
        _thread.block = aligned(3 * BLOCK, float32).reshape(3, BLOCK)
    block: Array = _thread.block
    return block


@inline
def _fold(bits: Any, shift: int) -> Any:
    return np.bitwise_xor(bits, np.right_shift(bits, uint32(shift)))


@inline
def _bits(key: Any, position: Any) -> Any:
    """32 random bits: a Weyl sequence through two rounds of Wellons's triple32.

    Vector units multiply 32-bit lanes far faster than 64-bit ones. Numba's operators would widen
    to 64 bits, and numpy's functions do not.
    """
    bits = np.add(uint32(key), np.multiply(uint32(position), uint32(0x9E3779B9)))
    bits = _stir(_fold(bits, 16), uint32(key >> np.uint64(32)), 0xAC4C1B51)
    return _fold(np.multiply(bits, uint32(0x31848BAB)), 14)


@inline
def _top(bits: Any) -> Any:
    """The top 31 bits, as a float."""
    return float32(int32(bits >> uint32(1)))


@inline
def _cubic(terms: Any, x: Any) -> Any:
    return multiply_add(multiply_add(multiply_add(terms[3], x, terms[2]), x, terms[1]), x, terms[0])


@inline
def _chi_squared(bits: Any) -> Any:
    """-2 ln(u) for u in (0, 1]: the squared length of a pair of normal numbers."""
    pattern = same_bits(float32(_top(bits) + float32(0.5)), int32)
    power = int32(int32(pattern - _SQRT_HALF_BITS) >> 23)
    x = same_bits(int32(pattern - int32(power << 23)), float32) - float32(1)
    series = _cubic(
        (_LOG[0], _LOG[1], _LOG[2], multiply_add(multiply_add(_LOG[5], x, _LOG[4]), x, _LOG[3])), x
    )
    return multiply_add(float32(int32(31 - power)), float32(2 * np.log(2)), x * series)


@inline
def _radius(bits: Any) -> Any:
    """Box and Muller's radius, with the lowest bit as its sign."""
    length = same_bits(float32(np.sqrt(_chi_squared(bits))), uint32)
    return same_bits(uint32(length | uint32(bits << uint32(31))), float32)


@inline
def _turn(radius: Any, angle_bits: Any) -> tuple[Any, Any]:
    """Two independent normal numbers, from a radius and 16 bits of angle."""
    angle = multiply_add(float32(angle_bits), float32(2.0**-15), float32(2.0**-16 - 1))
    square = angle * angle
    return radius * angle * _cubic(_SINE, square), radius * _cubic(_COSINE, square)


@inline
def _vectors(count: Any) -> Any:
    return (count + _LANES - 1) // _LANES * _LANES  # A whole vector is quicker than a scalar tail.


@kernel
def fill_noise(key: Any, block: Any, count: Any, noise: Array) -> None:
    """Fill `count` <= BLOCK columns of UNIFORM and NORMAL, from this block of the key's stream."""
    pairs, key = _vectors((count + 1) >> 1), word(key, 2 * block)
    salt = word(key, 0)
    uniforms, normals = noise[UNIFORM], noise[NORMAL]
    other_uniforms, other_normals = uniforms[pairs:], normals[pairs:]
    for i in range(pairs):
        normals[i] = same_bits(uint32(_bits(key, i)), float32)
    for i in range(pairs):
        # Fresh salt makes the next word independent of the last, so it needs only a short stir.
        one = _stir(same_bits(float32(normals[i]), uint32), uint32(salt), 0xED5AD4BB)
        other = _stir(one, uint32(salt >> np.uint64(32)), 0x31848BAB)
        uniforms[i], other_uniforms[i] = _unit(one), _unit(other)
        # A uniform number's lowest bits hardly move it, so they serve for the angle.
        other_normals[i] = float32(int32((one & uint32(255)) << uint32(8) | (other & uint32(255))))
    for i in range(pairs):
        normals[i] = _radius(same_bits(float32(normals[i]), uint32))
    for i in range(pairs):
        normals[i], other_normals[i] = _turn(normals[i], other_normals[i])


@inline
def _stir(bits: Any, salt: Any, multiplier: int) -> Any:
    return _fold(np.multiply(np.bitwise_xor(bits, salt), uint32(multiplier)), 16)


@inline
def _unit(bits: Any) -> Any:
    return _top(bits) * float32(2.0**-31 * (1 - 2.0**-24))  # Never quite 1, even rounded up.


@kernel
def fill_waits(key: Any, block: int, count: int, rate: float, noise: Array) -> None:
    """Fill WAIT: the whole part of each is the trials missed before a hit at `rate` <= 1/3."""
    ratio = rate / (2 - rate)
    square = ratio * ratio
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9))))
    scale = float32(0.25 / (ratio * series))  # -1 / (2 ln(1 - rate))
    key, waits = word(key, 2 * block + 1), noise[WAIT]
    for i in range(_vectors(count)):
        waits[i] = same_bits(uint32(_bits(key, i)), float32)
    for i in range(_vectors(count)):
        waits[i] = _chi_squared(same_bits(float32(waits[i]), uint32)) * scale


def draw_each(keys: Array) -> Array:
    """Shape (2, keys): a UNIFORM and a NORMAL number for each key."""
    drawn = np.empty((2, len(keys)))
    _draw_each(keys, drawn)
    return drawn


@kernel
def _draw_each(keys: Array, drawn: Array) -> None:
    for i in range(len(keys)):
        drawn[UNIFORM, i], drawn[NORMAL, i] = one_uniform(keys[i]), one_normal(keys[i])


@inline
def one_uniform(key: Any) -> Any:
    """A key's UNIFORM number, as `draw_each` gives it."""
    return np.float64(_unit(uint32(word(key, 1))))


@inline
def one_normal(key: np.uint64) -> float:
    """A standard normal number from a key, as `draw_each` gives it."""
    bits = word(key, 0)
    return np.float64(_turn(_radius(uint32(bits)), bits >> np.uint64(48))[0])


def draw_rows(keys: Array, genomes: Array, offsets: Array) -> Array:
    """Shape (2, rows): the same for each row of a table, from its genome's key. Others get 0."""
    drawn = np.zeros((2, offsets.item(-1)))
    _draw_rows(keys, genomes, offsets, noise_block(), drawn)
    return drawn


@kernel
def _draw_rows(keys: Array, genomes: Array, offsets: Array, noise: Array, drawn: Array) -> None:
    for i in range(len(genomes)):
        first, stop = offsets[genomes[i]], offsets[genomes[i] + 1]
        for block in range((stop - first + BLOCK - 1) // BLOCK):
            start = first + block * BLOCK
            count = min(BLOCK, stop - start)
            fill_noise(keys[i], block, count, noise)
            for kind in (UNIFORM, NORMAL):
                source, target = cells(noise, kind), cells(drawn[kind], start)
                for place in range(count):
                    target[place] = source[place]


def normals(key: int, count: int) -> Array:
    """The first `count` normal numbers of one key's stream."""
    values = np.empty(count, float32)
    _fill_normals(np.uint64(key), values, noise_block())
    return values


@kernel
def _fill_normals(key: Any, values: Array, noise: Array) -> None:
    for start in range(0, len(values), BLOCK):
        count = min(BLOCK, len(values) - start)
        fill_noise(key, start // BLOCK, count, noise)
        for i in range(count):
            values[start + i] = noise[NORMAL, i]
