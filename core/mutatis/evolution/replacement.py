"""From a generation's scores to the next population."""

from typing import NamedTuple, cast

import numpy as np

from mutatis.errors import PluginError
from mutatis.evolution.breeding import Cohort
from mutatis.evolution.selection import indices_from
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Champion, Members, State
from mutatis.extension.generation import Contest
from mutatis.extension.strategy import Survival
from mutatis.genome.population import Population, gather
from mutatis.genome.sizes import genome_sizes
from mutatis.kernels.compiler import Array


class Replacement(NamedTuple):
    """One generation as it was told.

    The candidates are the newcomers, and then the old members in the cohort's order.
    """

    before: State
    cohort: Cohort
    newcomers: Population
    old: Population  # As it stood, but for any training.
    members: Members
    scores: Array  # Of the members' fitness, with no penalty for size.
    fresh: Array  # The candidates that have just been scored.
    places: Array  # Of each old member, among the candidates.

    @staticmethod
    def of(
        state: State,
        cohort: Cohort,
        fitness: Array,
        trained: Population | None,
        settings: LoopSettings,
    ) -> Replacement:
        """`fitness` and `trained` have the newcomers that were asked, and then the retested."""
        count = len(cohort.newcomers)
        newcomers, places = cohort.newcomers, np.empty(len(cohort.order), np.int64)
        places[cohort.order] = np.arange(count, count + len(places))
        members, stayers = _candidates(state, cohort), state.population or newcomers
        fresh = np.arange(count + cohort.retested)
        if cohort.asked is not None:
            fresh = np.append(cohort.asked, fresh[count:])
        members.fitness[fresh] = fitness
        if trained is not None:
            asked = len(fresh) - cohort.retested
            newcomers = newcomers.overwritten(fresh[:asked], trained[:asked])
            stayers = stayers.overwritten(cohort.order[: cohort.retested], trained[asked:])
        scores = settings.scores(members.fitness)
        return Replacement(state, cohort, newcomers, stayers, members, scores, fresh, places)

    def genomes(self, candidates: Array) -> Population:
        """These candidates, in this order."""
        count = len(self.newcomers)
        if count == len(candidates) and candidates.tobytes() == np.arange(count).tobytes():
            return self.newcomers
        places = np.concatenate([np.arange(count), count + self.cohort.order])
        return gather([self.newcomers, self.old], places[candidates])

    def sizes(self, born_before: int | None = None) -> Array:
        """Each candidate's size."""
        old = genome_sizes(self.old, born_before)[self.cohort.order]
        return np.concatenate([genome_sizes(self.newcomers, born_before), old])

    def entrant(self, candidate: int) -> Champion:
        """One of the candidates, to compete for the title."""
        fitness, ids, *_ = self.members
        genome = self.genomes(np.array([candidate]))
        return Champion(genome, fitness.item(candidate), ids.item(candidate), self.before.memory)

    def best(self, least: float = -np.inf) -> Champion | None:
        """The smallest of the best that were just scored, unless its score is below `least`."""
        scores = self.scores[self.fresh]
        if not len(scores) or (top := scores.item(scores.argmax())) == -np.inf or top < least:
            return None
        tied = self.fresh[scores == top]
        return self.entrant(tied.item(self.sizes()[tied].argmin() if len(tied) > 1 else 0))

    def parent_scores(self, settings: LoopSettings) -> Array:
        """What each child has to beat.

        A parent that was not scored beside its child is taken to have moved as those that were.
        """
        cohort, fitness = self.cohort, self.members.fitness
        own = self.places[cohort.parents]
        if self.before.scores_last or not cohort.retested:
            return self.scores[own]
        retested = cohort.order[: cohort.retested]
        with np.errstate(invalid="ignore", over="ignore"):
            moves = fitness[self.places[retested]] - self.before.members.fitness[retested]
            shift = np.median(moves[np.isfinite(moves)]) if np.isfinite(moves).any() else 0.0
            is_fresh = own < len(cohort.newcomers) + cohort.retested
            return settings.scores(np.where(is_fresh, 0, shift) + fitness[own])

    def survivors(self, settings: LoopSettings, rng: np.random.Generator) -> tuple[Array, Array]:
        """The next population, and its sizes. One whose score is out of date only fills a gap."""
        state, cohort, count = self.before, self.cohort, len(self.cohort.newcomers)
        sizes = self.sizes(state.now - settings.newborn_age)
        scores = settings.penalised(self.scores, sizes).copy()
        if not state.scores_last:
            scores[count + cohort.retested :] = -np.inf
        contest = Contest(scores, sizes, count, self.places[cohort.parents])
        size = min(cohort.size, len(scores))
        if cohort.mutator is None:  # Founders, broods and rescored members have no elites.
            kept = contest.ranking[:size] if size < len(scores) else np.arange(size)
            return kept, sizes[kept]
        survival = cast(Survival, state.strategies["survival"])
        kept = indices_from(survival, survival.survive(contest, size, rng), len(scores), size)
        if np.count_nonzero(np.bincount(kept)) < size:
            raise PluginError(f"{survival.blame} must return different indices, got {kept!r:.60}.")
        return kept, sizes[kept]


def _candidates(state: State, cohort: Cohort) -> Members:
    """The newcomers, of whom children start with their parents' figures, and the old members."""
    children, count = len(cohort.parents), len(cohort.newcomers)
    members = state.members.take(np.concatenate([cohort.parents, cohort.order]))
    ids = np.arange(state.births, state.births + count)
    members.ids[:children] = ids[:children]
    if cohort.records:
        members.strengths[:children] = cohort.records.strengths
    if not (strangers := count - children):
        return members
    arrivals = np.full(strangers, state.now if state.generation else 0)
    own = np.empty(strangers), ids[children:], ids[children:], np.ones(strangers), arrivals
    pairs = zip(members, own, strict=True)
    return Members(*[np.concatenate([old[:children], new, old[children:]]) for old, new in pairs])
