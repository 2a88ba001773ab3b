"""What one `ask` holds: the search's genomes, once for each seed, and then those on trial."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mutatis.evolution import play_off, probing
from mutatis.evolution.breeding import Breeder, Cohort
from mutatis.evolution.budget import Budget
from mutatis.evolution.state import State, Trial
from mutatis.extension.generation import Pool
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import draw_keys
from mutatis.kernels.rows import read_only


class Question(NamedTuple):
    """Genomes that are waiting for their fitness."""

    origin: State  # The state that was asked. The question is void once that is replaced.
    state: State  # The same, after any restart or a step of the play-off.
    budget: Budget
    cohort: Cohort | None  # None while the search waits for a trial.
    trial: Trial
    genomes: Population
    seeds: Array
    last_seed: int  # For the task's `confirm`.
    selection: Any  # The state of that stream, from which survival draws.
    is_cut: bool  # Whether a larger budget would have asked otherwise.

    @property
    def searched(self) -> int:
        """How many of the genomes are the search's."""
        return len(self.seeds) - self.trial.size

    def by_memory(self) -> Iterator[tuple[Array | None, slice]]:
        """Runs of the genomes that are scored under the same memory of the task."""
        memory, start, stop = self.state.memory, 0, self.searched
        for entrant in self.trial.entrants if self.trial.size else ():
            if not np.array_equal(entrant.memory, memory):  # type: ignore[arg-type]
                if stop > start:
                    yield memory, slice(start, stop)
                memory, start = entrant.memory, stop
            stop += self.trial.seeds
        yield memory, slice(start, stop)


def pose(origin: State, pool: Pool | None, breeder: Breeder, budget: Budget) -> Question:
    """Decide what the next generation scores."""
    settings, streams = breeder.settings, breeder.streams
    state, budget, trial = origin, budget.or_unlimited(), Trial()
    cohort: Cohort | None = None
    room, is_cut, is_watched = budget.scores, False, probing.is_watched(state, settings)
    if pool is None:
        cohort = breeder.found(state)
    elif state.is_stale:
        cohort = breeder.rescore(state, pool, room)
        state = state._replace(champion=None)
    else:
        if state.is_noisy:
            state, trial, room = play_off.prepare(state, budget, settings)
            is_cut = state.play_off.is_final
        elif is_watched:
            trial = probing.probes(state, budget, streams.evaluation)
            # One evaluation is kept back, so that the run ends with a look at its champion.
            room = 0 if state.watch.claims_target else max(room - max(trial.size, 1), 0)
        has_stalled = any(each.has_stalled for each in state.strategies.values())
        if has_stalled and room >= settings.population + len(state.migrants or ()):
            state = state.restarted(settings.strategies())
            cohort = breeder.found(state)
        elif room:
            cohort, is_cut = breeder.breed(state, pool, room), has_stalled
        is_last = budget.generations == 1 or budget.scores <= 1 + (cohort.scored if cohort else 0)
        if is_watched and is_last and not trial.size and state.champion:
            trial, is_cut = Trial((state.champion,), 1), True

    parts, seeds = [], []
    if cohort:
        parts = [cohort.newcomers if cohort.asked is None else cohort.newcomers[cohort.asked]]
        if cohort.retested and state.population is not None:
            parts.append(state.population[cohort.order[: cohort.retested]])
        parts *= cohort.repeats
        # Under noise they all meet the same seeds, so that luck cancels in the ranking.
        keys = draw_keys(streams.evaluation, cohort.repeats if state.is_noisy else cohort.scored)
        seeds.append(keys.repeat(cohort.scored) if state.is_noisy else keys)
    fresh = draw_keys(streams.evaluation, 1 + trial.seeds)
    if trial.size:
        parts += [entrant.genome[np.zeros(trial.seeds, int)] for entrant in trial.entrants]
        seeds += [fresh[1:]] * len(trial.entrants)
    return Question(
        origin,
        state,
        budget,
        cohort,
        trial,
        concatenate(parts),
        read_only(np.concatenate(seeds).view(np.int64)),
        fresh.item(0),
        streams.selection.bit_generator.state,
        is_cut or bool(cohort and cohort.is_cut),
    )
