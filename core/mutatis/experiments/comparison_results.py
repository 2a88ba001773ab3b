"""What a comparison found: tables of its runs, their curves, and a rank test."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from mutatis.display import Displayed, TextTable
from mutatis.experiments.running import Result
from mutatis.genome.sizes import mean_size
from mutatis.kernels.compiler import Array
from mutatis.storage import atomic_write

_POINTS = 100
Rows = list[dict[str, Any]]


class Outcome(NamedTuple):
    """One run. `curve` has two rows: evaluations, and the best fitness after so many."""

    variant: int
    seed: int
    solved: bool
    evaluations: int
    best_fitness: float | None
    standard_error: float | None
    size: float | None
    curve: Array

    @staticmethod
    def of(variant: int, result: Result) -> Outcome:
        # Under noise, the champion counts from when it was first measured on fresh seeds.
        rows = result.history.rows
        measured = next((i for i, row in enumerate(rows) if row["standard_error"]), 0)
        points = [(row["evaluations"], row["best_so_far"]) for row in rows[measured:]]
        size = mean_size(result.champion) if result.champion else None
        figures = result.seed, result.solved, result.evaluations, result.best_fitness
        return Outcome(variant, *figures, result.standard_error, size, np.array(points, float).T)


@attrs.frozen(eq=False, repr=False)
class Comparison(Displayed):
    """`runs`, `curves` and `summary` are tidy tables: lists of rows, for a DataFrame or a CSV."""

    variants: Sequence[Mapping[str, str]]
    outcomes: Sequence[Outcome]
    evaluations: int
    sign: int

    @cached_property
    def names(self) -> list[str]:
        """A label for each variant."""
        return [
            ", ".join(f"{k}={v}" for k, v in each.items() if v) or "as given"
            for each in self.variants
        ]

    @cached_property
    def runs(self) -> Rows:
        """A row for each variant and seed. `size` is the champion's."""
        return [
            {
                "variant": run.variant,
                **self.variants[run.variant],
                **dict(zip(run._fields[1:-1], run[1:-1], strict=True)),
            }
            for run in self.outcomes
        ]

    @cached_property
    def curves(self) -> Rows:
        """The champion's fitness by evaluations: its median over seeds, with a 95% interval."""
        longest = max(run.evaluations for run in self.outcomes)
        grid, rows = np.unique(np.linspace(0, longest, _POINTS + 1).round().astype(int)), []
        for variant, runs in enumerate(self._by_variant):
            scores = np.array([self._scores_at(run, grid) for run in runs])
            for spent, column in zip(grid.tolist(), np.sort(scores.T), strict=True):
                middle, *ends = (self._fitness(score) for score in _median_interval(column))
                if middle is not None:
                    low, high = ends[:: self.sign]
                    figures = {"evaluations": spent, "median": middle, "low": low, "high": high}
                    rows.append({"variant": variant, **self.variants[variant], **figures})
        return rows

    @cached_property
    def summary(self) -> Rows:
        """A row for each variant, with its `wins`, `losses` and `p_value` against the first.

        A run that solves beats one that does not. Of two that do, fewer evaluations win; of two
        that do not, the better fitness. The test is Wilcoxon's on the paired differences of rank,
        two-sided, with Holm's correction. A failed run counts its whole budget in the means.
        """
        from scipy import stats

        keys = [
            (run.solved, -run.evaluations if run.solved else self._score(run))
            for run in self.outcomes
        ]
        order = {key: place for place, key in enumerate(sorted(set(keys)))}
        ranks = stats.rankdata([order[key] for key in keys]).reshape(len(self.variants), -1)
        gaps = ranks[1:] - ranks[0]
        p_values = _holm(
            [stats.wilcoxon(gap[gap != 0]).pvalue if gap.any() else 1.0 for gap in gaps]
        )
        tests: Rows = [dict.fromkeys(("wins", "losses", "p_value"))]
        tests += [
            {"wins": int((gap > 0).sum()), "losses": int((gap < 0).sum()), "p_value": p_value}
            for gap, p_value in zip(gaps, p_values, strict=True)
        ]
        return [
            {"variant": variant, **self.variants[variant], **self._figures(runs), **test}
            for variant, (runs, test) in enumerate(zip(self._by_variant, tests, strict=True))
        ]

    def save(self, folder: Path) -> None:
        """Write the three tables as CSV files."""
        for name in ("runs", "curves", "summary"):
            rows, text = getattr(self, name), io.StringIO()
            lines = [*map(list, rows[:1]), *(row.values() for row in rows)]
            csv.writer(text).writerows(map(_inert, line) for line in lines)
            with atomic_write(folder / f"{name}.csv") as file:
                file.write(text.getvalue().encode())

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.variants)} variants in {len(self.outcomes):,} runs>"

    @property
    def _by_variant(self) -> list[Sequence[Outcome]]:
        seeds = len(self.outcomes) // len(self.variants)
        return [
            self.outcomes[first : first + seeds] for first in range(0, len(self.outcomes), seeds)
        ]

    def _score(self, run: Outcome) -> float:
        return -math.inf if run.best_fitness is None else self.sign * run.best_fitness

    def _fitness(self, score: float) -> float | None:
        return self.sign * float(score) if math.isfinite(score) else None

    def _scores_at(self, run: Outcome, grid: Array) -> Array:
        scores = np.append(-np.inf, np.fmax(self.sign * run.curve[1], -np.inf))
        return scores[run.curve[0].searchsorted(grid, "right")]  # type: ignore[no-any-return]

    def _figures(self, runs: Sequence[Outcome]) -> dict[str, Any]:
        spent, sizes = [run.evaluations for run in runs], [run.size or 0 for run in runs]
        return {
            "runs": len(runs),
            "solved": sum(run.solved for run in runs),
            "mean_evaluations": float(np.mean(spent)),
            "median_evaluations": float(np.median(spent)),
            "median_fitness": self._fitness(np.median([self._score(run) for run in runs])),
            "mean_size": float(np.mean(sizes)),
        }

    def _text_tables(self) -> list[TextTable]:
        header = list(self.summary[0])[1 + len(self.variants[0]) :]
        rows = [
            [name, *map(row.get, header)]
            for name, row in zip(self.names, self.summary, strict=True)
        ]
        title = f"At most {self.evaluations:,} evaluations a run; tests are against the first row"
        return [TextTable(title, ["variant", *(name.replace("_", " ") for name in header)], rows)]


def _median_interval(ordered: Array) -> tuple[float, float, float]:
    """The median, and the order statistics that hold it with at least 95%; or else the range."""
    from scipy import stats

    outer = max(int(stats.binom.ppf(0.025, len(ordered), 0.5)) - 1, 0)
    return np.median(ordered), ordered[outer], ordered[-1 - outer]


def _holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist()  # type: ignore[no-any-return]


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would take for a formula, marked as text."""
    if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")):
        try:
            float(cell)
        except ValueError:
            return f"'{cell}"
    return cell
