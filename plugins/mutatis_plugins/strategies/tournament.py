"""Tournament selection."""

import attrs
import numpy as np

from mutatis.extension import Selector
from mutatis.extension.settings import setting, whole
from mutatis.kernels import Array


@attrs.frozen(kw_only=True)
class Tournament(Selector):
    """Each parent is the best of a few genomes, drawn at random.

    size: how many are drawn. As the loop's default selector, it takes the setting `tournament`.
    """

    size: int = setting(whole(1, 10_000), 3)

    def select(self, scores: Array, count: int, rng: np.random.Generator) -> Array:
        entrants = (rng.random((count, self.size)) * len(scores)).astype(np.int64)
        return entrants[np.arange(count), scores[entrants].argmax(axis=1)]
