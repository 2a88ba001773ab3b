"""Random choices as pure functions of a 64-bit key, so that no state is ever shared."""

from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array, inline, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FEISTEL_ROUNDS = 6


def require_generator(rng: object) -> None:
    """Refuse any source of randomness but a `Generator`."""
    if not isinstance(rng, np.random.Generator):
        raise TypeError(
            f"rng must be a numpy.random.Generator, got {type(rng).__name__}. "
            "Make one with numpy.random.default_rng(seed)."
        )


def draw_keys(rng: np.random.Generator, count: int) -> Array:
    """Draw one key per child from the caller's generator."""
    require_generator(rng)
    return rng.integers(1 << 64, size=count, dtype=np.uint64)


@inline
def word(key: Any, counter: Any) -> Any:
    """The `counter`-th 64 bits of the key's stream (splitmix64)."""
    bits = np.uint64(key) + np.uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(key: Any, counter: Any) -> Any:
    """A number in [0, 1)."""
    return np.int64(word(key, counter) >> np.uint64(11)) * 2.0**-53


@inline
def below(key: Any, counter: Any, count: Any) -> Any:
    """A whole number in [0, count)."""
    return np.int64(uniform(key, counter) * count)


def derive(keys: Array, branch: int) -> Array:
    """Independent keys for one branch of the work, such as a step of the plan."""
    derived = np.empty(len(keys), np.uint64)
    _derive(keys, branch, derived)
    return derived


@kernel
def _derive(keys: Array, branch: int, derived: Array) -> None:
    for i in range(len(keys)):
        derived[i] = word(keys[i], -2 - branch)  # Draws count upwards, so the two never meet.


def permuted(keys: Array, counts: Array, places: Array) -> Array:
    """For each key, the entry at `places` of its own shuffle of `range(count)`, repeated."""
    ranks = np.empty(len(keys), np.int64)
    _permute(keys, counts, places, ranks)
    return ranks


@kernel
def _permute(keys: Array, counts: Array, places: Array, ranks: Array) -> None:
    for i in range(len(keys)):
        # The rotation makes each entry exactly uniform, which a small Feistel network is not.
        rank = below(keys[i], 0, counts[i])
        if places[i] > 0 and places[i] % counts[i] > 0:
            rank += 1 + _shuffle(keys[i], counts[i] - 1, places[i] % counts[i] - 1)
        ranks[i] = rank - counts[i] if rank >= counts[i] else rank


@inline
def _shuffle(key: Any, count: Any, place: Any) -> Any:
    half = 2
    while 1 << (2 * half) < count:
        half += 1
    mask = (1 << half) - 1
    while True:
        left, right = place >> half, place & mask
        for turn in range(_FEISTEL_ROUNDS):
            left, right = right, left ^ (np.int64(word(word(key, turn + 1), right)) & mask)
        place = (left << half) | right
        if place < count:
            return place


def weighted_orders(keys: Array, weights: Array, probability: float) -> Array:
    """Shape (options, keys): each key's options, drawn by weight without replacement.

    A key that misses the `probability` gets -1 throughout. Weights must be positive.
    """
    orders = np.empty((len(weights), len(keys)), np.int64)
    _order_by_weight(keys, weights, probability, orders)
    return orders


@kernel
def _order_by_weight(keys: Array, weights: Array, probability: float, orders: Array) -> None:
    options = len(weights)
    total = 0.0
    for weight in weights:
        total += weight
    for i in range(len(keys)):
        acts = uniform(keys[i], 0) < probability
        for place in range(options):
            orders[place, i] = place if acts else -1
        left = total
        for place in range(options - 1 if acts else 0):
            mark = uniform(keys[i], place + 1) * left
            chosen = place
            for other in range(place, options - 1):
                mark -= weights[orders[other, i]]
                chosen += mark >= 0
            orders[place, i], orders[chosen, i] = orders[chosen, i], orders[place, i]
            left -= weights[orders[place, i]]
