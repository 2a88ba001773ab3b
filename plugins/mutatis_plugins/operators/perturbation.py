"""The samplers behind `gaussian` and its kin: choose genes, then reset or move each."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy import float32, int32

from mutatis.kernels import (
    Array,
    Cells,
    Workspace,
    at,
    cells_of,
    generation,
    helper,
    inline,
    size,
    strength,
)
from mutatis.kernels.lowlevel import (
    BLOCK,
    NORMAL,
    UNIFORM,
    WAIT,
    array_at,
    branch_of,
    by_type,
    cells_at,
    domain_of,
    fill_noise,
    fill_waits,
    multiply_add,
    overwrite,
    own_cells,
    peek,
    put,
    reserve,
    same_bits,
    to_coordinates,
    to_values,
)
from mutatis_plugins.operators.gene_engine import Target, mutable_rows

# Up to this rate it is quicker to jump from one chosen gene to the next than to visit them all.
SPARSE_RATE = 0.2
# Float32 cannot time longer jumps exactly, so lower rates jump at this one and thin the hits out.
_LEAST_JUMP_RATE = 2.0**-10


class Distribution(NamedTuple):
    """A chosen gene is reset with `reset_share`. Otherwise it gains a normal step."""

    reset_share: Any
    sigma_base: Any
    sigma_rel: Any
    newborn_age: Any
    newborn_sigma: Any
    newborn_rate: Any


class Ranges(NamedTuple):
    """A column's `Limits` in coordinates: one number each, or one for each row."""

    low: Any
    high: Any
    init_low: Any
    init_high: Any
    scale: Any
    centre: Any


class Genes(NamedTuple):
    """What the samplers know of a column.

    real: a number of the type that steps are taken in.
    born: the column of births, or None.
    converts: None if values are their own coordinates.
    ordered: None for real numbers, true for whole numbers, and false for options.
    """

    target: Target
    distribution: Distribution
    limits: Ranges
    real: Any
    born: Any
    converts: Any
    ordered: Any


class _Odds(NamedTuple):
    """A gene whose uniform number is below `chosen` changes, and below `reset` it is reset."""

    chosen: Any
    reset: Any
    stretch: Any  # Spreads a number below `reset` over [0, 1) again, to draw the new value.


class _Genome(NamedTuple):
    old: Cells
    new: Cells
    born: Any
    oldest_newborn: Any
    adult: _Odds
    newborn: _Odds
    sigma_base: Any
    sigma_rel: Any


