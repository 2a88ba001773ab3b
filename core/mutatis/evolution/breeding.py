"""The ways in which a population makes the next one's candidates."""

import sys
from typing import Any, NamedTuple

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution.selection import Select, couples, settled_size
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.species import allot, in_turn
from mutatis.evolution.state import State, Streams
from mutatis.extension.encoding import Encoding
from mutatis.extension.preset import Brood
from mutatis.genome.population import Layout, Population
from mutatis.kernels.compiler import Array
from mutatis.mutation.brood import MOST_CHILDREN, propose_batch
from mutatis.mutation.mutator import Mutator
from mutatis.mutation.records import Records
from mutatis.mutation.rules import Rules
from mutatis.parallel.dispatcher import Dispatcher

NOBODY = np.empty(0, np.int64)


class Proposal(NamedTuple):
    """Genomes to score: children, then founders, then the retested. Indices are the last's."""

    parts: list[Population]
    records: Records | None = None
    parents: Array = NOBODY  # Of the children; in a cone, at the root of each one's line.
    mates: Array | None = None
    retested: Array = NOBODY
    survivors: Array = NOBODY  # Those that keep their fitness.
    species: int = 1
    mutator: Mutator | None = None


def standing(
    population: Population, fitness: Array, state: State, settings: LoopSettings
) -> tuple[Array, Array]:
    """Scores with the size penalty, and their ranking, best first.

    Children stand first in a population, so on a tie they win, and the search drifts.
    """
    scores = settings.scores(fitness)
    if penalty := settings.size_penalty:
        scores -= penalty * settled_size(population, state.now - 1, settings.newborn_age)
    return scores, np.argsort(-scores, kind="stable")


@attrs.define
class Breeder:
    """Makes proposals, under settings that stay the same throughout a run."""

    start: Encoding | Population
    plan: Mutator | Brood
    rules: Rules
    settings: LoopSettings
    select: Select
    streams: Streams
    dispatcher: Dispatcher

    def propose(self, state: State) -> Proposal:
        """What the next generation needs scored."""
        if state.population is None:
            return self._found(state)
        if state.is_stale:
            return Proposal([state.population], retested=np.arange(len(state.population)))
        if isinstance(self.plan, Brood):
            return self._by_broods(state, state.population, self.plan)
        return self._by_selection(state, state.population, self.plan)

    def budget(self, state: State) -> int:
        """The evaluations left. Past its budget the loop runs on, for callers with other rules."""
        return max((self.settings.evaluations or 0) - state.evaluations, 0) or sys.maxsize

    def _founders(self, encoding: Layout, count: int, state: State) -> Population:
        founders = encoding.create(count, self.streams.initialisation)
        return founders.replace(generation=np.full(count, state.now, np.int32))

    def _found(self, state: State) -> Proposal:
        start, size, rng = self.start, self.settings.population, self.streams.initialisation
        if isinstance(start, Encoding):
            return Proposal([self._founders(start, size, state)])
        copies = start[np.arange(size - len(start)) % len(start)]
        if isinstance(self.plan, Mutator):
            mates, generation = (
                rng.integers(len(start), size=len(copies)),
                state.now,
            )
            copies = self.plan.mutate(
                copies, rng, mates=start[mates], generation=generation
            ).children
        return Proposal([start, copies])

    def _terms(self, state: State) -> dict[str, Any]:
        return {
            "generation": state.now,
            "workers": self.dispatcher.workers,
            "executor": self.dispatcher.executor,
        }

    def _by_selection(self, state: State, population: Population, mutator: Mutator) -> Proposal:
        """Elites, immigrants, and one child each of selected parents."""
        settings, (control, shares, speciation) = self.settings, state.adaptation
        generation, budget = state.now, self.budget(state)
        scores, ranking = standing(population, state.members.fitness, state, settings)
        finite = int(np.count_nonzero(np.isfinite(scores)))
        species = [ranking[:finite]]
        if speciation and finite:
            species = speciation.divide(population, ranking[:finite])
            ranking = np.concatenate([in_turn(species), ranking[finite:]])
        elites = ranking[: min(settings.elite_count, finite)]
        retested = elites[: budget if settings.noisy else 0]
        # With a budget that is nearly spent, more of the last generation stay in their places.
        room = min(settings.population - len(elites), budget - len(retested))
        immigrants = min(settings.immigrant_count, room)
        mated = mutator.needs_mates(Encoding.of(population.encoding))
        if finite:
            chosen = self._couples(species, scores, room - immigrants, mated=mated)
        else:
            chosen = self.streams.selection.integers(
                len(population), size=(1 + mated, room - immigrants)
            )
        if shares:
            mutator = Mutator(
                *shares.reweigh(mutator.plan(Encoding.of(population.encoding)), generation)
            )
            mutator.rules = self.rules
        strength: Any = 1.0
        if control:
            ages = generation - population.generation[chosen[0]]
            strength = control.draw(state.members.strengths[chosen[0]], self.streams.control, ages)
        offspring = mutator.mutate(
            population[chosen[0]],
            self.streams.mutation,
            mates=population[chosen[1]] if mated else None,
            strength=strength,
            **self._terms(state),
        )
        parts = [offspring.children]
        if immigrants:
            parts.append(self._founders(population.encoding, immigrants, state))
        if len(retested):
            parts.append(population[retested])
        survivors = ranking[len(retested) : settings.population - room]
        mates = chosen[1] if mated else None
        return Proposal(
            parts, offspring.records, chosen[0], mates, retested, survivors, len(species), mutator
        )

    def _couples(self, species: list[Array], scores: Array, count: int, *, mated: bool) -> Array:
        chosen, counts = [], allot(species, scores, count) if len(species) > 1 else [count]
        for members, own in zip(species, counts, strict=True):
            breeders = np.sort(members[: max(round(self.settings.breeders * len(members)), 1)])
            places = couples(
                self.select, scores[breeders], own, self.streams.selection, mated=mated
            )
            chosen.append(breeders[places])
        return np.concatenate(chosen, axis=1)

    def _by_broods(self, state: State, population: Population, brood: Brood) -> Proposal:
        """A brood from each of the elites, who then compete with their children."""
        settings, budget, control = self.settings, self.budget(state), state.adaptation.control
        scores, ranking = standing(population, state.members.fitness, state, settings)
        elites = ranking[: np.count_nonzero(np.isfinite(scores)) or None]
        retested = elites[: budget if settings.noisy else 0]
        offspring = propose_batch(
            population[elites],
            self.streams.mutation,
            brood,
            max_children=min(settings.max_children or MOST_CHILDREN, budget - len(retested)),
            per_kind=settings.per_kind,
            depth=settings.depth,
            constraints=self.rules.constraints,
            observers=self.rules.observers,
            strength=control.draw(np.ones(1), self.streams.control).item() if control else 1.0,
            **self._terms(state),
        )
        records = offspring.records
        if not len(records) + len(retested):
            raise MutatisError(
                f"no elite has a legal move in {brood.name}. Raise the caps, or freeze less."
            )
        roots = records.parents
        if settings.depth > 1:
            roots = np.array(
                [records.ancestry(child)[0].parent for child in range(len(records))], int
            )
        parts = [offspring.children, population[retested]]
        return Proposal(parts, records, elites[roots], None, retested, ranking[len(retested) :])
