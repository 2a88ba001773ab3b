from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.extension import Controller, state
from mutatis.kernels import Array


@attrs.frozen
class MedianSuccess(Controller):
    """Widens the steps while the median child beats its parent, and else slowly narrows them."""

    strength: float = state(1.0)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        return np.full(len(inherited), self.strength)

    def update(self, gains: ArrayLike, strengths: ArrayLike) -> Self:
        factor = 1.2 if np.mean(np.greater(gains, 0)) >= 0.5 else 0.97
        return attrs.evolve(self, strength=min(self.strength * factor, 100))
