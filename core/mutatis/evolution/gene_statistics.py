"""One pass over a population's values, for its statistics."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from mutatis.evolution.genes import NO_FLAGS, compared_columns, gene_keys, measured
from mutatis.genome.population import Population
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array, at, inline, kernel
from mutatis.kernels.keys import word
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
    for name, schema in encoding.schema.items():
        table, keys = population.tables[name], gene_keys(population, name)
        for column in dict.fromkeys([*schema.tunables, *compared_columns(population, name)]):
            values, bounds, ordered = measured(population, name, column)
            marks = encoding.mutable_in(population, name, column)
            found = _measure(
                table.offsets,
                values,
                table.columns.get("enabled", NO_FLAGS),
                NO_FLAGS if marks is None else read_only(marks),
                bounds,
                keys,
                strangers.start,
                strangers.stop,
                np.zeros(2 << keys.shape[1].bit_length(), np.int64),
                np.zeros((keys.shape[1] or table.largest, 4)),
            )
            variance += found[0] if ordered else _impurity(table, keys, values, strangers)
            genes += found[1]
            if tunable := schema.tunables.get(column):
                mutable[tunable] = mutable.get(tunable, 0) + found[2]
                at_bounds += found[3]
    variance = variance if math.isfinite(variance) else sys.float_info.max  # JSON has no infinity.
    return GeneStatistics((variance / max(genes, 1)) ** 0.5, mutable, at_bounds)


def _impurity(table: Table, keys: Array, codes: Array, strangers: range) -> float:
    """The chance that two holders of a gene differ in it, summed over the genes."""
    owners, places = table.locate(np.arange(len(table)))
    counted = (owners < strangers.start) | (owners >= strangers.stop)
    counted &= table.columns.get("enabled", True)
    cells = np.array([codes, *(keys if keys.shape[1] else [places])])[:, counted]
    if not cells.size:
        return 0.0
    cells = cells[:, np.lexsort(cells)]
    changes = np.insert(cells[:, 1:] != cells[:, :-1], 0, True, axis=1)
    genes, variants = changes[1:].any(axis=0).cumsum() - 1, changes.any(axis=0).cumsum() - 1
    # Each holder agrees with its variant's share of the gene's holders.
    holders = np.bincount(genes)[genes]
    return float(((holders - np.bincount(variants)[variants]) / holders**2).sum())


# What is kept of each gene: its first value, and sums over the others' differences from that.
_FIRST, _HOLDERS, _SUM, _SQUARES = range(4)


@inline
def _first_row(keys: Array, row: Any, slots: Array) -> Any:
    """The first row with this one's gene. `slots` is an open hash table of such rows, plus 1."""
    major, minor = at(keys[0], row), at(keys[1], row)
    slot = np.int64(word(word(major, 0), minor)) & len(slots) - 1
    while slots[slot] and (keys[0, slots[slot] - 1] != major or keys[1, slots[slot] - 1] != minor):
        slot = slot + 1 & len(slots) - 1
    if not slots[slot]:
        slots[slot] = row + 1
    return slots[slot] - 1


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
            gene = np.uint64(_first_row(keys, start + place, slots) if keys.shape[1] else place)
            value = value if not len(enabled) or enabled[row] else value - value
            if not sums[gene, _HOLDERS]:
                sums[gene, _FIRST] = value
            gap = value - sums[gene, _FIRST]
            sums[gene, _HOLDERS] += 1
            sums[gene, _SUM] += gap
            sums[gene, _SQUARES] += gap * gap
    variance, count = 0.0, len(offsets) - 1 - (last_stranger - first_stranger)
    for each in range(len(sums)):
        if sums[each, _HOLDERS]:
            first, absent = sums[each, _FIRST], count - sums[each, _HOLDERS]
            mean = (sums[each, _SUM] - absent * first) / count
            variance += (sums[each, _SQUARES] + absent * first * first) / count - mean * mean
            genes += 1
    return max(variance, 0.0), genes, movable, at_bounds
