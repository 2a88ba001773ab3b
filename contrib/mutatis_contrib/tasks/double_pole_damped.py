"""Balancing two poles blind, and calmly."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from mutatis import Population
from mutatis.kernels import Array
from mutatis_contrib.tasks.balancing import WINDOW
from mutatis_contrib.tasks.double_pole_blind import DoublePoleBlind

TRIAL = 1000


def damped_fitness(survived: Array, jiggle: Array) -> Array:
    """Gruau's fitness, from the outcome of a trial."""
    return 0.1 * survived / TRIAL + 0.9 * 0.75 / np.where(survived < WINDOW, np.inf, jiggle)


@attrs.frozen(kw_only=True)
class DoublePoleDamped(DoublePoleBlind):
    """`double-pole-blind` with Gruau's fitness, which penalises jiggling.

    Over t of 1,000 actions, it is 0.1 * t / 1000 + 0.9 * f. f is 0 if t < 100, and else 0.75 over
    the sum of |x| + |x'| + |θ1| + |θ1'| in the last 100. It is solved when a generation's best,
    which has at least the 0.1 of a whole trial, then lasts. That test counts as an evaluation.
    """

    def evaluate(self, population: Population, seeds: Array) -> Array:
        return damped_fitness(*self.balance(population, TRIAL))

    def confirm(self, candidate: Population, target: float, seed: int) -> tuple[bool, int]:
        return self.balance(candidate, self.actions)[0].item() == self.actions, 1

    def goal(self) -> Mapping[str, Any]:
        return {"direction": "maximize", "target": 0.1, "noisy": False}
