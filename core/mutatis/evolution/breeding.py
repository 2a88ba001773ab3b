"""How a population makes the next one's candidates."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.evolution.duplicates import unchanged
from mutatis.evolution.founding import first_population, immigrants
from mutatis.evolution.noise import repeats_for
from mutatis.evolution.selection import couples, divide, in_turn, indices_from
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import NOBODY, State, Streams
from mutatis.extension.encoding import Encoding
from mutatis.extension.generation import Pool, Proposal, rank
from mutatis.extension.preset import Brood
from mutatis.extension.strategy import Allocator, Controller, Niching, Selector
from mutatis.genome.population import Population, concatenate
from mutatis.genome.sizes import genome_sizes
from mutatis.kernels.compiler import Array
from mutatis.mutation.brood import MOST_CHILDREN, propose_batch
from mutatis.mutation.mutator import Mutator
from mutatis.mutation.records import Offspring, Records
from mutatis.mutation.rules import Rules
from mutatis.mutation.schedule import value_at
from mutatis.mutation.steps import OneOf, Repeat, Step
from mutatis.parallel.dispatcher import Dispatcher


class Cohort(NamedTuple):
    """What the search wants scored in one generation. Indices of members are the last one's."""

    newcomers: Population  # Children, then founders and migrants.
    size: int  # Of the next population.
    order: Array = NOBODY  # The members that may stay, the first claim first.
    retested: int = 0  # How many of those, from the first on, are scored again.
    records: Records | None = None
    parents: Array = NOBODY  # Of the children; in a cone, at the root of each one's line.
    mates: Array | None = None
    mutator: Mutator | None = None
    proposal: Proposal = Proposal()
    species: int = 1
    repeats: int = 1  # The seeds that each genome meets.
    asked: Array | None = None  # The newcomers to score, if some just take their parents' fitness.
    is_cut: bool = False  # Whether a larger budget would have made it otherwise.

    @property
    def scored(self) -> int:
        """How many different genomes are scored."""
        return len(self.newcomers if self.asked is None else self.asked) + self.retested


class _Choice(NamedTuple):
    """Who breeds and who may stay, as indices of members."""

    parents: Array
    mates: Array | None
    proposal: Proposal
    order: Array
    elites: int
    size: int
    species: int

    def first(self, count: int) -> _Choice:
        """For no more than `count` children."""
        if count >= (wanted := len(self.parents)):
            return self

        def cut(value: Any) -> Any:
            is_list = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
            return value[:count] if is_list and len(value) == wanted else value

        context = {name: cut(value) for name, value in self.proposal.context.items()}
        strengths = cut(self.proposal.strengths)
        return self._replace(
            parents=self.parents[:count],
            mates=cut(self.mates),
            proposal=self.proposal._replace(strengths=strengths, context=context),
        )


def pool_of(state: State, settings: LoopSettings, sizes: Array | None = None) -> Pool:
    """The population as strategies see it. A caller that knows the members' sizes may give them."""
    assert state.population is not None
    if sizes is None:
        sizes = genome_sizes(state.population, state.now - 1 - settings.newborn_age)
    scores = settings.penalised(settings.scores(state.members.fitness), sizes)
    facts = state.now, state.evaluations, state.is_noisy, settings.target_score
    origins = state.has_start, state.trains
    return Pool(
        state.population, scores, rank(scores, sizes), state.members.strengths, *facts, *origins
    )


