"""The title under an exact fitness, and the probes that notice noise or a change.

Now and then the champion is scored again. If its fitness has moved, it is scored twice more in the
next generation. Two values that differ are noise, and so is a return to the first value. Two new
ones that agree are a change.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np

from mutatis.evolution.budget import Budget
from mutatis.evolution.replacement import Replacement
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Champion, State, Trial, Watch
from mutatis.genome.sizes import genome_sizes
from mutatis.kernels.compiler import Array

# Whether a genome that has reached the target solves the task, and the evaluations that took.
type Confirm = Callable[[Champion], tuple[bool, int]]

_SCORES_PER_PROBE = 100
_MOST_AT_ONCE = 8
# So many equal scores show, with 95% confidence, that under a tenth of a genome's scores differ.
_REPEATS_TO_SOLVE = 29
# While fitness keeps changing, no score can be repeated, so the target must be met this often.
_STREAK_TO_SOLVE = 20


def is_watched(state: State, settings: LoopSettings) -> bool:
    """Whether probes are sent."""
    is_open = settings.noisy is None and not (state.is_noisy or state.trains)
    return is_open and state.champion is not None


def probes(state: State, budget: Budget, rng: np.random.Generator) -> Trial:
    """The genomes to score again in this generation."""
    watch, champion = state.watch, state.champion
    assert champion is not None
    if watch.claims_target:
        repeats = _REPEATS_TO_SOLVE
        if watch.has_repeated_digits or not _is_round(champion.fitness):
            repeats = min(repeats, 2 * budget.spent // _SCORES_PER_PROBE - watch.probes)
        return Trial((champion,), max(min(repeats, budget.scores), 1))
    if watch.suspects:
        return Trial(watch.suspects[: max(budget.scores // 2, 1)], min(budget.scores, 2))
    due = max(budget.spent // _SCORES_PER_PROBE, 1) - watch.probes
    if due < 1 or state.population is None:
        return Trial()
    # The champion may be where noise does not show, as at the top of a bounded reward.
    own = due > 1 or watch.probes % 3 < 2
    others = rng.integers(len(state.population), size=min(due, _MOST_AT_ONCE, budget.scores) - own)
    return Trial((champion,) * own + tuple(map(state.member, others.tolist())), 1)


def _is_round(fitness: float) -> bool:
    """Whether it looks like a count, a share or a cap, which noise too gives again and again."""
    mantissa = abs(math.frexp(fitness)[0])  # So that the unit does not matter.
    return any(
        abs(Fraction(mantissa).limit_denominator(most) - mantissa) <= rounding
        for most, rounding in ((4096, 1e-13), (256, 6e-8))  # A share may be in single precision.
    )


def judge(
    state: State,
    replacement: Replacement | None,
    trial: Trial,
    fitness: Array,
    settings: LoopSettings,
    confirm: Confirm,
) -> State:
    """The state with its champion. `fitness` is the trial's, with a row for each entrant."""
    watch, champion = state.watch, state.champion
    if not watch.spread:
        watch = watch._replace(spread=_spread(state.members.fitness))
    if not (trial.size or watch.suspects):
        least = -np.inf if champion is None else settings.sign * champion.fitness
        least = least if settings.target_score is None else min(least, settings.target_score)
        newest = replacement and replacement.best(least)
        return _update_champion(state, watch, newest, settings, confirm)

    if not watch.suspects:
        watch = watch._replace(probes=watch.probes + trial.size)
    before = np.array([entrant.fitness for entrant in trial.entrants])
    has_failed = ~np.isfinite(fitness).any(axis=1) & np.isfinite(before)
    fitness = _without_accidents(fitness, before)
    now = fitness[:, :1].ravel()
    has_moved = _differ(before, now, watch.spread)
    former = np.array([watch.former.get(entrant.id, np.nan) for entrant in trial.entrants])
    has_returned = has_moved & np.isfinite(former) & ~_differ(former, now, watch.spread)
    if has_returned.any() or _differ(fitness[:, :1], fitness, watch.spread).any():
        return _found_noisy(state, trial, fitness)

    again = [e._replace(fitness=f) for e, f in zip(trial.entrants, now.tolist(), strict=True)]
    moved = [entrant for entrant, moves in zip(again, has_moved | has_failed, strict=True) if moves]
    moved += _retests_that_moved(replacement, watch.spread) if replacement else []
    newest = replacement and replacement.best()
    if moved:
        left = {
            e.id: e.fitness for e, moves in zip(trial.entrants, has_moved, strict=True) if moves
        }
        watch = watch._replace(former=left, claims_target=False)
        return _follow_change(state, watch, again, newest, moved[0], settings, confirm)
    if watch.claims_target:
        return state._replace(solved=True, watch=watch._replace(claims_target=False))
    newest = _best([*again, newest], settings) if watch.suspects else newest
    digits = any(math.isfinite(each.fitness) and not _is_round(each.fitness) for each in again)
    watch = Watch(
        watch.probes, watch.spread, has_repeated_digits=watch.has_repeated_digits or digits
    )
    return _update_champion(state, watch, newest, settings, confirm)


