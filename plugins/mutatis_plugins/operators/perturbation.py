"""The one distribution behind the parameter operators: choose genes, then reset or move each."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy import float32, int32

from mutatis.extension import Limits
from mutatis.kernels import Array, at, inline, kernel
from mutatis.kernels.compiler import by_type, copy_rows, multiply_add
from mutatis.kernels.keys import word
from mutatis.kernels.noise import BLOCK, NORMAL, UNIFORM, WAIT, fill_noise, fill_waits, noise_block

# Up to this rate it is quicker to jump from one chosen gene to the next than to visit them all.
_SPARSE_RATE = 0.2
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


class Genes(NamedTuple):
    """One tunable column, in coordinates. `mutable` and `born` are columns, or None.

    `ordered` is None for real numbers, true for whole numbers, and false for options.
    """

    offsets: Array
    values: Array
    mutable: Any
    born: Any
    generation: Array
    strengths: Array
    limits: Limits
    ordered: Any
    children: Array


class Chosen(NamedTuple):
    """The genomes to change, each with its key, its rate (or one for all) and its tally."""

    genomes: Array
    keys: Array
    rates: Any
    changed: Array


class _Odds(NamedTuple):
    """A gene whose uniform number is below `chosen` changes, and below `reset` it is reset."""

    chosen: Any
    reset: Any
    stretch: Any  # Spreads a number below `reset` over [0, 1) again, to draw the new value.


class _Genome(NamedTuple):
    start: int
    size: int
    oldest_newborn: Any
    adult: _Odds
    newborn: _Odds
    sigma_base: Any
    sigma_rel: Any


def perturb(
    columns: list[tuple[Genes, Distribution]], chosen: Chosen, start: int, stop: int
) -> None:
    """Write the chosen genomes' child values, and add up their changes."""
    # A kernel is compiled only if some genome may need it, and passes over the others.
    ways = [_visit_all, _jump]
    if isinstance(chosen.rates, float):
        ways = [_visit_all if _highest(columns[0][1], chosen.rates) > _SPARSE_RATE else _jump]
    for way in ways:
        for branch, (genes, distribution) in enumerate(columns):
            way(genes, distribution, chosen, branch, noise_block(), start, stop)


@inline
def _highest(distribution: Distribution, rate: Any) -> Any:
    return rate * distribution.newborn_rate if distribution.newborn_rate > 1 else rate


@kernel
def _visit_all(
    genes: Genes,
    distribution: Distribution,
    chosen: Chosen,
    branch: int,
    noise: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        rate, key, changed = at(chosen.rates, i), word(chosen.keys[i], -2 - branch), int32(0)
        if _highest(distribution, rate) <= _SPARSE_RATE:
            continue
        own = _genome(
            genes, distribution, chosen.genomes[i], rate, rate * distribution.newborn_rate
        )
        for block in range((own.size + BLOCK - 1) // BLOCK):
            count = min(BLOCK, own.size - block * BLOCK)
            fill_noise(key, block, count, noise)
            for place in range(count):
                moved = _move(genes, distribution, own, block * BLOCK + place, noise, place)
                changed = int32(changed + moved)
        chosen.changed[i] += changed


@kernel
def _jump(
    genes: Genes,
    distribution: Distribution,
    chosen: Chosen,
    branch: int,
    noise: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        rate, key = at(chosen.rates, i), word(chosen.keys[i], -2 - branch)
        if _highest(distribution, rate) > _SPARSE_RATE:
            continue
        jump_rate = max(_highest(distribution, rate), _LEAST_JUMP_RATE)
        chance = rate / jump_rate
        own = _genome(
            genes, distribution, chosen.genomes[i], chance, chance * distribution.newborn_rate
        )
        copy_rows((genes.children,), own.start, (genes.values,), own.start, own.size)
        if rate > 0:
            chosen.changed[i] += _jump_along(genes, distribution, own, key, jump_rate, noise)


@kernel
def perturb_rows(
    genes: Genes, distribution: Distribution, keys: Array, genomes: Array, rows: Array, noise: Array
) -> None:
    """Treat one row of each of these genomes as chosen. Each row becomes whether it changed."""
    for i in range(len(genomes)):
        own = _genome(
            genes, distribution, genomes[i], 1.0, np.float64(distribution.newborn_rate > 0)
        )
        fill_noise(keys[i], np.int64(0), np.int64(1), noise)
        rows[i] = _move(genes, distribution, own, rows[i], noise, 0)


@by_type
def _born_since(born: Any, row: Any, generation: Any) -> Any:
    if born == types.none:
        return lambda born, row, generation: False
    return lambda born, row, generation: at(born, row) >= generation


@by_type
def may_change(mutable: Any, row: Any) -> Any:
    if mutable == types.none:
        return lambda mutable, row: True
    return lambda mutable, row: at(mutable, row) != 0


@inline
def _odds(distribution: Distribution, chance: Any) -> _Odds:
    chosen = float32(min(chance, 1.0))
    reset = chosen * float32(distribution.reset_share)
    return _Odds(chosen, reset, float32(1) / reset)


@inline
def _genome(
    genes: Genes, distribution: Distribution, genome: Any, chance: Any, newborn_chance: Any
) -> _Genome:
    oldest = int32(
        max(genes.generation[genome] - distribution.newborn_age, 1)
    )  # Founders are born at 0.
    real = genes.values.dtype.type
    strength = real(genes.strengths[genome])
    return _Genome(
        genes.offsets[genome],
        genes.offsets[genome + 1] - genes.offsets[genome],
        oldest,
        _odds(distribution, chance),
        _odds(distribution, newborn_chance),
        real(distribution.sigma_base) * strength,
        real(distribution.sigma_rel) * strength,
    )


@inline
def _jump_along(
    genes: Genes, distribution: Distribution, own: _Genome, key: Any, rate: Any, noise: Array
) -> Any:
    changed, row, size = 0, -1, own.size
    for block in range(size + 1):
        expected = (size - row) * rate
        count = min(BLOCK, (int(expected + np.sqrt(expected)) | 15) + 1)
        fill_waits(key, block, count, rate, noise)
        fill_noise(key, block, count, noise)
        for i in range(count):
            row += 1 + int(noise[WAIT, i])
            if row >= size:
                return changed
            changed += _move(genes, distribution, own, row, noise, i)
    return changed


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
def _move(
    genes: Genes, distribution: Distribution, own: _Genome, row: Any, noise: Array, i: Any
) -> Any:
    """Write one child value, and say whether it changed. With no branch, this vectorises."""
    limits, place = genes.limits, own.start + row
    old, scale = at(genes.values, place), at(limits.scale, row)
    uniform, normal = noise[UNIFORM, i], noise[NORMAL, i]
    newborn = _born_since(genes.born, place, own.oldest_newborn)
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
    new = new if (uniform < chosen) & may_change(genes.mutable, place) else old
    genes.children[np.uint64(place)] = new
    return new != old
