"""Who breeds."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import count_marked

# select(scores, count, rng): the indices of `count` parents. Scores are finite; more is better.
Select: TypeAlias = Callable[[Array, int, np.random.Generator], Array]


def tournament(size: int) -> Select:
    """Each parent is the best of `size` genomes, drawn at random."""

    def select(scores: Array, count: int, rng: np.random.Generator) -> Array:
        entrants = rng.integers(len(scores), size=(count, size))
        return entrants[np.arange(count), scores[entrants].argmax(axis=1)]  # type: ignore[no-any-return]

    return select


def settled_size(population: Population, generation: int, newborn_age: int) -> Array:
    """Each genome's enabled rows, less the newborn ones, which get time to prove themselves."""
    everyone, sizes = np.arange(len(population)), np.zeros(len(population), np.int64)
    for table in population.tables.values():
        if "enabled" in table.columns:
            born = table.columns.get("born", 0)
            settled = table["enabled"] & (born < max(generation - newborn_age, 1))
            sizes += count_marked(settled, table.offsets, everyone)
    return sizes