def _spread(fitness: Array) -> float:
    """The interquartile range."""
    ordered = np.sort(fitness[np.isfinite(fitness)])
    quarter = len(ordered) // 4
    return float(ordered.item(-1 - quarter) - ordered.item(quarter)) if len(ordered) else 0.0


def _without_accidents(fitness: Array, before: Array) -> Array:
    """A failure may be a lost worker, so another score of the same genome takes its place."""
    finite = np.where(np.isfinite(fitness), fitness, np.nan)
    spare = before if fitness.shape[1] == 1 else np.fmax.reduce(finite, axis=1, initial=np.nan)
    return np.where(np.isnan(finite), spare[:, None], fitness)


def _found_noisy(state: State, trial: Trial, fitness: Array) -> State:
    """The run may end here, so the champion's fresh scores take the place of its lucky one."""
    champion = state.champion
    for entrant, scores in zip(trial.entrants, fitness, strict=True):
        if champion and entrant.id == champion.id:
            champion = champion.measured(scores)
    return state._replace(champion=champion, is_noisy=True, solved=False, watch=Watch())


def _follow_change(
    state: State,
    watch: Watch,
    again: list[Champion],
    newest: Champion | None,
    moved: Champion,
    settings: LoopSettings,
    confirm: Confirm,
) -> State:
    """Only what has just been scored can hold the title. The old champion is tried again."""
    champion, target = state.champion, settings.target_score
    best = _best([*again, newest], settings)
    old = next((entrant for entrant in again if champion and entrant.id == champion.id), None)
    holds = old is not None and target is not None and settings.sign * old.fitness >= target
    suspects = {each.id: each for each in (best, old or champion, moved) if each}
    streak = watch.streak + 1 if holds else 0
    solved, spent = confirm(best) if best and streak >= _STREAK_TO_SOLVE else (False, 0)
    return state._replace(
        champion=best,
        solved=solved,
        evaluations=state.evaluations + spent,
        watch=watch._replace(suspects=tuple(suspects.values()), streak=streak),
    )


def _update_champion(
    state: State, watch: Watch, newest: Champion | None, settings: LoopSettings, confirm: Confirm
) -> State:
    champion, target = _best([state.champion, newest], settings), settings.target_score
    if (
        newest
        and not state.solved
        and target is not None
        and settings.sign * newest.fitness >= target
    ):
        holds, spent = confirm(newest)
        state = state._replace(evaluations=state.evaluations + spent)
        if holds:  # One score may be luck, unless fitness is known to be exact.
            must_repeat = settings.noisy is None and not state.trains
            watch = watch._replace(claims_target=must_repeat)
            return state._replace(champion=newest, solved=not must_repeat, watch=watch)
    return state._replace(champion=champion, watch=watch)


def _best(entrants: Iterable[Champion | None], settings: LoopSettings) -> Champion | None:
    """The fittest; of those the smallest, and of those the first."""
    finite = [each for each in entrants if each and math.isfinite(each.fitness)]
    top = max((settings.sign * each.fitness for each in finite), default=None)
    tied = [each for each in finite if settings.sign * each.fitness == top]
    if len(tied) < 2:
        return tied[0] if tied else None
    return min(tied, key=lambda each: genome_sizes(each.genome).item())


def _retests_that_moved(replacement: Replacement, spread: float) -> list[Champion]:
    """The first of them, if there is one."""
    state, cohort = replacement.before, replacement.cohort
    if state.memory is not None:  # The task scores them in another encoding each time.
        return []
    retested = cohort.order[: cohort.retested]
    places = replacement.places[retested]
    moved = _differ(state.members.fitness[retested], replacement.members.fitness[places], spread)
    return [replacement.entrant(place) for place in places[moved][:1].tolist()]


def _differ(first: Array, second: Array, spread: float) -> Array:
    """Whether two scores of one genome differ by more than rounding, in any unit."""
    with np.errstate(invalid="ignore", over="ignore"):
        gap, size = abs(first - second), np.maximum(abs(first), abs(second))
        # Single precision loses digits of a value; but a large offset must not hide real noise.
        single = np.minimum(1e-5 * size, 1e-3 * spread if spread else np.inf)
        rounding = np.maximum(np.maximum(single, 1e-12 * size), 1e-9 * spread)
        both = np.isfinite(first) & np.isfinite(second)
        differ: Array = np.where(both, gap > rounding, np.isfinite(first) != np.isfinite(second))
    return differ
