"""Starting again after a stall."""

import math
from typing import Self

import attrs
import numpy as np

from mutatis.extension import Outcome, Restart, genome_sizes, state
from mutatis.extension.settings import number, setting, whole

# Under noise the best score is luck, and progress is slow to show.
_SMOOTHING, _PATIENCE_UNDER_NOISE = 0.1, 10


@attrs.frozen(kw_only=True)
class Stagnation(Restart):
    """Replaces the population with founders once it has stalled. The champion is kept aside.

    Under noise it follows a moving average of the median score, with ten times the patience.

    patience: the evaluations without progress that count as a stall.
    per_gene: more patience, for each of a founder's edges or genes.
    generations: the least patience, however large the population.
    loyalty: more patience, as a share of the evaluations for which this start made progress.
    growth: the factor on patience at each restart, so that a slow task gets its time in the end.
    progress: the least gain that counts, as a share of the least of: the best fitness, its
        distance to the target, and what this start has gained.
    """

    patience: int = setting(whole(1), 100)
    per_gene: float = setting(number(0), 10.0)
    generations: int = setting(whole(0), 10)
    loyalty: float = setting(number(0), 0.4)
    growth: float = setting(number(1, 100), 1.2)
    progress: float = setting(number(0), 0.005)

    # Of this start. Times are in evaluations.
    restarts: int = state(0)
    began: int = state(0)
    progressed: int = state(0)
    first: float | None = state(None)  # The founders' level.
    mark: float | None = state(None)  # The level at the last progress.
    average: float | None = state(None)
    genes: float = state(0.0)  # Of a founder.
    stalled: bool = state(False)

    @property
    def has_stalled(self) -> bool:
        return self.stalled

    def restarted(self, initial: Self) -> Self:
        return attrs.evolve(initial, restarts=self.restarts + 1)

    def learn(self, outcome: Outcome) -> Self:
        pool, now, average = outcome.pool, outcome.pool.evaluations, None
        level = pool.scores.item(pool.ranking[0])
        if pool.noisy and level > -math.inf:
            level = average = float(np.median(pool.scores[np.isfinite(pool.scores)]))
            if self.average is not None and not outcome.changed:
                level = average = self.average + _SMOOTHING * (average - self.average)
        is_new = self.first is None or outcome.changed or (pool.noisy and self.average is None)
        if is_new and level > -math.inf:
            genes, began = float(genome_sizes(pool.population).mean()), now - outcome.scored
            marks = {"first": level, "mark": level, "average": average, "stalled": False}
            return attrs.evolve(self, began=began, progressed=now, genes=genes, **marks)
        if not self.progressed:  # Nothing has been finite yet.
            return attrs.evolve(self, began=now, progressed=now)
        if level > self._least_progress(pool.target):
            return attrs.evolve(self, progressed=now, mark=level, average=average, stalled=False)
        patience = max(
            self.patience + self.per_gene * self.genes, self.generations * outcome.scored
        )
        patience *= self.growth ** min(self.restarts, 100)
        patience *= _PATIENCE_UNDER_NOISE if pool.noisy else 1
        stalled = now - self.progressed >= patience + self.loyalty * (self.progressed - self.began)
        if stalled or pool.noisy:
            return attrs.evolve(self, stalled=stalled, average=average)
        return self

    def _least_progress(self, target: float | None) -> float:
        if self.first is None or self.mark is None:
            return -math.inf
        left = math.inf if target is None else abs(target - self.mark)
        return self.mark + self.progress * min(abs(self.mark), self.mark - self.first, left)
