"""Operator shares that follow their recent success."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import numpy as np

from mutatis.evolution.statistics import StepStatistics
from mutatis.mutation.schedule import value_at
from mutatis.mutation.steps import OneOf, Repeat, Step
from mutatis.settings import number, probability, setting

# An operator starts as if it had been used this often, with the success that the rule of one
# fifth takes as usual. So one lucky child does not decide the shares.
_PRIOR_USES, _PRIOR_RATE = 5.0, 0.2


@attrs.frozen(kw_only=True)
class AdaptiveShares:
    """Each `one_of` draws an operator by its weight times its recent success rate.

    floor: the least share of an operator, as a part of the share that its weight alone gives it.
    memory: the part of the counts that is carried from one generation to the next.
    """

    name: ClassVar[str] = "shares"

    floor: float = setting(number(0.001, 1), 0.2)
    memory: float = setting(probability, 0.9)
    counts: Mapping[str, Sequence[float]] = attrs.field(factory=dict, repr=False)

    def update(self, steps: Mapping[str, StepStatistics]) -> "AdaptiveShares":
        """The shares after a generation with these `Statistics.steps`."""
        counts = {name: [self.memory * n for n in pair] for name, pair in self.counts.items()}
        for name, step in steps.items():
            uses, successes = counts.get(name, (0, 0))
            counts[name] = [uses + step.uses, successes + step.successes]
        return attrs.evolve(self, counts=counts)

    def reweigh(self, steps: Sequence[Step], generation: int) -> list[Step]:
        """A plan with the weights that this generation's children are to be made with."""
        return [self._reweigh(step, place, generation) for place, step in enumerate(steps)]

    def _reweigh(self, step: Step, place: int, generation: int) -> Step:
        if isinstance(step, Repeat):
            return Repeat(self._reweigh(step.step, place, generation), step.times)
        given = np.array([value_at(weight, generation) for weight in step.weights], float)
        if len(given) == 1 or not given.any():
            return step
        names = [f"{place}:{operator.name}" for operator in step.operators()]
        uses, successes = np.transpose([self.counts.get(name, (0, 0)) for name in names])
        earned = given * (successes + _PRIOR_USES * _PRIOR_RATE) / (uses + _PRIOR_USES)
        shares = self.floor * given / given.sum() + (1 - self.floor) * earned / earned.sum()
        return OneOf(step.options, tuple(shares.tolist()), step.probability)
