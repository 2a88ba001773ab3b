"""Charts of a run by generation, and of a comparison by evaluations."""

import os
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mutatis import Comparison, MutatisError, Result, Run
from mutatis.kernels import Array
from mutatis_contrib.report.canvas import BLUE, GREY, ORANGE, blank, literal
from mutatis_contrib.report.network import is_drawable, network_figure

Rows = list[dict[str, Any]]
# A success rate is taken over this part of the run, and over at least so many children.
_WINDOWS, _LEAST_USES = 25, 60
_MOST_STEPS = 14


def figures(run: Run | Result | str | os.PathLike[str]) -> dict[str, Figure]:
    """A run's matplotlib figures, by name, from its folder or from the result of `evolve`."""
    run = run if isinstance(run, Run | Result) else Run(run)
    if not (rows := run.history.rows):
        raise MutatisError("this run has logged no generation yet. Let it go on, or resume it.")
    found = {
        "fitness": _fitness(rows),
        "success": _success(rows),
        "diversity": _single(rows, "diversity", "Diversity: the spread of each gene"),
        "size": _single(rows, "mean_size", "Size: enabled edges, or genes"),
        "age": _single(rows, "mean_age", "Gene age, in generations"),
        "strength": _single(rows, "strength", "Strength of parameter steps"),
    }
    try:
        champion = run.champion
    except MutatisError as error:  # It may use an activation that only its own script defines.
        found["champion"], axes = blank("The champion cannot be drawn", "")
        axes.set_axis_off()
        axes.text(0, 0.9, literal(fill(str(error), 70)), fontsize=8, va="top")
        return found
    if champion and is_drawable(champion):
        found["champion"] = network_figure(champion)
    return found


def _column(rows: Rows, name: str) -> Array:
    values = np.array([row[name] for row in rows], float)
    return np.where(abs(values) < 1e300, values, np.nan)  # matplotlib cannot scale an axis to more.


def _by_generation(rows: Rows, title: str) -> tuple[Figure, Any, Array]:
    figure, axes = blank(title, "generation")
    generations = _column(rows, "generation")
    restarts = generations[1:][np.diff(_column(rows, "restarts")) > 0]
    for generation in restarts if len(restarts) <= 30 else ():
        axes.axvline(generation, color=GREY, linewidth=0.6, linestyle=":")
    axes.xaxis.get_major_locator().set_params(integer=True)
    return figure, axes, generations


def _line(axes: Any, across: Array, values: Array, **style: Any) -> None:
    axes.plot(across, values, marker="o" if len(across) < 4 else None, **{"linewidth": 1.3} | style)


def _scale(axes: Any, values: Array) -> None:
    """A log axis, for positive values that span orders of magnitude."""
    known = values[np.isfinite(values)]
    if len(known) and 0 < known.min() < known.max() / 200:
        axes.set_yscale("log")


def _fitness(rows: Rows) -> Figure:
    figure, axes, generations = _by_generation(rows, "Fitness")
    best, worst = _column(rows, "best"), _column(rows, "worst")
    axes.fill_between(
        generations, worst, best, color=BLUE, alpha=0.15, linewidth=0, label="best to worst"
    )
    _line(axes, generations, _column(rows, "median"), color=ORANGE, label="median")
    champion, error = _column(rows, "best_so_far"), _column(rows, "standard_error")
    is_noisy = bool((error > 0).any())
    label = "champion, on fresh seeds (±2 standard errors)" if is_noisy else "best so far"
    if is_noisy:  # Before the noise was noticed, the champion's score was a lucky one.
        champion = np.where(np.arange(len(rows)) < (error > 0).argmax(), np.nan, champion)
        ends = champion - 2 * error, champion + 2 * error
        axes.fill_between(generations, *ends, color=BLUE, alpha=0.35, linewidth=0)
    _line(axes, generations, champion, color=BLUE, label=label)
    _scale(axes, np.concatenate([best, worst]))
    axes.legend(fontsize=8, frameon=False)
    return figure


def _single(rows: Rows, name: str, title: str) -> Figure:
    figure, axes, generations = _by_generation(rows, title)
    _line(axes, generations, values := _column(rows, name))
    _scale(axes, values)
    if axes.get_yscale() == "linear":
        axes.set_ylim(bottom=0)
    return figure


def _success(rows: Rows) -> Figure:
    figure, axes, generations = _by_generation(rows, "Children that beat their parents, in %")
    totals, lag = rows[-1]["steps"], max(len(rows) // _WINDOWS, 1)
    for name in sorted(totals, key=lambda name: -totals[name]["uses"])[:_MOST_STEPS]:
        counts = np.array(
            [[row["steps"].get(name, {}).get(c, 0) for c in ("successes", "uses")] for row in rows],
            float,
        )
        enough = counts[:, 1].searchsorted(counts[:, 1] - _LEAST_USES, "right") - 1
        earlier = np.minimum(np.arange(len(rows)) - lag, enough).clip(0)
        successes, uses = (counts - counts[earlier]).T
        _line(
            axes,
            generations,
            100 * successes / np.where(uses >= min(5, uses.max() or 1), uses, np.nan),
            label=f" {literal(name)}",
        )
    axes.set_ylim(bottom=0)
    if totals:
        axes.legend(fontsize=7, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def comparison_figure(comparison: Comparison) -> Figure:
    """Each variant's median curve, with its 95% interval."""
    figure, axes = blank(
        "The champion's fitness: median over seeds, and 95% interval", "evaluations", (10.4, 4.5)
    )
    for variant, name in enumerate(comparison.names):
        rows = [row for row in comparison.curves if row["variant"] == variant]
        spent, low, high = (_column(rows, column) for column in ("evaluations", "low", "high"))
        _line(axes, spent, _column(rows, "median"), label=f" {literal(name)}")
        axes.fill_between(
            spent, low, high, color=axes.lines[-1].get_color(), alpha=0.15, linewidth=0
        )
    _scale(axes, _column(comparison.curves, "median"))
    axes.legend(fontsize=8, frameon=False)
    return figure
