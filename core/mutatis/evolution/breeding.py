"""The two ways in which a population makes the next one's candidates."""

from typing import NamedTuple

import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution.selection import Select
from mutatis.evolution.settings import LoopSettings
from mutatis.extension.preset import Brood
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.mutation.brood import MOST_CHILDREN, propose_batch
from mutatis.mutation.mutator import Mutator
from mutatis.mutation.records import Records
from mutatis.mutation.rules import Rules
from mutatis.parallel.placement import Placement

NOBODY = np.empty(0, np.int64)


class Streams(NamedTuple):
    """Separate generators, so that a change in one part of the loop does not shift the others."""

    initialisation: np.random.Generator
    selection: np.random.Generator
    mutation: np.random.Generator
    evaluation: np.random.Generator


class Standing(NamedTuple):
    """A scored population, and the terms on which it breeds."""

    population: Population
    scores: Array  # With the size penalty; more is better, and -inf is not finite.
    generation: int  # The children's.
    budget: int
    strength: float
    placement: Placement

    def ranking(self) -> Array:
        """Best first. Children stand first, so on a tie they win, and the search drifts."""
        return np.argsort(-self.scores, kind="stable")

    def finite(self) -> Array:
        return np.flatnonzero(np.isfinite(self.scores))


class Proposal(NamedTuple):
    """Genomes to score, children first, and what goes with their scores."""

    parts: list[Population]
    records: Records | None = None
    parents: Array = NOBODY  # Of the children, in the last population.
    survivors: Array = NOBODY  # Those of the last population that keep their fitness.


def by_selection(
    standing: Standing, settings: LoopSettings, streams: Streams, mutator: Mutator, select: Select
) -> Proposal:
    """Elites, immigrants, and one child each of selected parents."""
    population, ranking, finite = standing.population, standing.ranking(), standing.finite()
    elites = ranking[: min(settings.elite_count, len(finite))]
    retested = elites[: standing.budget if settings.noisy else 0]
    room = min(settings.population - len(elites), standing.budget - len(retested))
    immigrants = min(settings.immigrant_count, room)

    def choose(count: int) -> Array:
        if not len(finite):
            return streams.selection.integers(len(population), size=count)
        chosen = np.asarray(select(standing.scores[finite], count, streams.selection))
        if chosen.shape != (count,) or (count and chosen.dtype.kind not in "iu"):
            raise MutatisError(f"select must return {count} indices, got {chosen!r:.60}.")
        return finite[chosen.astype(np.int64)]

    parents = choose(room - immigrants)
    offspring = mutator.mutate(
        population[parents],
        streams.mutation,
        mates=population[choose(len(parents))]
        if mutator.needs_mates(population.encoding)
        else None,
        generation=standing.generation,
        strength=standing.strength,
        workers=standing.placement.workers,
        executor=standing.placement.executor,
    )
    parts = [offspring.children]
    if immigrants:
        founders = population.encoding.create(immigrants, streams.initialisation)
        parts.append(
            founders.replace(generation=np.full(immigrants, standing.generation, np.int32))
        )
    if len(retested):
        parts.append(population[retested])
    return Proposal(
        parts, offspring.records, parents, ranking[len(retested) : settings.population - room]
    )


def by_broods(
    standing: Standing, settings: LoopSettings, streams: Streams, brood: Brood, rules: Rules
) -> Proposal:
    """A brood from each of the elites, who then compete with their children."""
    population, ranking, finite = standing.population, standing.ranking(), standing.finite()
    elites = ranking[: len(finite)] if len(finite) else ranking
    retested = elites[: standing.budget if settings.noisy else 0]
    offspring = propose_batch(
        population[elites],
        streams.mutation,
        brood,
        max_children=min(settings.max_children or MOST_CHILDREN, standing.budget - len(retested)),
        per_kind=settings.per_kind,
        depth=settings.depth,
        constraints=rules.constraints,
        observers=rules.observers,
        generation=standing.generation,
        strength=standing.strength,
        workers=standing.placement.workers,
        executor=standing.placement.executor,
    )
    records = offspring.records
    if not len(records) + len(retested):
        raise MutatisError(
            f"no elite has a legal move in {brood.name}. Raise the caps, or freeze less."
        )
    roots = (
        [records.ancestry(child)[0].parent for child in range(len(records))]
        if settings.depth > 1
        else records.parents
    )
    parts = [offspring.children, population[retested]]
    return Proposal(parts, records, elites[roots], ranking[len(retested) :])
