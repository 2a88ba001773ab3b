"""One pass over a population's values, for its statistics."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from mutatis.evolution.genes import gene_keys, measures
from mutatis.genome.population import Population
from mutatis.genome.sizes import NO_FLAGS
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array, inline, kernel
from mutatis.kernels.pointers import cells
from mutatis.kernels.rows import read_only


class GeneStatistics(NamedTuple):
    """A population's diversity; and per name of value, how many are mutable, and at a bound."""

    diversity: float
    mutable: dict[str, int]
    at_bounds: int


def gene_statistics(population: Population, strangers: range) -> GeneStatistics:
    """Measure the values. The `strangers` do not count towards diversity."""
    encoding, variance, genes, at_bounds = population.encoding, 0.0, 0, 0
    mutable: dict[str, int] = {}
    for name, columns in measures(population).items():
        table, keys = population.tables[name], gene_keys(population, name)
        enabled, rows = table.columns.get("enabled", NO_FLAGS), keys.shape[1]
        for each in columns:
            values, marks = each.values(table), encoding.mutable_in(population, name, each.column)
            found = _measure(
                table.offsets,
                values,
                enabled,
                NO_FLAGS if marks is None else read_only(marks),
                each.bounds,
                keys,
                strangers.start,
                strangers.stop,
                np.zeros(1 << rows.bit_length() + 1, np.int32),
                np.empty((rows or table.largest, _WORDS)),
            )
            variance += found[0] if each.is_ordered else _impurity(table, keys, values, strangers)
            genes += found[1]
            if each.tunable:
                mutable[each.tunable] = mutable.get(each.tunable, 0) + found[2]
                at_bounds += found[3]
    variance = variance if math.isfinite(variance) else sys.float_info.max  # JSON has no infinity.
    return GeneStatistics((variance / max(genes, 1)) ** 0.5, mutable, at_bounds)


def _impurity(table: Table, keys: Array, codes: Array, strangers: range) -> float:
    """The chance that two holders of a gene differ in it, summed over the genes."""
    owners, places = table.locate(np.arange(len(table)))
    counted = (owners < strangers.start) | (owners >= strangers.stop)
    counted &= table.columns.get("enabled", True)
    held = np.array([codes, *(keys if keys.shape[1] else [places])])[:, counted]
    if not held.size:
        return 0.0
    held = held[:, np.lexsort(held)]
    changes = np.insert(held[:, 1:] != held[:, :-1], 0, True, axis=1)
    genes, variants = changes[1:].any(axis=0).cumsum() - 1, changes.any(axis=0).cumsum() - 1
    # Each holder agrees with its variant's share of the gene's holders.
    holders = np.bincount(genes)[genes]
    return float(((holders - np.bincount(variants)[variants]) / holders**2).sum())


# What is kept of each gene: its first row and value, and sums over the differences from that.
_ROW, _FIRST, _HOLDERS, _SUM, _SQUARES, _WORDS = range(6)
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


@inline
def _number_of(keys: Array, row: int, slots: Array, sums: Array, genes: int) -> Any:
    """The number of a row's gene; or `genes`, if it is new. `slots` is an open hash table."""
    majors, minors, numbers = cells(keys, 0), cells(keys, 1), cells(slots, 0)
    mixed = (np.uint64(majors[row]) * _MIXERS[0] + np.uint64(minors[row])) * _MIXERS[1]
    slot = np.int64(mixed >> np.uint64(32)) & len(slots) - 1
    while numbers[slot]:
        first = np.int64(cells(sums, numbers[slot] - 1)[_ROW])
        if (majors[first] == majors[row]) & (minors[first] == minors[row]):
            return numbers[slot] - 1
        slot = slot + 1 & len(slots) - 1
    numbers[slot] = genes + 1
    return genes


@kernel
def _measure(
    offsets: Array,
    values: Array,
    enabled: Array,
    mutable: Array,
    bounds: Array,
    keys: Array,
    first_stranger: int,
    last_stranger: int,
    slots: Array,
    sums: Array,
) -> tuple[Any, ...]:
    genes, movable, at_bounds, wide = 0, 0, 0, bounds.shape[1] > 1
    for genome in range(len(offsets) - 1):
        start, counts = offsets[genome], not first_stranger <= genome < last_stranger
        for place in range(offsets[genome + 1] - start):
            row, end = np.uint64(start + place), np.uint64(place * wide)
            value, may_move = values[row], not len(mutable) or mutable[row]
            movable += may_move
            at_bounds += may_move & ((value == bounds[0, end]) | (value == bounds[1, end]))
            if not counts:
                continue
            gene = _number_of(keys, start + place, slots, sums, genes) if keys.shape[1] else place
            value = value if not len(enabled) or enabled[row] else value - value
            own = cells(sums, gene)
            if gene == genes:
                own[_ROW], own[_FIRST], genes = start + place, value, genes + 1
                own[_HOLDERS], own[_SUM], own[_SQUARES] = 0, 0, 0
            gap = value - own[_FIRST]
            own[_HOLDERS] += 1
            own[_SUM] += gap
            own[_SQUARES] += gap * gap
    variance, count = 0.0, len(offsets) - 1 - (last_stranger - first_stranger)
    for gene in range(genes):
        own = cells(sums, gene)
        first, absent = own[_FIRST], count - own[_HOLDERS]
        mean = (own[_SUM] - absent * first) / count
        variance += (own[_SQUARES] + absent * first * first) / count - mean * mean
    return max(variance, 0.0), genes, movable, at_bounds
