"""A preset's control of the step size, inside another library's loop.

Most controllers only set strengths, and serve whichever parents the host selects. One that chooses
its own parents, as CMA-ES does, gets a share of the host's children for a `Search` of its own. The
host's parents then get self-adaptive strengths.
"""

from typing import NamedTuple

import numpy as np

from mutatis import Evolution, Mutator, Offspring, Population
from mutatis.extension import Controller, Outcome, Pool, Proposal
from mutatis.kernels import Array
from mutatis_plugins.strategies.self_adaptation import SelfAdaptation

ControlLike = Controller | str | dict[str, object] | None

# Where a host has no generations, a parent ages by one for this many children.
CHILDREN_A_GENERATION = 4
_LEAST_SEARCHERS = 8


class Bred(NamedTuple):
    """Children of the host's parents, and what the controller must hear of them again."""

    offspring: Offspring
    proposal: Proposal
    pool: Pool


class Steering:
    """A controller's state, from one of the host's generations to the next."""

    def __init__(self, mutator: Mutator, control: Controller) -> None:
        self._mutator, self._initial, self._control = mutator, control, control
        self.wants_a_search = False

    def breed(
        self,
        parents: Population,
        mates: Population | None,
        pool: Pool,
        rng: np.random.Generator,
        generation: int | None,
    ) -> Bred:
        """A child of each parent. The pool has a genome for each, whose strength it inherits."""
        everyone = np.arange(len(parents))
        proposal = self._control.propose(pool, everyone, rng)
        if proposal.parents is not None:
            self.wants_a_search, self._control = True, SelfAdaptation()
            proposal = self._control.propose(pool, everyone, rng)
        offspring = self._mutator.mutate(
            parents,
            rng,
            mates=mates,
            generation=generation,
            strength=proposal.strengths,
            context=proposal.context,
        )
        return Bred(offspring, proposal, pool)

    def learn(self, bred: Bred, gains: Array, scored: Array) -> None:
        """Hear by how much each child that was `scored` beat its genome of the pool."""
        children, records = bred.offspring.children, bred.offspring.records
        before = bred.pool.scores[scored]
        if scored.any():
            results = children[scored], before + gains[scored], before, records.strengths[scored]
            outcome = Outcome(*results, bred.proposal, bred.pool, scored=len(before))
            self._control = self._control.learn(outcome)

    def search(self, start: Pool, size: int, rng: np.random.Generator) -> Search:
        """A search from the best of a pool, with about `size` children in each generation."""
        best = np.resize(start.ranking, max(size, _LEAST_SEARCHERS))
        loop = Evolution(
            start.population[best],
            self._mutator,
            seed=rng,
            control=self._initial,
            population=len(best),
            immigrants=0,
            noisy=False,
        )
        loop.ask()
        loop.tell(start.scores[best])
        return Search(loop)


class Search:
    """Our own loop, whose genomes the host scores a few at a time, among its other children."""

    _taken: int

    def __init__(self, loop: Evolution) -> None:
        self._loop = loop
        self._ask()

    @property
    def is_over(self) -> bool:
        """Whether it has stalled. The next one should start from what the host has by then."""
        return any(strategy.has_stalled for strategy in self._loop.state.strategies.values())

    @property
    def is_waiting(self) -> bool:
        """Whether any genome that was taken still has no score."""
        return self._taken > len(self._scores)

    def take(self, most: int) -> Population:
        """Further genomes of this generation. There are none while the last await their scores."""
        first = self._taken
        self._taken = min(first + most, len(self._genomes))
        return self._genomes[first : self._taken]

    def tell(self, scores: list[float]) -> None:
        """The scores of the genomes that were taken, in order. More is better."""
        self._scores += scores
        if len(self._scores) == len(self._genomes):
            self._loop.tell(self._scores)
            if not self.is_over:
                self._ask()

    def _ask(self) -> None:
        self._genomes = self._loop.ask()
        self._taken = 0
        self._scores: list[float] = []


def pool_of(genomes: Population, scores: Array, strengths: Array, ages: Array) -> Pool:
    """A host's genomes as a pool. Hosts count no generations for us, so the ages stand for them."""
    now = int(ages.max()) + 1
    aged = genomes.replace(generation=(now - 1 - ages).astype(np.int32))
    return Pool.of(aged, scores, strengths)._replace(generation=now)
