"""A run's statistics in bounded memory: a sample of its generations, with running totals."""

from collections.abc import Mapping
from typing import Any

MOST_ROWS = 1000
STEP_COUNTS = ("uses", "successes", "stuck", "changed", "expected")


class History:
    """Evenly spaced generations, and always the last.

    A row is a line of the log with `best_so_far`, `total_births` and `total_non_finite`; and its
    `steps` hold totals since the run began.
    """

    def __init__(self, sign: int) -> None:
        self.sign, self.generations = sign, 0
        self._sampled: list[dict[str, Any]] = []
        self._stride = 1
        self._line: Mapping[str, Any] = {}
        self._best: float | None = None
        self._births = self._non_finite = 0
        self._steps: dict[str, dict[str, Any]] = {}

    def add(self, line: Mapping[str, Any]) -> None:
        """Take the next generation's `Statistics.to_dict()`."""
        best, self._line = line["best"], line
        if best is not None and (self._best is None or self.sign * best > self.sign * self._best):
            self._best = best
        self._births += line["births"] or 0
        self._non_finite += line["non_finite"]
        for name, step in line["steps"].items():
            if name not in self._steps:
                self._steps[name] = dict.fromkeys(STEP_COUNTS, 0)
            totals = self._steps[name]
            for count in STEP_COUNTS:
                totals[count] += step[count]
        if self.generations % self._stride == 0:
            self._sampled.append(self._row())
            if len(self._sampled) > MOST_ROWS:
                self._sampled, self._stride = self._sampled[::2], 2 * self._stride
        self.generations += 1

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The sampled generations, in order."""
        has_last = not self.generations or (self.generations - 1) % self._stride == 0
        return self._sampled + ([] if has_last else [self._row()])

    def _row(self) -> dict[str, Any]:
        return {
            **self._line,
            "best_so_far": self._best,
            "total_births": self._births,
            "total_non_finite": self._non_finite,
            "steps": {name: dict(totals) for name, totals in self._steps.items()},
        }