@inline
def visit_all(genome: Workspace, genes: Genes, rate_bits: int, key: int) -> Any:
    """The sampler that draws for every gene."""
    target, rate = genes.target, same_bits(rate_bits, np.float64)
    noise = array_at(reserve(genome, 12 * BLOCK), float32, (3, BLOCK))
    rows, changed = size(genome, target.table), int32(0)
    is_masked, mutable = mutable_rows(genome, target.table, target.mutable)
    own = _genome(genome, genes, True, rate, rate * genes.distribution.newborn_rate)
    for block in range((rows + BLOCK - 1) // BLOCK):
        first, count = block * BLOCK, min(BLOCK, rows - block * BLOCK)
        fill_noise(branch_of(key, target.branch), block, count, noise)
        for place in range(count if is_masked else 0):
            noise[UNIFORM, place] = noise[UNIFORM, place] if mutable[first + place] else float32(2)
        for place in range(count):
            changed = int32(changed + _move(genes, own, first + place, noise, place))
    _put_back(genes.converts, genome, target, own)
    return np.int64(changed)


@inline
def jump(genome: Workspace, genes: Genes, rate_bits: int, key: int) -> Any:
    """The sampler that jumps from one chosen gene to the next."""
    target, rate = genes.target, same_bits(rate_bits, np.float64)
    noise = array_at(reserve(genome, 12 * BLOCK), float32, (3, BLOCK))
    boost = genes.distribution.newborn_rate
    jump_rate = max(rate * boost if boost > 1 else rate, _LEAST_JUMP_RATE)
    own = _genome(genome, genes, False, rate / jump_rate, rate / jump_rate * boost)
    is_masked, mutable = mutable_rows(genome, target.table, target.mutable)
    changed, row, rows, block = 0, -1, size(genome, target.table), 0
    while row < rows and rate > 0:
        expected = (rows - row) * jump_rate
        count = min(BLOCK, (int(expected + np.sqrt(expected)) | 15) + 1)
        fill_waits(branch_of(key, target.branch), block, count, jump_rate, noise)
        fill_noise(branch_of(key, target.branch), block, count, noise)
        for i in range(count):
            row += 1 + int(noise[WAIT, i])
            if row >= rows:
                break
            if not is_masked or mutable[row]:
                changed += _move(genes, own, row, noise, i)
        block += 1
    _put_back(genes.converts, genome, target, own)
    return changed


@inline
def force(genome: Workspace, genes: Genes, row: int, key: int) -> Any:
    """The sampler that treats one row as chosen."""
    noise = array_at(reserve(genome, 12 * BLOCK), float32, (3, BLOCK))
    own = _genome(genome, genes, False, 1.0, np.float64(genes.distribution.newborn_rate > 0))
    fill_noise(np.uint64(key), np.int64(0), np.int64(1), noise)
    changed = _move(genes, own, row, noise, np.int64(0))
    _put_back(genes.converts, genome, genes.target, own)
    return np.int64(changed)


@by_type
def _take_out(converts: Any, genome: Any, target: Any, writes_all: Any) -> Any:
    """The addresses of a column's coordinates, and of the child's, which may be the same."""
    if converts != types.none:
        return lambda converts, genome, target, writes_all: _coordinates(genome, target)

    def as_they_are(converts: Any, genome: Any, target: Any, writes_all: Any) -> Any:
        if writes_all:
            return overwrite(genome, target.column)
        address = own_cells(genome, target.column)
        return address, address

    return as_they_are


@helper
def _coordinates(genome: Workspace, target: Target) -> tuple[Any, Any]:
    rows, column = size(genome, target.table), target.column
    old = reserve(genome, 16 * rows)
    both = cells_at(old, np.float64, 2 * rows)
    for row in range(rows):
        both[row] = peek(genome, column, row)
    to_coordinates(domain_of(genome, column), both, rows)
    for row in range(rows):
        both[rows + row] = both[row]
    return old, old + 8 * rows


@by_type
def _put_back(converts: Any, genome: Any, target: Any, own: Any) -> Any:
    """Store the values at the child's coordinates. A cell that did not move keeps its bits."""

    def convert(converts: Any, genome: Any, target: Any, own: Any) -> None:
        rows, moved = size(genome, target.table), 0
        places = cells_at(reserve(genome, 8 * rows), np.int64, rows)
        for row in range(rows):  # The coordinates that moved go to the front.
            has_moved = own.new[row] != own.old[row]
            own.new[moved], places[moved] = own.new[row], row
            moved += has_moved
        to_values(domain_of(genome, target.column), own.new, moved)
        for i in range(moved):
            put(genome, target.column, places[i], own.new[i])

    return (lambda converts, genome, target, own: None) if converts == types.none else convert


@by_type
def _births(genome: Any, born: Any) -> Any:
    if born == types.none:
        return lambda genome, born: None
    return lambda genome, born: cells_of(genome, born[0], born[1])


@by_type
def _born_since(born: Any, row: Any, oldest: Any) -> Any:
    if born == types.none:
        return lambda born, row, oldest: False
    return lambda born, row, oldest: born[row] >= oldest


@by_type
def _like(real: Any, number: Any) -> Any:
    cast = float32 if real == types.float32 else np.float64
    return lambda real, number: cast(number)


@inline
def _odds(distribution: Distribution, chance: Any) -> _Odds:
    chosen = float32(min(chance, 1.0))
    reset = chosen * float32(distribution.reset_share)
    return _Odds(chosen, reset, float32(1) / reset)


@inline
def _genome(
    genome: Workspace, genes: Genes, writes_all: bool, chance: Any, newborn_chance: Any
) -> _Genome:
    distribution, rows, real = genes.distribution, size(genome, genes.target.table), genes.real
    old, new = _take_out(genes.converts, genome, genes.target, writes_all)
    factor = _like(real, strength(genome))
    return _Genome(
        cells_at(old, real, rows),
        cells_at(new, real, rows),
        _births(genome, genes.born),
        int32(max(generation(genome) - distribution.newborn_age, 1)),  # Founders are born at 0.
        _odds(distribution, chance),
        _odds(distribution, newborn_chance),
        _like(real, distribution.sigma_base) * factor,
        _like(real, distribution.sigma_rel) * factor,
    )


@by_type
def _new_value(ordered: Any, given: Any) -> Any:
    def real(ordered: Any, given: Any) -> Any:
        is_reset, fresh, _, moved, _, _, _ = given
        return fresh if is_reset else moved

    def discrete(ordered: Any, given: Any) -> Any:
        is_reset, fresh, old, moved, share, low, high = given
        if is_reset:
            return np.floor(fresh + 0.5)
        if not ordered:  # Any other option. An old value that is not among them lies at -1.
            other = np.floor(min(share, 1 - 2.0**-24) * (high + (old < 0)))
            return other + (0 <= old <= other)
        step = np.sign(moved - old) * max(np.floor(abs(moved - old) + 0.5), 1.0)
        is_blocked = old == (high if step > 0 else low)
        return old - step if is_blocked else old + step

    return real if ordered == types.none else discrete


@inline
def _move(genes: Genes, own: _Genome, row: Any, noise: Array, i: Any) -> Any:
    """Write one child value, and say whether it changed. With no branch, this vectorises."""
    limits, distribution = genes.limits, genes.distribution
    old, scale = own.old[row], at(limits.scale, row)
    uniform, normal = noise[UNIFORM, i], noise[NORMAL, i]
    newborn = _born_since(own.born, row, own.oldest_newborn)
    chosen = own.newborn.chosen if newborn else own.adult.chosen
    reset = own.newborn.reset if newborn else own.adult.reset
    stretch = own.newborn.stretch if newborn else own.adult.stretch
    normal = normal * float32(distribution.newborn_sigma) if newborn else normal

    moved = multiply_add(multiply_add(own.sigma_rel, abs(old), own.sigma_base * scale), normal, old)
    start, stop = at(limits.init_low, row) * scale, at(limits.init_high, row) * scale
    fresh = multiply_add(uniform, (stop - start) * stretch, start + at(limits.centre, row))
    low, high = at(limits.low, row), at(limits.high, row)
    share = (uniform - reset) / (chosen - reset)
    new = _new_value(genes.ordered, (uniform < reset, fresh, old, moved, share, low, high))
    new = new if new > low else low
    new = new if new < high else high
    new = new if uniform < chosen else old
    own.new[row] = new
    return new != old
