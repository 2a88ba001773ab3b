"""Tells a broken search from a slow one. Each check gives its evidence, and what to change."""

import math
import statistics
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import attrs

from mutatis.errors import MutatisError
from mutatis.evolution.settings import LoopSettings
from mutatis.experiments.history import History
from mutatis.extension.encoding import Encoding
from mutatis.extension.finding import Finding
from mutatis.extension.operator import Operator

# Most faults show only over time, and small counts prove nothing.
LEAST_GENERATIONS = 15
_LEAST_TRIES = 100


@attrs.frozen
class _Case:
    rows: list[dict[str, Any]]
    settings: LoopSettings
    strategies: Collection[str]
    steered: Collection[str]  # The places of the steps that a controller turns on and off.
    generations: int
    solved: bool
    encoding: str | None

    def advice(self, kind: str, step: str = "") -> str:
        """What the step's operator, or else the encoding, adds to the advice on a finding."""
        base, name = (Operator, step.partition(":")[2]) if step else (Encoding, self.encoding)
        try:
            return " " + base.find(name or "", may_import=False).advice[kind]
        except MutatisError, KeyError:  # A run may be read where its plugins are not installed.
            return ""

    @property
    def last(self) -> dict[str, Any]:
        return self.rows[-1]

    @property
    def is_judged(self) -> bool:
        """Whether the search has had its time, and has not yet got there."""
        return not self.solved and self.generations >= LEAST_GENERATIONS

    def lately(self, name: str) -> float:
        """A figure's median over the last quarter of the run."""
        figures = [row[name] for row in self.rows[-len(self.rows) // 4 :] if row[name] is not None]
        return statistics.median(figures) if figures else 0.0

    def is_near_the_end(self, row: dict[str, Any], margin: float) -> bool:
        """Whether the champion has since gained no more than this, or than noise explains."""
        errors = [each["standard_error"] or 0 for each in (row, self.last)]
        gain = self.settings.sign * (self.last["best_so_far"] - row["best_so_far"])
        return bool(gain <= margin + 2 * math.hypot(*errors))

    def stagnation(self) -> dict[str, Any] | None:
        """The row since which the best fitness has gained under 1%, if that is half of the run."""
        rows = [row for row in self.rows if row["best_so_far"] is not None]
        if not (rows and self.is_judged) or self.last["best_so_far"] is None:
            return None
        best = self.last["best_so_far"]
        margin = 0.01 * min(abs(best), abs(best - rows[0]["best_so_far"]))
        since = next((row for row in rows if self.is_near_the_end(row, margin)), self.last)
        return (
            since
            if self.last["generation"] - since["generation"] >= self.generations // 2
            else None
        )


def _non_finite_fitness(case: _Case) -> Iterator[Finding]:
    if count := case.last["total_non_finite"]:
        first = next(row for row in case.rows if row["total_non_finite"])["generation"]
        share = count / (case.generations * case.settings.population)
        yield Finding(
            "non-finite-fitness",
            f"{share:.1%} of genomes had a NaN or infinite fitness, from generation {first} on.",
            "They count as worst. Look for an overflow or a division by zero in the fitness "
            "function, or narrow encoding.bounds.",
        )


def _mostly_noise(case: _Case) -> Iterator[Finding]:
    if not case.is_judged or (share := case.lately("noise")) < 0.5:
        return
    evidence = f"{share:.0%} of the variance of a generation's scores is noise"
    if (left := case.lately("ranking_noise")) < 0.5:
        yield Finding(
            "mostly-noise",
            f"{evidence}. Shared seeds cancel most of it, so the ranking is sound.",
            "Judge the run by best_fitness and its standard error, never by a single score.",
        )
    else:
        yield Finding(
            "mostly-noise",
            f"{evidence}, and with shared seeds still {left:.0%}, so the ranking is largely luck.",
            "Average more episodes, or raise evolution.population. And check that the fitness "
            "draws all its random numbers from the generator or seed that it is given.",
        )


def _collapsed_diversity(case: _Case) -> Iterator[Finding]:
    # A restart renews diversity, and a handful of members, as of a brood, has little by design.
    if not case.is_judged or "restart" in case.strategies or case.settings.population < 10:
        return
    now, highest = case.lately("diversity"), max(row["diversity"] for row in case.rows)
    # A controller narrows the population on purpose, for as long as that pays.
    limit = 0.1 if case.stagnation() else 0.0 if "control" in case.strategies else 0.01
    if not limit or now > max(limit * highest, 1e-4):
        return
    evidence = f"Diversity is {now:.3g}, and its highest was {highest:.3g}."
    parents, size = case.lately("parents"), case.settings.population
    early = [row["parents"] for row in case.rows[: len(case.rows) // 2] if row["parents"]]
    parents = min(parents, statistics.median(early or [parents]))
    alone = next((row["generation"] for row in case.rows if row["ancestors"] == 1), None)
    if parents < max(0.1 * size, 1.5):
        yield Finding(
            "diversity-lost-to-selection",
            f"{evidence} In effect only {parents:.1f} of {size:,} genomes breed.",
            f"Lower evolution.tournament from {case.settings.tournament}, raise "
            f"evolution.breeders from {case.settings.breeders:g}, or set evolution.species=true.",
        )
    else:
        line = "a few founders" if alone is None else f"one founder since generation {alone}"
        yield Finding(
            "diversity-lost-to-one-ancestor",
            f"{evidence} Selection is mild ({parents:.0f} of {size:,} breed), but all descend from "
            f"{line}, and mutation does not spread them.",
            "Raise the steps' rate or sigma, raise evolution.immigrants, or set "
            "evolution.restart=true.",
        )


def _bloat(case: _Case) -> Iterator[Finding]:
    rows = [row for row in case.rows if row["best_so_far"] is not None]
    if not rows or case.last["best_so_far"] is None:
        return
    since, now = case.stagnation(), case.lately("mean_size")
    if (
        not since
        or "restart" in case.strategies
        or now < max(1.5 * since["mean_size"], since["mean_size"] + 5)
    ):
        # Much growth for little gain is bloat, even if the search creeps on or restarts.
        margin = 0.05 * abs(case.last["best_so_far"] - rows[0]["best_so_far"])
        place = next(i for i, row in enumerate(rows) if case.is_near_the_end(row, margin))
        since, now = rows[place], max(row["mean_size"] for row in rows[place:])
        if now < max(2 * since["mean_size"], since["mean_size"] + 60):
            return
    yield Finding(
        "bloat",
        f"Genomes grew from a size of {since['mean_size']:.1f} to {now:.1f} after generation "
        f"{since['generation']}, while the best went from {since['best_so_far']:.6g} only to "
        f"{case.last['best_so_far']:.6g}.",
        f"Raise evolution.size_penalty from {case.settings.size_penalty:g}, give more weight to "
        "the steps that prune, or cap the size in the encoding. `mutatis simplify` prunes the "
        "champion.",
    )


def _piled_at_bounds(case: _Case) -> Iterator[Finding]:
    if case.is_judged and (share := case.lately("at_bounds")) >= 0.25:
        yield Finding(
            "values-at-bounds",
            f"{share:.0%} of the values lie exactly on a bound.",
            "Widen encoding.bounds if the task needs larger values, or else lower sigma.",
        )


def _new_genes(case: _Case) -> Iterator[Finding]:
    if not case.is_judged or case.last["births"] is None:
        return
    births = case.last["total_births"] - (case.rows[0]["births"] or 0)
    if not births:
        yield Finding(
            "no-new-genes",
            f"No gene was born in {case.generations:,} generations.",
            "Add a step that grows the genomes, or raise its probability."
            + case.advice("no-new-genes"),
        )
    elif births >= _LEAST_TRIES:
        later = case.rows[len(case.rows) // 2 :]
        settled = statistics.fmean(row["settled"] or 0 for row in later) / case.settings.population
        if settled < 0.02:
            yield Finding(
                "new-genes-die",
                f"{births:,} genes were born, yet a genome has on average {settled:.3f} that "
                f"lasted over {case.settings.newborn_age + 1} generations.",
                "Shelter them: lower evolution.size_penalty, raise evolution.newborn_age, or set "
                "evolution.species=true." + case.advice("new-genes-die"),
            )


def _steps(case: _Case) -> Iterator[Finding]:
    for name, step in case.last["steps"].items():
        if name.partition(":")[0] in case.steered:  # It may be silent, or rare, by design.
            continue
        if case.is_judged and not step["uses"] and step["stuck"] >= _LEAST_TRIES // 5:
            yield Finding(
                "step-without-candidates",
                f"Step {name} was drawn {step['stuck']:,} times, and never had a legal move.",
                "Remove it from the steps, or add one that makes what it needs. `mutatis "
                "candidates` gives the reason." + case.advice("step-without-candidates"),
            )
        if case.is_judged and step["uses"] >= 2 * _LEAST_TRIES and not step["successes"]:
            yield Finding(
                "step-without-success",
                f"None of the {step['uses']:,} children of step {name} beat its parent.",
                "Make its moves smaller or lower its weight in the steps, and check that fitness "
                "responds to what it changes.",
            )
        ratio = step["changed"] / step["expected"] if step["expected"] else 1
        if max(step["changed"], step["expected"]) >= _LEAST_TRIES and not 0.5 <= ratio <= 2:
            yield Finding(
                "rate-off",
                f"Step {name} changed {step['changed']:,} genes, {ratio:.2g} times as many as its "
                "rate implies.",
                "Other changes outweigh the rate, so raise it." + case.advice("rate-exceeded", name)
                if ratio > 1
                else "Its moves are lost at the bounds or to rounding: check its step size and "
                "encoding.bounds." + case.advice("rate-missed", name),
            )


_CHECKS: tuple[Callable[[_Case], Iterator[Finding]], ...] = (
    _non_finite_fitness,
    _mostly_noise,
    _collapsed_diversity,
    _bloat,
    _piled_at_bounds,
    _new_genes,
    _steps,
)


def diagnose(
    history: History,
    settings: LoopSettings,
    strategies: Collection[str],
    steps: Sequence[Mapping[str, Any]],
    *,
    solved: bool,
    encoding: str | None,
) -> list[Finding]:
    """Every fault that the statistics show. `steps` are as an experiment describes them."""
    steered = [
        str(place)
        for place, step in enumerate(steps)
        if isinstance(chance := step.get("probability"), Mapping) and "context" in chance
    ]
    case = _Case(
        history.rows, settings, strategies, steered, history.generations, solved, encoding=encoding
    )
    return [finding for check in _CHECKS for finding in check(case)] if case.rows else []
