"""Two kinds of search, in turn."""

from typing import Self

import attrs
import numpy as np

from mutatis.extension import Encoding, Outcome, Pool, Proposal, state
from mutatis.kernels import Array
from mutatis_plugins.encodings.conv import Conv
from mutatis_plugins.operators.correlated import Correlated
from mutatis_plugins.strategies.covariance import Covariance
from mutatis_plugins.strategies.self_adaptation import SelfAdaptation
from mutatis_plugins.strategies.stagnation import Stagnation

_BLIND = SelfAdaptation()


@attrs.frozen(kw_only=True)
class Alternating(Covariance):
    """`covariance`, with starts that are `self_adaptive` where that cannot do the job.

    Those breed from the loop's elites, with random changes of structure, until they stagnate. One
    follows each start whose silent nodes were refused, as by a constraint. Every start is of that
    kind where a centre makes no sense: if evaluation trains the genomes, on `conv`, and where all
    genes are categorical.
    """

    was_confined: bool = state(False)  # Whether the last start wanted nodes, and could get none.
    stagnation: Stagnation = state(Stagnation())

    def misfit(self, encoding: Encoding) -> str | None:
        return None

    def restarted(self, initial: Self) -> Self:
        following, stagnation = super().restarted(initial), self.stagnation
        if self.cma is None:
            stagnation = stagnation.restarted(initial.stagnation)
        return attrs.evolve(
            following,
            was_confined=self.had_nodes and not self._has_hidden,
            stagnation=stagnation,
        )

    def propose(self, pool: Pool, parents: Array, rng: np.random.Generator) -> Proposal:
        if self._is_blind(pool):
            return _BLIND.propose(pool, parents, rng)
        return super().propose(pool, parents, rng)

    def learn(self, outcome: Outcome) -> Self:
        if not self._is_blind(outcome.pool):
            return super().learn(outcome)
        stagnation = self.stagnation.learn(outcome)
        stalled = self.restart and stagnation.has_stalled
        return attrs.evolve(self, stagnation=stagnation, stalled=stalled, cma=None)

    def _is_blind(self, pool: Pool) -> bool:
        encoding = Encoding.of(pool.population.encoding)
        if pool.trains or isinstance(encoding, Conv) or not encoding.names_of(*Correlated.kinds):
            return True
        return self.was_confined and not pool.noisy
