"""Whether a search still gets anywhere. The unit of the scores does not matter."""

import math
from typing import NamedTuple

import numpy as np

from mutatis.kernels import Array

_LONGEST_MEMORY = 2000  # Generations.


class Progress(NamedTuple):
    """The recent scores of one search.

    first: the level at which it began.
    top: its best score.
    history: a column for each generation: the top until then, its own best, and its median.
    """

    first: float = -math.inf
    top: float = -math.inf
    history: Array = np.empty((3, 0))

    def after(self, scores: Array) -> Progress:
        """The progress after one more generation. One in which all failed counts as no gain."""
        finite = np.sort(scores[np.isfinite(scores)])
        if len(finite):
            best, middle = finite.item(-1), finite.item(len(finite) // 2)
        else:
            best = middle = self.top if self.top > -math.inf else 0.0
        top = max(self.top, best) if len(finite) else self.top
        first = middle if self.first == -math.inf and len(finite) else self.first
        column = [[top if top > -math.inf else 0.0], [best], [middle]]
        return Progress(first, top, np.hstack([self.history[:, -_LONGEST_MEMORY:], column]))

    def afresh(self) -> Progress:
        """With no generation to judge by, as after a change to the search."""
        return Progress(self.first, self.top)

    def stake(self, target: float | None) -> float:
        """The scale for a gain: the least of the top, the gain so far and the way to the target."""
        if self.top == -math.inf:
            return 0.0
        left = math.inf if target is None else abs(target - self.top)
        return min(abs(self.top), max(self.top - self.first, 0), left)

    def has_slowed(self, window: int, gain: float) -> bool:
        """Whether the top has gained no more than this, or the medians have closed in on it."""
        tops, _, medians = self.history
        if len(tops) > 3 and tops.item(-1) - medians[-3:].min().item() < 0.4 * gain:
            return True
        window = min(window, _LONGEST_MEMORY)
        return len(tops) > window and tops.item(-1) - tops.item(-1 - window) <= gain

    def has_converged(self, window: int, goal: float) -> bool:
        """Whether recent scores differ by next to nothing, beside the way to a better goal."""
        _, bests, medians = self.history[:, -(window := min(window, _LONGEST_MEMORY)) :]
        if len(bests) < window:
            return False
        best = bests.max().item()
        return bool(best - medians.min().item() <= max(1e-3 * (goal - best), 1e-9 * abs(best)))

    def is_lost_in_noise(self, window: int) -> bool:
        """Whether the last window's medians beat the one before by less than a standard error."""
        medians = self.history[2, -2 * window :]
        if len(medians) < 2 * window:
            return False
        medians = medians / (abs(medians).max() or 1.0)  # Their squares must not overflow.
        error = math.sqrt(np.square(np.diff(medians)).mean() / window)
        return bool(medians[window:].mean() - medians[:window].mean() <= error)
