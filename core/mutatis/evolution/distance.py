"""NEAT's compatibility distance (Stanley and Miikkulainen, 2002)."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution.genes import NO_FLAGS, gene_keys, sized_tables
from mutatis.genome.population import Population, as_population, require_same_encoding
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.threads import spread
from mutatis.settings import checked, number


class _Genes(NamedTuple):
    offsets: Array
    keys: Array
    enabled: Array
    values: Array


def distance(
    first: Population | Genome,
    second: Population | Genome,
    *,
    disjoint: float = 1.0,
    weight: float = 0.4,
) -> Array:
    """The distance of each genome to its partner, or to the one genome of `second`.

    It is `disjoint` * D / N + `weight` * W. D counts the enabled edges that only one of the two
    has, N those of the larger, and W is the mean difference in weight over the shared ones. Ids
    are hashed, and so in no order of age: NEAT's excess genes count as disjoint.
    """
    first, second = as_population(first, "first"), as_population(second, "second")
    require_same_encoding(first, second, "the genomes to compare")
    if len(second) not in (1, len(first)):
        raise MutatisError(
            f"got {len(second)} partners for {len(first)} genomes. Give one each, or one for all."
        )
    given = {"disjoint": disjoint, "weight": weight}
    factors = [checked("distance", name, number(0), value) for name, value in given.items()]
    own = np.arange(len(first))
    return distances(first, own, second, own % max(len(second), 1), *factors)


def distances(
    first: Population,
    own: Array,
    second: Population,
    partners: Array,
    disjoint: float,
    weight: float,
) -> Array:
    """The distances between these genomes of one population, and those of another."""
    sums = np.zeros((4, len(own)))
    for ours, theirs in zip(first.derived(_genes), second.derived(_genes), strict=True):
        cost = 5 * len(ours.values) * len(own) / max(len(first), 1)
        spread(_compare, len(own), cost, ours, own, theirs, partners, sums)
    ours_count, theirs_count, shared, differences = sums
    alone, larger = ours_count + theirs_count - 2 * shared, np.maximum(ours_count, theirs_count)
    return disjoint * alone / larger.clip(1) + weight * differences / shared.clip(1)  # type: ignore[no-any-return]


def _genes(population: Population) -> list[_Genes]:
    return [
        _Genes(
            table.offsets,
            gene_keys(population, name),
            table.columns.get("enabled", NO_FLAGS),
            table[column],
        )
        for name in sized_tables(population)
        for table in [population.tables[name]]
        for column in population.encoding.schema[name].tunables
    ]


@kernel
def _compare(
    ours: _Genes, own: Array, theirs: _Genes, partners: Array, sums: Array, start: int, stop: int
) -> None:
    """Merge each pair's sorted rows. Adds up each one's genes, the shared ones and their gaps."""
    for pair in range(start, stop):
        row, end = ours.offsets[own[pair]], ours.offsets[own[pair] + 1]
        other, other_end = theirs.offsets[partners[pair]], theirs.offsets[partners[pair] + 1]
        while row < end or other < other_end:
            here, there = row < end, other < other_end
            if here and there and ours.keys.shape[1]:
                key: Any = ours.keys[0, row], ours.keys[1, row]
                other_key: Any = theirs.keys[0, other], theirs.keys[1, other]
                here, there = key <= other_key, other_key <= key
            has = here and (not len(ours.enabled) or ours.enabled[row])
            other_has = there and (not len(theirs.enabled) or theirs.enabled[other])
            sums[0, pair] += has
            sums[1, pair] += other_has
            if has and other_has:
                sums[2, pair] += 1
                sums[3, pair] += abs(np.float64(ours.values[row]) - theirs.values[other])
            row, other = row + here, other + there
