"""The title under noise. It is won in stages, each on fresh seeds.

race         The champion and its challengers meet the same seeds, until one leads.
test         If the winner seems to reach the target, a sequential test says whether it does.
measurement  The winner is scored on seeds that decide nothing, and takes the title.
"""

import math

import numpy as np

from mutatis.evolution.budget import Budget
from mutatis.evolution.noise import mean_fitness
from mutatis.evolution.probing import Confirm
from mutatis.evolution.replacement import Replacement
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.significance import LOOKS, is_behind, is_outlier, verdict
from mutatis.evolution.state import Champion, PlayOff, State, Trial
from mutatis.extension.generation import rank
from mutatis.genome.sizes import genome_sizes
from mutatis.kernels.compiler import Array

# What races may take for each genome that the search scores; more while the target is in sight.
_SHARE, _SHARE_NEAR_THE_TARGET = 0.1, 0.3
_ROUNDS, _MOST_CONTENDERS = 3, 8
_MEASUREMENTS = 100  # They leave a standard error of a tenth of the noise.
_LEAST_MEASUREMENTS = 4
_SCORES_BETWEEN_CHECKS = 50
_MOST_EVIDENCE = 100


def prepare(state: State, budget: Budget, settings: LoopSettings) -> tuple[State, Trial, int]:
    """The state at its next stage, that stage's trial, and what the search may still score."""
    if state.champion is None:
        return state, Trial(), budget.scores
    own = state.play_off
    if own.stage == "closed" or (own.is_final and budget.is_unlimited):  # The caller goes on.
        own = own.afresh()._replace(evidence=own.evidence, nominee=own.nominee)
    if own.stage == "waiting" and own.debt <= 0 and not state.solved:
        own = _race(state, own, settings, min(max(budget.spent // 40, 12), 96), _ROUNDS)
    trial, room = _trial(state, own, budget), 0
    if own.is_final and own.stage == "race" and trial.size >= budget.scores:
        own = own._replace(stage="measurement", contenders=own.contenders[:1])
        trial = _trial(state, own, budget)
    elif not (own.is_final or own.has_passed):
        is_testing = own.stage == "test"  # The search waits, and a pass needs no final race.
        total = budget.spent + budget.scores
        spare = budget.scores - trial.size - _measurements(total)
        spare -= 0 if is_testing else _final_race(total)
        is_short = spare < (0 if is_testing else max(state.searched, 1))
        is_long = state.generation + budget.generations >= 4 * _ROUNDS
        if is_short or budget.generations <= (_ROUNDS if is_long and not is_testing else 1):
            own = _final(state, own, budget, settings, takes_all=is_short)
            trial = _trial(state, own, budget)
        elif not is_testing:
            room = spare
    return state._replace(play_off=own), trial, room


def _final(
    state: State, own: PlayOff, budget: Budget, settings: LoopSettings, *, takes_all: bool
) -> PlayOff:
    """The last race. It takes all the evaluations that are left, or else the last generations."""
    total = budget.spent + budget.scores * takes_all
    measurements = min(_measurements(total), budget.scores)
    allowance = budget.scores - measurements if takes_all else _final_race(total)
    rounds = min(_ROUNDS, budget.generations - 1)
    own = _race(state, own, settings, allowance, rounds, is_final=True)
    own = own._replace(measurements=0 if takes_all else measurements)
    if rounds and allowance >= rounds * len(own.contenders):
        return own
    assert state.champion is not None
    return own._replace(stage="measurement", contenders=(state.champion,))


def _measurements(total: int) -> int:
    return min(max(total // 15, 2), _MEASUREMENTS)


def _final_race(total: int) -> int:
    return min(max(total // 20, 2 * _ROUNDS), 400)


def _race(
    state: State,
    own: PlayOff,
    settings: LoopSettings,
    allowance: int,
    rounds: int,
    *,
    is_final: bool = False,
) -> PlayOff:
    entrants = [own.nominee, state.champion, *own.contenders]
    room = min(max(allowance // 12, 2), _MOST_CONTENDERS) if is_final else 2
    if is_final and state.population is not None:
        scores = settings.scores(state.members.fitness)
        entrants += map(state.member, rank(scores, genome_sizes(state.population))[:room].tolist())
    unique: dict[int, Champion] = {}
    for each in entrants:
        if each and (each.id not in unique or each is state.champion):
            unique[each.id] = each
    contenders = tuple(unique.values())[:room]
    return own._replace(
        stage="race",
        contenders=contenders,
        scores=np.empty((len(contenders), 0)),
        allowance=allowance,
        rounds=rounds,
        measurements=max(allowance // 4, _LEAST_MEASUREMENTS),
        is_final=is_final,
    )


def _trial(state: State, own: PlayOff, budget: Budget) -> Trial:
    if own.stage == "race":
        # A budget of timesteps shrinks as episodes get longer, and the measurement needs its part.
        allowance = min(own.allowance, budget.scores - _measurements(budget.spent + budget.scores))
        return Trial(own.contenders, max(allowance // own.rounds // len(own.contenders), 1))
    if own.stage == "test":
        known = own.scores.shape[1]
        return Trial(own.contenders, next(look for look in LOOKS if look > known) - known)
    if own.stage == "measurement":
        return Trial(own.contenders, min(own.measurements or budget.scores, budget.scores))
    assert state.champion is not None
    return Trial((state.champion,), int(budget.spent - own.checked >= _SCORES_BETWEEN_CHECKS))


def judge(
    state: State,
    replacement: Replacement | None,
    trial: Trial,
    fitness: Array,
    budget: Budget,
    settings: LoopSettings,
    confirm: Confirm,
) -> State:
    """The state after this generation's trial, whose `fitness` has a row for each entrant."""
    state = _nominate(state, replacement, settings) if replacement else state
    if not trial.size:
        return state
    own, scores = state.play_off, settings.scores(fitness)
    if own.stage == "waiting":
        return _check(state, scores.item(), budget, settings)
    own = own._replace(debt=own.debt + trial.size)
    if own.stage == "measurement":
        return _install(state._replace(play_off=own), fitness[0], budget)
    own = own._replace(scores=np.hstack([own.scores, scores]))
    if own.stage == "race":
        return state._replace(play_off=_after_round(own, trial.size, settings, solved=state.solved))

    assert settings.target_score is not None
    margins = own.scores[0] - settings.target_score
    passed, spent = verdict(margins, own.tests, own.shortfall), 0
    own = own._replace(shortfall=float(-margins[np.isfinite(margins)].min(initial=-own.shortfall)))
    if passed:
        passed, spent = confirm(own.contenders[0])
    if passed is not None:
        own = own._replace(
            stage="measurement", has_passed=passed, evidence=own.scores[0, -_MOST_EVIDENCE:]
        )
    if passed and np.ptp(own.scores):
        own = own._replace(measurements=_MEASUREMENTS)
    return state._replace(play_off=own, evaluations=state.evaluations + spent)


def _nominate(state: State, replacement: Replacement, settings: LoopSettings) -> State:
    own, cohort, index = state.play_off, replacement.cohort, replacement.cohort.proposal.nominee
    if (
        index is not None
        and 0 <= index < len(cohort.parents)
        and np.isfinite(replacement.members.fitness[index])
    ):
        nominee: Champion | None = replacement.entrant(index)
    else:
        nominee = replacement.best()
    if nominee is None:
        return state
    target = settings.target_score
    is_near = target is not None and settings.sign * nominee.fitness >= target
    earned = cohort.scored * cohort.repeats * (_SHARE_NEAR_THE_TARGET if is_near else _SHARE)
    own = own._replace(nominee=nominee, debt=max(own.debt - earned, 0))
    return state._replace(play_off=own, champion=state.champion or nominee)


def _check(state: State, score: float, budget: Budget, settings: LoopSettings) -> State:
    """Take one more score of the champion. If its fitness has changed, it must race again."""
    own = state.play_off._replace(checked=budget.spent)
    assert state.champion is not None
    if not math.isfinite(score):
        return state._replace(play_off=own)
    if not is_outlier(score, own.evidence):
        return state._replace(
            play_off=own._replace(evidence=np.append(own.evidence, score)[-_MOST_EVIDENCE:])
        )
    champion = state.champion._replace(fitness=settings.sign * score, error=None)
    return state._replace(champion=champion, solved=False, play_off=own._replace(debt=0))


def _after_round(own: PlayOff, spent: int, settings: LoopSettings, *, solved: bool) -> PlayOff:
    means = settings.scores(settings.sign * mean_fitness(own.scores.T, 1))
    order = rank(means, np.array([genome_sizes(each.genome).item() for each in own.contenders]))
    leader, rounds = order.item(0), own.rounds - 1
    rivals = [c for c in order[1:].tolist() if not is_behind(own.scores[c], own.scores[leader])]
    # The final race takes all its rounds, so that the run has all its generations.
    rivals = rivals or order[1:2].tolist() * own.is_final
    kept = [leader, *rivals[: max(len(order) // 2 - 1, 1) if rounds else 0]]
    own = own._replace(
        contenders=tuple(own.contenders[each] for each in kept),
        scores=own.scores[kept],
        allowance=own.allowance - spent,
        rounds=rounds,
    )
    if rounds and (len(kept) > 1 or own.is_final):
        return own
    own, target = own._replace(evidence=own.scores[0]), settings.target_score
    if target is not None and means[leader] >= target and not (own.is_final or solved):
        return own._replace(stage="test", scores=np.empty((1, 0)), tests=own.tests + 1)
    return own._replace(stage="measurement")


def _install(state: State, fitness: Array, budget: Budget) -> State:
    """Give the title to the winner, with the mean of its measurements."""
    own, champion, is_finite = state.play_off, state.champion, bool(np.isfinite(fitness).any())
    if is_finite:
        champion = own.contenders[0].measured(fitness)
    following = own._replace(
        stage="closed" if own.is_final else "waiting",
        contenders=(),
        is_final=False,
        has_passed=False,
        checked=budget.spent,
    )
    return state._replace(
        champion=champion, solved=own.has_passed and is_finite, play_off=following
    )
