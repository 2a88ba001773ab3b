"""What the crossovers share: each gene that both parents have comes from one of them."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
from numba import types

from mutatis.extension import Batch, Candidates, Edits, Operator
from mutatis.kernels import Array, at, count_bits, derive, kernel, spread
from mutatis.kernels.lowlevel import by_type, word

_COLUMNS_A_CALL = 6  # Compiling `_take` recurses once for each, and Python's stack is short.


@attrs.frozen(kw_only=True)
class Crossover(Operator):
    """An operator that reads a mate. It has one move, which chance fills in."""

    needs_mates: ClassVar[bool] = True

    def candidates(self, batch: Batch) -> Candidates:
        return Candidates.one_where(np.ones(len(batch.genomes), bool))


class _Parent(NamedTuple):
    offsets: Array
    columns: tuple[Array, ...]
    open_rows: Any


def inherit(batch: Batch, matches: Mapping[str, Array | None]) -> Edits:
    """Toss a coin for each shared row that both parents express, unless the first froze it.

    The row's genes travel together, except that each named group of them has a coin of its own.
    """
    population, mates, edits = batch.population, batch.mates, Edits()
    assert mates is not None
    encoding, genomes = population.encoding, batch.genomes
    for branch, (name, schema) in enumerate(encoding.schema.items()):
        ours, theirs, keys = population.tables[name], mates.tables[name], derive(batch.keys, branch)
        open_rows = encoding.mutable(population, name), encoding.expressed(mates, name)
        cost = 2 * len(ours) * len(genomes) / len(population)
        for place, group in enumerate(schema.groups):
            coins, tallies = derive(keys, place) if place else keys, []
            for start in range(0, len(group), _COLUMNS_A_CALL):
                names, tally = group[start : start + _COLUMNS_A_CALL], np.empty(len(genomes), int)
                columns = tuple([ours[column].copy() for column in names])
                sides = (
                    _Parent(ours.offsets, columns, open_rows[0]),
                    _Parent(theirs.offsets, tuple([theirs[c] for c in names]), open_rows[1]),
                )
                spread(_toss, len(genomes), cost, *sides, matches[name], genomes, coins, tally)
                tallies.append(tally)
                for column, values in zip(names, columns, strict=True):
                    edits.replace(name, column, values)
            edits.count(genomes, reduce(np.maximum, tallies))
    return edits


@by_type
def _take(ours: Any, row: Any, theirs: Any, other: Any) -> Any:
    """Copy a cell of each column, and say whether any differed."""

    def take(ours: Any, row: Any, theirs: Any, other: Any) -> Any:
        value = at(theirs[0], other)
        differs = value != at(ours[0], row)
        ours[0][np.uint64(row)] = value
        return differs | _take(ours[1:], row, theirs[1:], other)

    return take if len(ours) else lambda ours, row, theirs, other: False


@by_type
def _is_open(marks: Any, row: Any) -> Any:
    if marks == types.none:
        return lambda marks, row: True
    return lambda marks, row: at(marks, row) != 0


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
                if 0 <= found < others and _is_open(ours.open_rows, first + place) & _is_open(
                    theirs.open_rows, other + found
                ):
                    count += _take(ours.columns, first + place, theirs.columns, other + found)
        changed[i] = count
