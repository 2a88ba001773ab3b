"""The two usual ways to choose the next population."""

import attrs
import numpy as np

from mutatis.extension import Contest, Survival
from mutatis.kernels import Array


@attrs.frozen(kw_only=True)
class Generational(Survival):
    """All newcomers go on, and the elites fill the other places.

    Where the newcomers alone fill the population, as a brood does, the best of all go on.
    """

    def survive(self, contest: Contest, count: int, rng: np.random.Generator) -> Array:
        return np.arange(count) if contest.newcomers <= count else contest.ranking[:count]


@attrs.frozen(kw_only=True)
class Plus(Survival):
    """The best of the old members and the newcomers go on, as in a (μ + λ) evolution strategy."""

    def survive(self, contest: Contest, count: int, rng: np.random.Generator) -> Array:
        return contest.ranking[:count]
