"""What the crossovers share: each gene that both parents have comes from one of them."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
from numba import types

from mutatis.extension import Batch, Candidates, Edits, Operator
from mutatis.kernels import Array, at, count_bits, kernel, spread
from mutatis.kernels.compiler import by_type
from mutatis.kernels.keys import derive, word
from mutatis_plugins.operators.perturbation import may_change


@attrs.frozen(kw_only=True)
class Crossover(Operator):
    """An operator that reads a mate. It has one move, which chance fills in."""

    needs_mates: ClassVar[bool] = True

    def candidates(self, batch: Batch) -> Candidates:
        return Candidates.one_where(np.ones(len(batch.genomes), bool))


class _Parent(NamedTuple):
    offsets: Array
    values: Array
    open_rows: Any


def inherit(batch: Batch, matches: Mapping[str, Array | None]) -> Edits:
    """Toss a coin for each shared gene that both parents express, unless the first froze it."""
    population, mates, edits = batch.population, batch.mates, Edits()
    assert mates is not None
    encoding, genomes = population.encoding, batch.genomes
    for branch, (name, schema) in enumerate(encoding.schema.items()):
        ours, theirs, keys = population.tables[name], mates.tables[name], derive(batch.keys, branch)
        open_rows = encoding.mutable(population, name), encoding.expressed(mates, name)
        changed, cost = [], 2 * len(ours) * len(genomes) / len(population)
        for column in schema.replaceable:
            values, tally = ours[column].copy(), np.empty(len(genomes), np.int64)
            sides = (
                _Parent(ours.offsets, values, open_rows[0]),
                _Parent(theirs.offsets, theirs[column], open_rows[1]),
            )
            spread(_toss, len(genomes), cost, *sides, matches[name], genomes, keys, tally)
            edits.replace(name, column, values)
            changed.append(tally)
        if changed:
            edits.count(genomes, reduce(np.maximum, changed))
    return edits


@by_type
def _place_in_mate(match: Any, row: Any, place: Any) -> Any:
    if match == types.none:
        return lambda match, row, place: place
    return lambda match, row, place: np.int64(at(match, row))


@kernel
def _toss(
    ours: _Parent,
    theirs: _Parent,
    match: Any,
    genomes: Array,
    keys: Array,
    changed: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        first, other = ours.offsets[genomes[i]], theirs.offsets[genomes[i]]
        size, others = ours.offsets[genomes[i] + 1] - first, theirs.offsets[genomes[i] + 1] - other
        count = 0
        for block in range((size + 63) >> 6):
            coins = word(keys[i], block)
            if size - 64 * block < 64:
                coins &= (np.uint64(1) << np.uint64(size - 64 * block)) - np.uint64(1)
            while coins:  # Visit only the heads: there is then no coin to mispredict.
                place = 64 * block + count_bits(~coins & (coins - np.uint64(1)))
                coins &= coins - np.uint64(1)
                found = _place_in_mate(match, first + place, place)
                if 0 <= found < others and may_change(ours.open_rows, first + place) & may_change(
                    theirs.open_rows, other + found
                ):
                    value = at(theirs.values, other + found)
                    count += value != at(ours.values, first + place)
                    ours.values[np.uint64(first + place)] = value
        changed[i] = count
