"""A run's statistics in bounded memory: a sample of its generations, with running totals."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

MOST_ROWS = 1000
STEP_COUNTS = ("uses", "successes", "stuck", "changed", "expected")
# What the logs of the first release lack.
LATER_FIGURES = ("best_fitness", "standard_error", "noise", "ranking_noise")


class History(Sequence[dict[str, Any]]):
    """A row for each generation, as `pandas.DataFrame(history)` takes them.

    Past 1,000 generations the rows are evenly spaced, and always include the last. A row has the
    fields of `Statistics`; `best_so_far`, which is the champion's fitness; and totals since the run
    began, such as `total_births` and `steps.0:gaussian.uses`.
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
        if "best_fitness" in line:
            # While a new champion waits to be measured, the last figure stands.
            self._best = self._best if line["best_fitness"] is None else line["best_fitness"]
        elif best is not None and (self._best is None or self.sign * (best - self._best) > 0):
            self._best = best  # The first release logged no champion.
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
        """The same rows, with the totals of the steps as a table under `steps`."""
        has_last = not self.generations or (self.generations - 1) % self._stride == 0
        return self._sampled + ([] if has_last else [self._row()])

    def __len__(self) -> int:
        return len(self._sampled) + bool((self.generations - 1) % self._stride)

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> list[dict[str, Any]]: ...
    def __getitem__(self, index: int | slice) -> dict[str, Any] | list[dict[str, Any]]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        place = range(len(self))[index]
        row = dict(self._sampled[place]) if place < len(self._sampled) else self._row()
        steps = row.pop("steps").items()
        return row | {f"steps.{name}.{k}": n for name, totals in steps for k, n in totals.items()}

    def _row(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(LATER_FIGURES),
            **self._line,
            "best_so_far": self._best,
            "total_births": self._births,
            "total_non_finite": self._non_finite,
            "steps": {name: dict(totals) for name, totals in self._steps.items()},
        }
