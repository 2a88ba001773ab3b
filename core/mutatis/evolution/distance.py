"""NEAT's compatibility distance (Stanley and Miikkulainen, 2002)."""

from typing import NamedTuple

import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution.genes import measures
from mutatis.genome.matching import match_rows
from mutatis.genome.population import Population, as_population, require_same_encoding
from mutatis.genome.sizes import NO_FLAGS, sized_tables
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array, at, kernel
from mutatis.kernels.rows import count_marked, read_only
from mutatis.kernels.threads import spread
from mutatis.settings import checked, number

_BY_PLACE = np.empty(0, np.int32)


class _Genes(NamedTuple):
    offsets: Array
    expressed: Array
    values: Array
    ordered: bool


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

    W takes in every gene that has a domain too: a number by its difference in units of the
    domain's scale, and a choice as 1 if it differs.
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
    if len(own) and np.bincount(own).max() > 1:  # Each row has room for one match.
        first, own = first[own], np.arange(len(own))
    matches, sized = match_rows(first, second, own, partners), sized_tables(first.encoding.schema)
    ours_count, theirs_count, shared, compared, differences = np.zeros((5, len(own)))
    for name, match in matches.items():
        columns, found = first.derived(_genes, name), np.zeros((2, len(own)))
        for ours, theirs in zip(columns, second.derived(_genes, name), strict=True):
            cost = 2 * len(ours.values) * len(own) / max(len(first), 1)
            pairs = own, partners, _BY_PLACE if match is None else match
            spread(_compare, len(own), cost, ours, theirs, *pairs, found)
            compared += found[0]
            differences += found[1]
        if name in sized:
            ours_count += first.derived(_sizes, name)[own]
            theirs_count += second.derived(_sizes, name)[partners]
            shared += found[0]
    alone, larger = ours_count + theirs_count - 2 * shared, np.maximum(ours_count, theirs_count)
    return disjoint * alone / larger.clip(1) + weight * differences / compared.clip(1)  # type: ignore[no-any-return]


def _genes(population: Population, name: str) -> list[_Genes]:
    columns = [each for each in measures(population)[name] if each.is_compared]
    if not columns and name not in sized_tables(population.encoding.schema):
        return []
    marks, offsets = (
        population.encoding.expressed(population, name),
        population.tables[name].offsets,
    )
    marks = NO_FLAGS if marks is None else read_only(marks.view())
    table = population.tables[name]
    genes = [_Genes(offsets, marks, each.values(table), each.is_ordered) for each in columns]
    # Rows that are nothing but a key are still shared, or not.
    return genes or [_Genes(offsets, marks, read_only(np.zeros(offsets[-1])), ordered=True)]


def _sizes(population: Population, name: str) -> Array:
    table, marks = population.tables[name], population.encoding.expressed(population, name)
    everyone = np.arange(len(population))
    return table.sizes if marks is None else count_marked(marks, table.offsets, everyone)


@kernel
def _compare(
    ours: _Genes,
    theirs: _Genes,
    own: Array,
    partners: Array,
    match: Array,
    found: Array,
    start: int,
    stop: int,
) -> None:
    """Count the genes that both of each pair express, and add up their differences."""
    for pair in range(start, stop):
        first, other = ours.offsets[own[pair]], theirs.offsets[partners[pair]]
        others, shared, gaps = theirs.offsets[partners[pair] + 1] - other, 0, 0.0
        for row in range(first, ours.offsets[own[pair] + 1]):
            place = at(match, row) if len(match) else row - first
            if 0 <= place < others and (
                not len(ours.expressed)
                or at(ours.expressed, row) & at(theirs.expressed, other + place)
            ):
                gap = abs(np.float64(at(ours.values, row)) - at(theirs.values, other + place))
                shared, gaps = shared + 1, gaps + (gap if ours.ordered else min(gap, 1.0))
        found[0, pair], found[1, pair] = shared, gaps