@attrs.define
class Breeder:
    """Makes cohorts, under settings that stay the same throughout a run."""

    start: Encoding | Population
    plan: Mutator | Brood
    rules: Rules
    settings: LoopSettings
    streams: Streams
    dispatcher: Dispatcher

    def found(self, state: State) -> Cohort:
        """The first generation, or the first after a restart."""
        founders = first_population(
            self.start,
            self.plan if isinstance(self.plan, Mutator) else None,
            self.settings.population,
            self.streams.initialisation,
            constraints=self.rules.constraints,
            generation=state.now,
        )
        joined = concatenate([founders, state.migrants]) if state.migrants else founders
        return Cohort(joined, self.settings.population)

    def rescore(self, state: State, pool: Pool, budget: int) -> Cohort:
        """The members, to be scored again; if the budget is short, the best of them."""
        count = len(pool.scores)
        if state.was_stale and budget > 2 * count:
            # The fitness changes in every generation, as in self-play. The search must go on.
            return self.breed(state, pool, budget - count)._replace(retested=count, repeats=1)
        room = max(budget // 2, 1) if state.is_noisy else budget  # The rest is for the play-off.
        order, is_cut = np.arange(count) if count <= room else pool.ranking, count > room
        size, retested = self.settings.population, min(count, room)
        return Cohort(pool.population[:0], size, order, retested, is_cut=is_cut or state.was_stale)

    def breed(self, state: State, pool: Pool, budget: int) -> Cohort:
        """The next generation, for which at most `budget` genomes can be scored."""
        retests = not state.scores_last
        if isinstance(self.plan, Brood):
            cohort = self._by_broods(state, pool, self.plan, budget, retests=retests)
        else:
            cohort = self._by_selection(state, pool, self.plan, budget, retests=retests)
        if retests or state.trains or not len(cohort.parents):
            return cohort
        children = len(cohort.parents)
        born = (
            cohort.newcomers if children == len(cohort.newcomers) else cohort.newcomers[:children]
        )
        # A failure may have been an accident, such as a lost worker, so it is not passed on.
        copies = unchanged(born, pool.population, cohort.parents)
        if not copies.any():
            return cohort
        copies &= np.isfinite(pool.scores[cohort.parents])
        asked = np.append((~copies).nonzero()[0], np.arange(children, len(cohort.newcomers)))
        return cohort._replace(asked=asked if len(asked) else np.zeros(1, np.int64))

    def _by_selection(
        self, state: State, pool: Pool, mutator: Mutator, budget: int, *, retests: bool
    ) -> Cohort:
        """Elites, immigrants, and one child each of selected parents."""
        migrants, settings = state.migrants, self.settings
        arrivals = settings.immigrant_count + len(migrants or ())
        wanted = self._select(state, pool, mutator, arrivals)

        # With a budget that is nearly spent, more of the last generation stay in their places.
        scored = len(wanted.parents) + arrivals + wanted.elites * retests
        repeats = repeats_for(state, len(wanted.parents), wanted.proposal.repeats)
        if is_cut := repeats * scored > budget:
            repeats = max(budget // scored, 1)
        retested = min(wanted.elites * retests, budget - 1)
        chosen = wanted.first(budget - retested)
        room = budget - retested - len(chosen.parents)

        if allocator := cast(Allocator | None, state.strategies.get("shares")):
            steps = _reweighed(
                mutator.plan(Encoding.of(pool.population.encoding)), allocator, state.now
            )
            mutator = Mutator(
                *steps, constraints=self.rules.constraints, observers=self.rules.observers
            )
        offspring = self._mutate(state, pool, mutator, chosen)
        parts = [offspring.children, *([migrants[:room]] if migrants else ())]
        if (founders := min(settings.immigrant_count, room - len(migrants or ()))) > 0:
            rng = self.streams.initialisation
            parts.append(immigrants(self.start, founders, rng, self.rules.constraints, state.now))
        return Cohort(
            concatenate(parts),
            chosen.size,
            chosen.order,
            retested,
            offspring.records,
            chosen.parents,
            chosen.mates,
            mutator,
            wanted.proposal,
            chosen.species,
            repeats,
            is_cut=is_cut,
        )

    def _select(self, state: State, pool: Pool, mutator: Mutator, arrivals: int) -> _Choice:
        """What selection wants, as the controller has amended it."""
        size, members = self.settings.population, len(pool.scores)
        species = divide(cast(Niching | None, state.strategies.get("species")), pool)
        finite = sum(map(len, species))
        order = pool.ranking
        if state.strategies.get("species"):
            order = np.append(in_turn(species), order[finite:])
        elites = min(self.settings.elite_count, finite)
        mated = mutator.needs_mates(Encoding.of(pool.population.encoding))
        pairs = self._couples(state, pool, species, max(size - elites - arrivals, 1), mated=mated)
        parents, mates, proposal = pairs[0], pairs[1] if mated else None, Proposal()

        if control := cast(Controller | None, state.strategies.get("control")):
            proposal = self._propose(control, pool, parents)
            if proposal.survivors is not None:
                first, others = (
                    indices_from(control, proposal.survivors, members),
                    np.ones(members, bool),
                )
                others[first] = False
                order, elites = np.concatenate([first, order[others[order]]]), len(first)
            if proposal.parents is not None:
                parents = indices_from(control, proposal.parents, members)
                size = len(parents) + arrivals + elites
                mates = None if mates is None else mates.take(np.arange(len(parents)), mode="wrap")
        return _Choice(parents, mates, proposal, order, elites, size, len(species))

    def _propose(self, control: Controller, pool: Pool, parents: Array) -> Proposal:
        proposal = control.propose(pool, parents, self.streams.control)
        if not isinstance(proposal, Proposal):
            raise PluginError(f"{control.blame} must return a Proposal, got {proposal!r:.60}.")
        return proposal

    def _mutate(self, state: State, pool: Pool, mutator: Mutator, chosen: _Choice) -> Offspring:
        parents, mates = chosen.parents, chosen.mates
        context = {**chosen.proposal.context, **_standing(state, pool, parents)}
        if mates is not None:
            context |= _standing(state, pool, mates, "mate_")
        return mutator.mutate(
            pool.population[parents],
            self.streams.mutation,
            mates=None if mates is None else pool.population[mates],
            generation=state.now,
            strength=chosen.proposal.strengths,
            context=context,
            workers=self.dispatcher.workers,
            executor=self.dispatcher.executor,
        )

    def _couples(
        self, state: State, pool: Pool, species: list[Array], count: int, *, mated: bool
    ) -> Array:
        rng, counts = self.streams.selection, [count]
        if not len(species[0]):
            return rng.integers(len(pool.scores), size=(1 + mated, count))
        if len(species) > 1:
            counts = cast(Niching, state.strategies["species"]).allot(species, pool.scores, count)
        chosen, selector = [], cast(Selector, state.strategies["select"])
        for members, own in zip(species, counts, strict=True):
            breeders = members[: max(round(self.settings.breeders * len(members)), 1)].copy()
            breeders.sort()
            chosen.append(breeders[couples(selector, pool.scores[breeders], own, rng, mated=mated)])
        return np.concatenate(chosen, axis=1) if len(chosen) > 1 else chosen[0]

    def _by_broods(
        self, state: State, pool: Pool, brood: Brood, budget: int, *, retests: bool
    ) -> Cohort:
        """A brood from each of the elites, who then compete with their children."""
        settings, proposal = self.settings, Proposal()
        elites = pool.ranking[: np.count_nonzero(np.isfinite(pool.scores)) or None]
        retested = min(len(elites) * retests, budget)
        migrants = state.migrants and state.migrants[: budget - retested]
        room = budget - retested - len(migrants or ())
        if control := cast(Controller | None, state.strategies.get("control")):
            proposal = self._propose(control, pool, elites)
        offspring = propose_batch(
            pool.population[elites],
            self.streams.mutation,
            brood,
            max_children=min(settings.max_children or MOST_CHILDREN, room),
            per_kind=settings.per_kind,
            depth=settings.depth,
            constraints=self.rules.constraints,
            observers=self.rules.observers,
            generation=state.now,
            strength=np.ravel(proposal.strengths).item(0),
            context={**proposal.context, **_standing(state, pool, elites)},
            workers=self.dispatcher.workers,
            executor=self.dispatcher.executor,
        )
        records, children = offspring.records, offspring.children
        if not (len(records) + retested or migrants):
            raise MutatisError(
                f"no elite has a legal move in {brood.name}. Raise the caps, or freeze less."
            )
        roots = records.parents
        if settings.depth > 1:
            roots = np.array([records.ancestry(c)[0].parent for c in range(len(records))], int)
        return Cohort(
            concatenate([children, migrants]) if migrants else children,
            settings.population,
            pool.ranking,
            retested,
            records,
            elites[roots],
            proposal=proposal,
            # A cone shares its cap among its depths, so it may feel the budget and not reach it.
            is_cut=room <= len(records) * settings.depth,
        )


def _standing(state: State, pool: Pool, members: Array, prefix: str = "") -> dict[str, object]:
    """What the loop tells operators of these members."""
    return {
        f"{prefix}fitness": state.members.fitness[members],
        f"{prefix}score": pool.scores[members],
    }


def _reweighed(steps: Sequence[Step], allocator: Allocator, generation: int) -> list[Step]:
    """A plan with the weights that this generation's children are to be made with."""

    def reweigh(step: Step, place: int) -> Step:
        if isinstance(step, Repeat):
            return Repeat(reweigh(step.step, place), step.times)
        given = np.array([value_at(weight, generation) for weight in step.weights], float)
        if len(given) == 1 or not given.any():
            return step
        names = [f"{place}:{operator.name}" for operator in step.operators()]
        weights = np.asarray(allocator.weigh(names, given), float)
        if weights.shape != given.shape or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise PluginError(
                f"{allocator.blame} must return {len(given)} finite weights from 0 up, not all 0; "
                f"got {weights!r:.60}."
            )
        return OneOf(step.options, tuple(weights.tolist()), step.probability)

    return [reweigh(step, place) for place, step in enumerate(steps)]
