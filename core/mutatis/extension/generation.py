"""What the loop and its strategies tell each other about a generation.

They speak of scores, not of fitness: more is always better, and a failed evaluation is -inf.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array

_MOST_FOR_LEXSORT = 500


def rank(scores: Array, sizes: Array) -> Array:
    """Indices, best first. On a tie the smaller wins, then the earlier: so the search drifts."""
    if (count := len(scores)) <= _MOST_FOR_LEXSORT:
        return np.lexsort((sizes, -scores))
    # Sorts that are not stable are vectorised, so each of these is given keys with no ties.
    order = (-scores).argsort()
    ordered, levels = scores[order], np.zeros(count, np.int64)
    levels[order[1:]] = (ordered[1:] != ordered[:-1]).cumsum()
    if levels[order[-1]] == count - 1:
        return order
    bits, places = count.bit_length(), np.arange(count)
    by_size = np.sort(sizes << bits | places) & (1 << bits) - 1
    ranking: Array = by_size[np.sort(levels[by_size] << bits | places) & (1 << bits) - 1]
    return ranking


class Pool(NamedTuple):
    """The population from which a generation is bred.

    ranking: its indices, best first. Of two equal scores the smaller genome comes first.
    strengths: the strength that each genome was made with; 1 for a founder.
    generation: that of the children.
    evaluations: those spent so far.
    noisy: whether fitness is noisy.
    target: the score that solves the task, if there is one.
    has_start: whether the run began from given genomes, and not from random founders.
    trains: whether scoring changes genomes, so that a child is no longer as it was made.
    """

    population: Population
    scores: Array
    ranking: Array
    strengths: Array
    generation: int
    evaluations: int = 0
    noisy: bool = False
    target: float | None = None
    has_start: bool = False
    trains: bool = False

    @staticmethod
    def of(population: Population, scores: ArrayLike, strengths: ArrayLike = 1.0) -> Pool:
        """The pool for a loop of your own."""
        values = np.where(np.isfinite(scores), scores, -np.inf)
        return Pool(
            population,
            values,
            np.argsort(-values, kind="stable"),
            np.full(len(population), strengths, float),
            int(population.generation.max()) + 1,
        )


class Proposal(NamedTuple):
    """How a controller wants a generation to be made.

    strengths: a factor on the size of parameter steps, for all children or for each.
    context: values for the operators, as `mutate` takes them.
    parents: each child's parent in the pool, in place of those that were selected. There may be
        any number. The next population is then the children, any immigrants and the survivors.
    survivors: the members that stay, in place of the elites.
    nominee: the child that should challenge the champion under noise, in place of the best.
    repeats: how many seeds each genome meets under noise, in place of the loop's own choice.
    notes: anything that the controller wants to find again in `Outcome.proposal`.
    """

    strengths: Array | float = 1.0
    context: Mapping[str, object] = MappingProxyType({})
    parents: Array | None = None
    survivors: Array | None = None
    nominee: int | None = None
    repeats: int | None = None
    notes: object = None


class Outcome(NamedTuple):
    """How a generation went. It has no children where founders were scored.

    children: in the order proposed. At the end of a budget the last ones may be missing.
    scores, parent_scores, strengths: one for each child.
    proposal: the controller's.
    uses: for each "step:operator", a mask of the children on which it moved.
    pool: the population after this generation.
    scored: how many genomes the search has just had scored.
    species: how many there were.
    changed: whether the fitness function has changed, so that older scores no longer count.
    """

    children: Population
    scores: Array
    parent_scores: Array
    strengths: Array
    proposal: Proposal
    pool: Pool
    uses: Mapping[str, Array] = MappingProxyType({})
    scored: int = 0
    species: int = 1
    changed: bool = False

    @property
    def gains(self) -> Array:
        """By how much each child beat its parent; NaN where both failed."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self.scores - self.parent_scores


class Contest(NamedTuple):
    """The genomes that compete for a place in the next population.

    The newcomers stand first: children, then immigrants. The old members follow, elites first.

    sizes: their enabled edges, or their genes.
    parents: each child's parent, as an index among these genomes.
    """

    scores: Array
    sizes: Array
    newcomers: int
    parents: Array

    @property
    def ranking(self) -> Array:
        """Their indices, best first. Of two equal scores the smaller genome comes first."""
        return rank(self.scores, self.sizes)
