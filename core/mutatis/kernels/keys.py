"""Random choices as pure functions of a 64-bit key, so that no state is ever shared."""

from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array, helper, inline, kernel
from mutatis.kernels.pointers import Cells, cells

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FEISTEL_ROUNDS = 6
CHANCE_BRANCH = 1 << 40  # Decides who takes a step. No turn of a step reaches it.
NEW_ROW_BRANCH = 1 << 30  # The first for new rows' genes, far from those that operators use.


def require_generator(rng: object) -> None:
    """Refuse any source of randomness but a `Generator`."""
    if not isinstance(rng, np.random.Generator):
        raise TypeError(
            f"rng must be a numpy.random.Generator, got {type(rng).__name__}. "
            "Make one with numpy.random.default_rng(seed)."
        )


def draw_keys(rng: np.random.Generator, count: int) -> Array:
    """Draw one key per child from the caller's generator: 53 bits, so that JSON keeps it."""
    if count == 1:  # The same key, in half the time.
        return np.array([int(rng.random() * 2.0**53)], np.uint64)
    return (rng.random(count) * 2.0**53).astype(np.uint64)


@inline
def word(key: Any, counter: Any) -> Any:
    """The `counter`-th 64 bits of the key's stream (splitmix64)."""
    bits = np.uint64(key) + np.uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(key: np.uint64, counter: int) -> float:
    """A number in [0, 1)."""
    return np.int64(word(key, counter) >> np.uint64(11)) * 2.0**-53


@inline
def below(key: np.uint64, counter: int, count: int) -> int:
    """A whole number in [0, count)."""
    return int(np.int64(uniform(key, counter) * count))


@inline
def branch_of(key: Any, branch: Any) -> Any:
    """`derive`, for one key."""
    return word(key, -2 - branch)  # Draws count upwards, so the two never meet.


def derive(keys: Array, branch: int) -> Array:
    """Independent keys for one branch of the work, such as a step of the plan."""
    derived = np.empty(len(keys), np.uint64)
    _derive(keys, branch, derived)
    return derived


def branch_uniforms(keys: Array, branch: int) -> Array:
    """A number in [0, 1) for each key, as `uniform(key, -2 - branch)` gives it in a kernel."""
    return (derive(keys, branch) >> np.uint64(11)) * 2.0**-53


@kernel
def _derive(keys: Array, branch: int, derived: Array) -> None:
    for i in range(len(keys)):
        derived[i] = branch_of(keys[i], branch)


def draw(keys: Array, counts: Array, places: Array | None = None) -> tuple[Array, Array]:
    """For each key, a uniform rank below its count, and a fresh key for what follows.

    Siblings share a key and have different `places`: they take successive entries of the key's
    shuffle of the ranks, so they differ for as long as ranks last.
    """
    ranks, fresh = np.zeros(len(keys), np.int64), np.empty(len(keys), np.uint64)
    _draw(keys, counts, ranks if places is None else places, ranks, fresh)
    return ranks, fresh


@inline
def draw_first(key: Any, count: Any) -> tuple[Any, Any]:
    """`draw`, for one key and the first place."""
    return below(word(key, -1), 0, count), word(word(key, -1), -2)


@kernel
def _draw(keys: Array, counts: Array, places: Array, ranks: Array, fresh: Array) -> None:
    for i in range(len(keys)):
        ranks[i], fresh[i] = draw_at(keys[i], counts[i], places[i])


@helper
def draw_at(key: Any, count: Any, place: Any) -> tuple[Any, Any]:
    """`draw`, for one key."""
    # The rotation makes each entry exactly uniform, which a small Feistel network is not.
    rank, key = draw_first(key, count)[0], word(key, -1)
    if place > 0 and place % count > 0:
        rank += 1 + _shuffle(key, count - 1, place % count - 1)
    return rank - count if rank >= count else rank, word(key, -2 - place)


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


@kernel
def choose(
    keys: Array, places: Array, weights: Array, probability: float, tried: Array, choices: Array
) -> None:
    """Set the `choices` at these places, by weight, among the options not `tried` there; else -1.

    `tried` has the shape (keys, options), and is updated. A key that misses the `probability`
    does so every time.
    """
    for i in places:
        choices[i] = pick(keys[i], cells(weights, 0), len(weights), probability, cells(tried, i))


@inline
def pick(key: Any, weights: Cells, options: Any, probability: Any, tried: Cells) -> Any:
    """`choose`, for one key."""
    total, turn = 0.0, 1
    for option in range(options):
        total += weights[option] * (tried[option] == 0)
        turn += tried[option] != 0
    mark, passed, choice = uniform(key, turn) * total, 0.0, 0
    for option in range(options):
        passed += weights[option] * (tried[option] == 0)
        choice += passed <= mark
    if choice == options or uniform(key, 0) >= probability:
        return -1
    tried[choice] = 1
    return choice
