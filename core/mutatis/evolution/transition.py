"""From a question and its scores to the next state, and its statistics."""

import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.evolution import play_off, probing
from mutatis.evolution.breeding import pool_of
from mutatis.evolution.noise import estimate, mean_fitness
from mutatis.evolution.question import Question
from mutatis.evolution.replacement import Replacement
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import State
from mutatis.evolution.statistics import Progress, Statistics
from mutatis.extension.generation import Outcome, Pool
from mutatis.extension.strategy import Strategy
from mutatis.extension.task import Scores, Task
from mutatis.kernels.compiler import Array


def advance(
    question: Question,
    scores: Scores,
    settings: LoopSettings,
    cost: int,
    task: Task | None,
    confirm: probing.Confirm,
    rng: np.random.Generator,
) -> tuple[State, Replacement | None, Pool, Statistics]:
    """One generation: survival, the title, and what the strategies learn."""
    before, cohort, trial, searched = (
        question.state,
        question.cohort,
        question.trial,
        question.searched,
    )
    state = _charged(before, scores, cost)
    if settings.timesteps and not state.timesteps and np.isfinite(scores.fitness).any():
        raise MutatisError(
            f"evolution: timesteps is {settings.timesteps:,}, but the fitness counts no steps, so "
            "that budget would never be spent. Set evaluations in its place; or return "
            "mutatis.extension.Scores(fitness, timesteps=...) from a batched fitness."
        )
    replacement, kept, sizes = None, None, None
    if cohort:
        table = scores.fitness[:searched].reshape(cohort.repeats, -1)
        fitness = table[0] if cohort.repeats == 1 else mean_fitness(table, settings.sign)
        trained = scores.population and scores.population[: cohort.scored]
        replacement = Replacement.of(before, cohort, fitness, trained, settings)
        kept, sizes = replacement.survivors(settings, rng)
        state = state._replace(
            births=before.births + len(cohort.newcomers),
            searched=cohort.scored,
            population=replacement.genomes(kept),
            members=replacement.members.take(kept),
            migrants=None if len(cohort.newcomers) else before.migrants,
            is_stale=False,
            was_stale=before.is_stale,
            trains=before.trains or trained is not None,
            noise=estimate(before.noise, table) if cohort.repeats > 1 else before.noise,
        )
        # Genomes that were tuned without a memory would compute something else with one.
        may_remember = before.memory is not None or not (before.generation or before.has_start)
        if task and scores.details is not None and may_remember:
            state = state._replace(memory=task.remember(before.memory, scores.details[:searched]))

    results = scores.fitness[searched:].reshape(len(trial.entrants), trial.seeds)
    if before.is_noisy:
        state = play_off.judge(
            state, replacement, trial, results, question.budget, settings, confirm
        )
    else:
        state = probing.judge(state, replacement, trial, results, settings, confirm)

    pool = pool_of(after := state._replace(generation=before.generation + 1), settings, sizes)
    outcome = replacement and _outcome(replacement, after, pool, settings)
    if outcome:
        after = after._replace(
            strategies={k: _learnt(s, outcome) for k, s in after.strategies.items()}
        )
    return after, replacement, pool, _measure(state, replacement, outcome, kept, settings)


def _charged(state: State, scores: Scores, cost: int) -> State:
    state = state._replace(evaluations=state.evaluations + cost * len(scores.fitness))
    if scores.timesteps is None:
        return state
    taken = int(np.sum(scores.timesteps))
    # Episodes get longer as the search succeeds, and the champion's are the longest.
    pace = max(taken / len(scores.fitness), 0.9 * state.pace)
    return state._replace(timesteps=state.timesteps + taken, pace=pace)


def _outcome(replacement: Replacement, state: State, pool: Pool, settings: LoopSettings) -> Outcome:
    before, cohort, newcomers, _, members, scores, *_ = replacement
    count = len(cohort.parents)
    return Outcome(
        newcomers if count == len(newcomers) else newcomers[:count],
        scores[:count].copy(),
        replacement.parent_scores(settings),
        members.strengths[:count],
        cohort.proposal,
        pool,
        cohort.records.uses() if cohort.records else {},
        cohort.scored * cohort.repeats,
        cohort.species,
        changed=before.is_stale or bool(before.watch.suspects) or _is_alarmed(before, state),
    )


def _is_alarmed(before: State, after: State) -> bool:
    """Whether a check under noise has just shown that the champion's fitness has changed."""
    return before.is_noisy and before.standard_error is not None and after.standard_error is None


def _learnt(strategy: Strategy, outcome: Outcome) -> Strategy:
    if not isinstance(learnt := strategy.learn(outcome), type(strategy)):
        raise PluginError(
            f"{strategy.blame} must return the next strategy from `learn` or `update`, got "
            f"{learnt!r:.60}. Return attrs.evolve(self, ...), or self."
        )
    return learnt


def _measure(
    state: State,
    replacement: Replacement | None,
    outcome: Outcome | None,
    kept: Array | None,
    settings: LoopSettings,
) -> Statistics:
    assert state.population is not None
    cohort, strangers, parents = replacement and replacement.cohort, range(0), None
    if cohort and kept is not None and (children := len(cohort.parents)):
        counts, newcomers = np.bincount(cohort.parents), len(cohort.newcomers)
        parents = children**2 / int(counts @ counts)
        if newcomers > children and np.array_equal(kept[:newcomers], np.arange(newcomers)):
            strangers = range(children, newcomers)
    champion, error, noise = state.champion, state.standard_error, state.noise
    progress = Progress(
        state.evaluations,
        state.restarts,
        cohort.species if cohort else 1,
        _count_different(state.members.founders) - len(strangers),
        parents,
        champion.fitness if champion and error is not None else None,
        error,
        *([min(max(share, 0.0), 1.0) for share in noise] if noise else ()),
    )
    return Statistics.of(
        state.population,
        state.members.fitness,
        direction=settings.direction,
        generation=state.now,
        records=cohort and cohort.records,
        improved=outcome.scores > outcome.parent_scores if outcome else (),
        newborn_age=settings.newborn_age,
        immigrants=strangers,
        arrivals=state.members.arrivals,
        uses=outcome and outcome.uses,
        progress=progress,
    )


def _count_different(numbers: Array) -> int:
    ordered = numbers.copy()
    ordered.sort()
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
