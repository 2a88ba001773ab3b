"""From a generation's scores to the next state, and its statistics."""

from typing import NamedTuple

import attrs
import numpy as np

from mutatis.evolution.breeding import Proposal, standing
from mutatis.evolution.genes import mean_size
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Champion, Members, State
from mutatis.evolution.statistics import Context, Statistics
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array


class Replacement(NamedTuple):
    """One generation as it was told: the members before it, and the genomes that were scored."""

    before: Members
    proposal: Proposal
    genomes: Population
    scored: Members
    first_id: int
    scores: Array
    gains: Array  # By how much each child beat its parent; NaN where neither's fitness is finite.

    @staticmethod
    def of(
        state: State,
        proposal: Proposal,
        genomes: Population,
        fitness: Array,
        settings: LoopSettings,
    ) -> "Replacement":
        before, parents, retested = state.members, proposal.parents, proposal.retested
        ids = np.arange(state.births, state.births + len(fitness))
        scored = Members(fitness, ids, ids.copy(), np.ones(len(fitness)))
        if proposal.records:
            scored.founders[: len(parents)] = before.founders[parents]
            scored.strengths[: len(parents)] = proposal.records.strengths
        if len(retested):
            for column, old in zip(scored[1:], before[1:], strict=True):
                column[-len(retested) :] = old[retested]
        scores = settings.scores(fitness)
        with np.errstate(invalid="ignore", over="ignore"):
            gains = scores[: len(parents)] - settings.scores(before.fitness[parents])
        return Replacement(before, proposal, genomes, scored, state.births, scores, gains)


def succeed(
    state: State, replacement: Replacement, settings: LoopSettings, *, wins: bool, spent: int
) -> State:
    """The state with the next population and its leader.

    wins: whether the best genome that was scored solves the task.
    spent: the further evaluations that it took to find that out.
    """
    genomes, members, survivors = (
        replacement.genomes,
        replacement.scored,
        replacement.proposal.survivors,
    )
    evaluations, leader, attempt = (
        state.evaluations + len(genomes) + spent,
        state.leader,
        state.attempt,
    )
    best = int(replacement.scores.argmax())
    score = replacement.scores.item(best)
    # With noise, the best score ever seen is the luckiest one, so it has to be earned again.
    leads = leader is None or settings.noisy or score > settings.sign * leader.fitness
    if wins or (leads and score > -np.inf):
        leader = Champion(genomes[[best]], members.fitness.item(best), members.ids.item(best))
    if settings.restart:
        if attempt.mark is None:
            attempt = attrs.evolve(attempt, genes=mean_size(genomes))
        attempt = attempt.after(
            settings.restart, score, settings.target_score, evaluations, len(genomes)
        )
    if state.population is not None and len(survivors):
        genomes = concatenate([genomes, state.population[survivors]])
        members = members.joined(replacement.before.take(survivors))
    if len(genomes) > settings.population:
        kept = standing(genomes, members.fitness, state, settings)[1][: settings.population]
        genomes, members = genomes[kept], members.take(kept)
    return state._replace(
        evaluations=evaluations,
        births=state.births + len(replacement.genomes) - len(replacement.proposal.retested),
        solved=state.solved or wins,
        population=genomes,
        members=members,
        is_stale=False,
        attempt=attempt,
        leader=leader,
        former=None if wins else state.former,
    )


def measure(state: State, replacement: Replacement, settings: LoopSettings) -> Statistics:
    """The statistics of the generation that `succeed` has just made."""
    assert state.population is not None
    proposal, children, immigrants = replacement.proposal, len(replacement.gains), range(0)
    if proposal.mutator:
        immigrants = range(children, len(replacement.genomes) - len(proposal.retested))
    children_of = np.bincount(proposal.parents)
    context = Context(
        state.evaluations,
        state.attempt.number,
        proposal.species,
        len(set(state.members.founders.tolist())) - len(immigrants),
        children**2 / int(children_of @ children_of) if children else None,
    )
    return Statistics.of(
        state.population,
        state.members.fitness,
        direction=settings.direction,
        generation=state.now,
        records=proposal.records,
        improved=replacement.gains > 0,
        newborn_age=settings.newborn_age,
        immigrants=immigrants,
        context=context,
    )
