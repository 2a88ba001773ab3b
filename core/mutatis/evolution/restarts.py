"""Starting again after a stall."""

import math
from typing import ClassVar

import attrs

from mutatis.settings import number, setting, whole


@attrs.frozen(kw_only=True)
class Restart:
    """Replaces the population with founders once it has stalled. The champion is kept aside.

    patience: the evaluations without progress that count as a stall.
    per_gene: more patience, for each of a founder's edges or genes.
    generations: the least patience, however large the population.
    loyalty: more patience, as a share of the evaluations for which this start made progress.
    growth: the factor on patience at each restart, so that a slow task gets its time in the end.
    progress: the least gain that counts, as a share of the least of: the best fitness, its
        distance to the target, and what this start has gained.
    """

    name: ClassVar[str] = "restart"

    patience: int = setting(whole(1), 100)
    per_gene: float = setting(number(0), 10.0)
    generations: int = setting(whole(0), 10)
    loyalty: float = setting(number(0), 0.4)
    growth: float = setting(number(1, 100), 1.2)
    progress: float = setting(number(0), 0.005)


@attrs.frozen
class Attempt:
    """How the search has gone since its last start. Times are in evaluations."""

    number: int = 0
    began: int = 0
    progressed: int = 0
    first: float | None = None  # The best score of its founders.
    mark: float | None = None  # The score at the last progress.
    has_stalled: bool = False
    genes: float = 0.0  # Of a founder.

    def after(
        self, rule: Restart, best: float, target: float | None, now: int, size: int
    ) -> "Attempt":
        """The attempt after a generation of this size, with this best score."""
        if best > self._least_progress(rule, target):
            first = best if self.first is None else self.first
            return Attempt(self.number, self.began, now, first, best, genes=self.genes)
        patience = max(rule.patience + rule.per_gene * self.genes, rule.generations * size)
        patience *= rule.growth ** min(self.number, 100)
        if now - self.progressed < patience + rule.loyalty * (self.progressed - self.began):
            return self
        return attrs.evolve(self, has_stalled=True)

    def next(self, now: int) -> "Attempt":
        """The attempt that follows a stall."""
        return Attempt(self.number + 1, now, now)

    def _least_progress(self, rule: Restart, target: float | None) -> float:
        if self.first is None or self.mark is None:
            return -math.inf
        left = math.inf if target is None else abs(target - self.mark)
        return self.mark + rule.progress * min(abs(self.mark), self.mark - self.first, left)
