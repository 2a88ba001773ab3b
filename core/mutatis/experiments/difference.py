"""Where two runs part."""

import os
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from mutatis.experiments import trace
from mutatis.experiments.changes import changed, differences
from mutatis.experiments.folder import TRACE, Run
from mutatis.storage import interpreting


@attrs.frozen(kw_only=True)
class Difference:
    """How two runs differ. `settings` and `versions` map each key to its two values.

    shared: how many generations both have, from the start, alike.
    generation: the first in which they part; None if they agree for as long as both last.
    genome: the first genome that differs, in the order in which they were scored.
    stage: where its making first differs: "founding", "selection" of its parents, "chance" (its
        key or strength), a "step", "values" (the same moves gave other genes), "evaluation", or
        "survival" (the same genomes were scored, and others were kept).
    step: that step's place in the plan.
    """

    shared: int
    lengths: tuple[int, int]
    settings: dict[str, list[Any]]
    versions: dict[str, list[Any]]
    generation: int | None = None
    genome: int | None = None
    stage: str | None = None
    step: int | None = None


def diff(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> Difference:
    """Compare two run folders. Nothing is run again."""
    runs = Run(first), Run(second)
    logs = [
        [(line["generation"], line["digest"], line["best"], line["median"]) for line in run.log()]
        for run in runs
    ]
    parting: dict[str, Any] = {}
    for ours, theirs in zip(*logs, strict=False):
        if ours != theirs:
            parting = {"generation": min(ours[0], theirs[0])}
            break
    traced = _first_genome(*runs, parting.get("generation", np.inf))
    parting = traced or parting
    shared, when = min(map(len, logs)), parting.get("generation")
    return Difference(
        shared=max(parting["generation"] - logs[0][0][0], 0) if parting and shared else shared,
        lengths=(len(logs[0]), len(logs[1])),
        settings=differences(_as_of(runs[0], "settings", when), _as_of(runs[1], "settings", when)),
        versions=differences(_as_of(runs[0], "versions", when), _as_of(runs[1], "versions", when)),
        **parting,
    )


def _as_of(run: Run, part: str, generation: int | None) -> dict[str, Any]:
    """A run's settings or versions as they were in a generation, before any later change."""
    values = getattr(run, part)
    for resume in reversed(run.resumes):
        if generation is not None and resume["generation"] > generation:
            undone = {key: old for key, (old, _) in resume[part].items()}
            values = changed(values, undone) if part == "settings" else values | undone
    return values  # type: ignore[no-any-return]


def _blocks(run: Run) -> Iterator[trace.Block]:
    if (run.folder / TRACE).is_file():
        with interpreting(run.folder / TRACE):
            yield from trace.read_blocks(run.folder / TRACE)


def _first_genome(first: Run, second: Run, latest: float) -> dict[str, Any]:
    for ours, theirs in zip(_blocks(first), _blocks(second), strict=False):
        if ours.generation != theirs.generation or ours.generation > latest:
            break
        shape = np.maximum(ours.prints.shape, theirs.prints.shape)
        both = np.zeros((2, *shape), np.uint16)
        for padded, block in zip(both, (ours, theirs), strict=True):
            padded[: len(block.prints), : block.prints.shape[1]] = block.prints
        unlike = both[0] != both[1]
        for row in (trace.GENOME, trace.FITNESS):
            if unlike[row].any():
                genome = int(unlike[row].argmax())
                is_founder = not both[:, trace.PARENTS, genome].any()
                stage = _stage(unlike[:, genome], is_founder=is_founder)
                return {"generation": ours.generation, "genome": genome, **stage}
        if ours.generation == latest:
            return {"generation": ours.generation, "stage": "survival"}
    return {}


def _stage(unlike: Any, *, is_founder: bool) -> dict[str, Any]:
    if not unlike[trace.GENOME]:
        return {"stage": "evaluation"}
    if is_founder:
        return {"stage": "founding"}
    if unlike[trace.PARENTS] or unlike[trace.CHANCE]:
        return {"stage": "selection" if unlike[trace.PARENTS] else "chance"}
    if unlike[trace.FIRST_STEP :].any():
        return {"stage": "step", "step": int(unlike[trace.FIRST_STEP :].argmax())}
    return {"stage": "values"}
