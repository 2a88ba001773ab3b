"""The draw: a walk along a keyed shuffle of the candidates, past any that are rejected."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mutatis.extension.operator import Operator
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import draw
from mutatis.kernels.rows import nth_of_equals, ranges

# trial(operator, batch, moves): the children that these moves would give, one for each genome.
Trial = Callable[[Operator, Batch, Array], Population]
_BYTES_ON_TRIAL = 1 << 25


class Drawn(NamedTuple):
    """Moves in the order drawn: each one's place in the batch, its rank and its key."""

    places: Array
    ranks: Array
    keys: Array


def walk(
    operator: Operator, batch: Batch, found: Candidates, wanted: int | None, trial: Trial
) -> Drawn:
    """Draw `wanted` moves (None for all) for each genome, or as many as the constraints leave."""
    counts = found.counts
    if not found.judges and wanted == 1:
        places = counts.nonzero()[0]
        if len(places) == len(counts):
            return Drawn(places, *draw(batch.keys, counts))
        return Drawn(places, *draw(batch.keys[places], counts[places]))
    left = counts if wanted is None else (counts > 0) * wanted
    if not found.judges:
        places = np.arange(len(counts)).repeat(left)
        return Drawn(places, *draw(batch.keys[places], counts[places], nth_of_equals(places)))

    # Most first draws pass. Where they fail, twice as many are tried each time, up to a budget.
    ends, walked, width = np.maximum(counts, left), np.zeros_like(counts), 1
    population, parts = batch.population, [Drawn(left[:0], left[:0], batch.keys[:0])]
    most = _BYTES_ON_TRIAL * len(population) // population.nbytes + 1
    while (steps := np.minimum(left * width, ends - walked)).any():
        steps = np.minimum(steps, most // np.count_nonzero(steps) + 1)
        places = np.arange(len(counts)).repeat(steps)
        ranks, keys = draw(batch.keys[places], counts[places], ranges(walked, steps))
        tried = batch.only(places)._replace(keys=keys)
        passed = judge(operator, tried, found.select(places, ranks), found, trial).nonzero()[0]
        passed = passed[nth_of_equals(places[passed]) < left[places[passed]]]
        parts.append(Drawn(places[passed], ranks[passed], keys[passed]))
        left = left - np.bincount(places[passed], minlength=len(left))
        walked, width = walked + steps, min(2 * width, most)
    places, ranks, keys = map(np.concatenate, zip(*parts, strict=True))
    order = places.argsort(kind="stable")
    return Drawn(places[order], ranks[order], keys[order])


def judge(operator: Operator, batch: Batch, moves: Array, found: Candidates, trial: Trial) -> Array:
    """Whether every constraint accepts each move. The batch may name a genome many times."""
    passed, loci = np.ones(len(moves), bool), operator.loci(batch, moves)
    for each in found.judges:
        passed &= each.allows(operator, batch, loci)
    if passed.any():
        genomes, mates = batch.genomes[passed], batch.mates
        parents = batch.population[genomes]
        before = [
            (each, excess)
            for each in found.judges
            if (excess := each.overshoot(parents)) is not None
        ]
        if before:
            alone = Batch(
                parents,
                np.arange(len(genomes)),
                batch.keys[passed],
                mates and mates[genomes],
                batch.strengths[genomes],
                batch.context.take(genomes),
            )
            children = trial(operator, alone, moves[passed])
            passed[passed] = np.all(
                [each.overshoot(children) <= np.maximum(was, 0) for each, was in before], axis=0
            )
    return passed
