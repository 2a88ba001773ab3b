"""Who breeds."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mutatis.errors import MutatisError
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import count_marked

# select(scores, count, rng): the indices of `count` parents. Scores are finite; more is better.
Select: TypeAlias = Callable[[Array, int, np.random.Generator], Array]


def tournament(size: int) -> Select:
    """Each parent is the best of `size` genomes, drawn at random."""

    def select(scores: Array, count: int, rng: np.random.Generator) -> Array:
        entrants = (rng.random((count, size)) * len(scores)).astype(np.int64)
        return entrants[np.arange(count), scores[entrants].argmax(axis=1)]  # type: ignore[no-any-return]

    return select


def couples(
    select: Select, scores: Array, count: int, rng: np.random.Generator, *, mated: bool
) -> Array:
    """Shape (1 or 2, count): parents, and their mates, as places in `scores`."""
    wanted = count * (1 + mated)
    chosen = np.asarray(select(scores, wanted, rng))
    if chosen.shape != (wanted,) or (wanted and chosen.dtype.kind not in "iu"):
        raise MutatisError(f"select must return {wanted} indices, got {chosen!r:.60}.")
    if wanted and not 0 <= chosen.min() <= chosen.max() < len(scores):
        raise MutatisError(f"select must return indices below {len(scores)}, got {chosen!r:.60}.")
    pairs = chosen.astype(np.int64).reshape(1 + mated, count)
    if mated:  # A genome has nothing to learn from itself, so it takes any other.
        others = pairs[0] + 1 + (rng.random(count) * (len(scores) - 1)).astype(np.int64)
        pairs[1] = np.where(pairs[0] == pairs[1], others % len(scores), pairs[1])
    return pairs


def settled_size(population: Population, generation: int, newborn_age: int) -> Array | int:
    """Each genome's enabled rows, less the newborn ones, which get time to prove themselves."""
    sizes: Array | int = 0
    for table in population.tables.values():
        if "enabled" in table.columns:
            born = table.columns.get("born", 0)
            settled = table["enabled"] & (born < max(generation - newborn_age, 1))
            sizes = sizes + count_marked(settled, table.offsets, np.arange(len(population)))
    return sizes
