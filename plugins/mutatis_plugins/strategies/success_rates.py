"""Operator shares that follow their recent success."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from mutatis.extension import Allocator, Outcome, state
from mutatis.extension.settings import number, probability, setting
from mutatis.kernels import Array

# An operator starts as if it had been used this often, with the success that the rule of one
# fifth takes as usual. So one lucky child does not decide the shares.
_PRIOR_USES, _PRIOR_RATE = 5.0, 0.2


@attrs.frozen(kw_only=True)
class SuccessRates(Allocator):
    """Each `one_of` draws an operator by its weight times its recent success rate.

    floor: the least share of an operator, as a part of the share that its weight alone gives it.
    memory: the part of the counts that is carried from one generation to the next.
    """

    floor: float = setting(number(0.001, 1), 0.2)
    memory: float = setting(probability, 0.9)
    counts: Mapping[str, Sequence[float]] = state({})

    def learn(self, outcome: Outcome) -> Self:
        if not len(outcome.scores):
            return self
        counts = {name: [self.memory * n for n in pair] for name, pair in self.counts.items()}
        improved = outcome.gains > 0
        for name, used in outcome.uses.items():
            uses, successes = counts.get(name, (0, 0))
            counts[name] = [uses + int(used.sum()), successes + int(improved[used].sum())]
        return attrs.evolve(self, counts=counts)

    def weigh(self, names: Sequence[str], weights: Array) -> Array:
        uses, successes = np.transpose([self.counts.get(name, (0, 0)) for name in names])
        earned = weights * (successes + _PRIOR_USES * _PRIOR_RATE) / (uses + _PRIOR_USES)
        return self.floor * weights / weights.sum() + (1 - self.floor) * earned / earned.sum()  # type: ignore[no-any-return]
