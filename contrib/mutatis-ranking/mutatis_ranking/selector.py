import attrs
import numpy as np

from mutatis.extension import Selector
from mutatis.extension.settings import number, setting
from mutatis.kernels import Array


@attrs.frozen
class LinearRanking(Selector):
    """The chance of being a parent falls in a straight line from the best to the worst.

    pressure: how many times as likely the best is as the median, from 1 to 2.
    """

    pressure: float = setting(number(1, 2), 1.8)

    def select(self, scores: Array, count: int, rng: np.random.Generator) -> Array:
        chances = np.linspace(self.pressure, 2 - self.pressure, len(scores))
        return rng.choice(np.argsort(-scores, kind="stable"), count, p=chances / chances.sum())
