"""How much of a generation's fitness is noise, and so how many seeds each genome should meet."""

import math

import numpy as np

from mutatis.evolution.state import NoiseLevel, State
from mutatis.kernels.compiler import Array

_MOST_REPEATS = 16
# Seeds are added until this share of the variance between genomes' means is real. More would be
# wasted, since selection averages over genomes and generations too.
_WANTED_RELIABILITY = 0.4
_LEAST_GENERATIONS = 25  # A generation takes at most this part of the evaluations so far.
_GENERATIONS_BETWEEN_ESTIMATES = 10
_SMOOTHING = 0.25


def repeats_for(state: State, children: int, proposed: int | None) -> int:
    """How many seeds each genome of the next generation meets."""
    if not state.is_noisy or state.trains:
        return 1
    repeats = proposed or 1
    if proposed is None and state.noise:
        doubt = state.noise.ranking / max(1 - state.noise.ranking, 1e-3)
        needed = math.ceil(doubt * _WANTED_RELIABILITY / (1 - _WANTED_RELIABILITY))
        affordable = state.births // (_LEAST_GENERATIONS * children)
        repeats = max(min(needed, affordable, _MOST_REPEATS), 1)
    is_due = state.generation % _GENERATIONS_BETWEEN_ESTIMATES == _GENERATIONS_BETWEEN_ESTIMATES - 1
    return max(repeats, 2) if is_due else repeats


def estimate(level: NoiseLevel | None, fitness: Array) -> NoiseLevel | None:
    """The level after a generation with a row for each seed, by a two-way analysis of variance."""
    table = fitness[:, np.isfinite(fitness).all(axis=0)]
    seeds, genomes = table.shape
    if seeds < 2 or genomes < 3 or not (width := np.ptp(table)) or not np.isfinite(width):
        return level
    table = (table - table.mean()) / width
    by_genome, by_seed = table.mean(axis=0), table.mean(axis=1, keepdims=True)
    residual = ((table - by_genome - by_seed) ** 2).sum() / ((seeds - 1) * (genomes - 1))
    real = by_genome.var(ddof=1) - residual / seeds
    shared = max(by_seed.var(ddof=1) - residual / genomes, 0)
    if real + residual < 1e-12:  # The genomes are all alike, but for rounding in single precision.
        return level
    # A share may pass 1 here: clipping each estimate would bias their average.
    found = 1 - real / (real + residual + shared), residual / (real + residual)
    old = level or found
    return NoiseLevel(*(float(a + _SMOOTHING * (b - a)) for a, b in zip(old, found, strict=True)))


def mean_fitness(fitness: Array, sign: int) -> Array:
    """The mean of each column. A failed evaluation counts as the worst one that did not fail."""
    if (finite := np.isfinite(fitness)).all():
        return fitness.mean(axis=0)
    worst = sign * (sign * fitness[finite]).min(initial=np.inf)
    return np.where(finite.any(axis=0), np.where(finite, fitness, worst).mean(axis=0), np.nan)
