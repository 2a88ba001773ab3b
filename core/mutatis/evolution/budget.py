"""What is left of a run's budgets."""

import math
import sys
from typing import NamedTuple

from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import State

UNLIMITED = sys.maxsize


class Budget(NamedTuple):
    """The genomes that may still be scored, the generations left, and the genomes scored so far."""

    scores: int
    generations: int
    spent: int

    @staticmethod
    def of(state: State, settings: LoopSettings, cost: int) -> Budget:
        scores = generations = UNLIMITED
        if settings.evaluations:
            scores = (settings.evaluations - state.evaluations) // cost
        if settings.timesteps and state.pace:
            scores = min(scores, math.ceil((settings.timesteps - state.timesteps) / state.pace))
        if settings.generation_limit:
            generations = settings.generation_limit - state.generation
        return Budget(max(scores, 0), max(generations, 0), state.evaluations // cost)

    @property
    def is_spent(self) -> bool:
        return not (self.scores and self.generations)

    @property
    def is_unlimited(self) -> bool:
        return self.scores == self.generations == UNLIMITED

    def or_unlimited(self) -> Budget:
        """Past its budget the loop runs on, for callers with other rules."""
        return Budget(UNLIMITED, UNLIMITED, self.spent) if self.is_spent else self
