"""Variants of an experiment, on paired seeds and equal budgets."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from mutatis.errors import MutatisError
from mutatis.evolution.fitness import TaskLike
from mutatis.experiments.comparison_plan import Variant, open_plan
from mutatis.experiments.comparison_results import Comparison, Outcome
from mutatis.experiments.configuration import Configuration, read_configuration
from mutatis.experiments.experiment import START, set_up
from mutatis.experiments.folder import RUN, Run
from mutatis.experiments.running import Folder, Result, evolve, resume, stored_result
from mutatis.parallel.dispatcher import Dispatcher
from mutatis.settings import checked, several, whole
from mutatis.storage import writing

MOST_RUNS = 1_000_000


class _Trial(NamedTuple):
    variant: int
    seed: int
    source: Configuration
    folder: Path | None


def compare(
    experiment: TaskLike | PathLike[str],
    vary: Mapping[str, Sequence[object]] | Sequence[Mapping[str, Any]],
    *,
    evaluations: int,
    seeds: int | Sequence[int] = 30,
    changes: Mapping[str, Any] | None = None,
    out: Folder | None = None,
    workers: int | None = None,
    observe: Callable[[int, int], object] | None = None,
) -> Comparison:
    """Run every combination of the values in `vary`, each on the same seeds and budget.

    experiment, changes: as in `evolve`.
    vary: dotted keys, with the values to try; or a list of each variant's own changes. The first
        variant is the baseline.
    seeds: how many, counting from 1; or the seeds themselves.
    out: a folder for the tables and the runs. Given it again, only what is missing is run.
    workers: from 2 up, runs go to that many processes; 0 means one for each CPU.
    observe: called with the numbers of runs done, and wanted.
    """
    evaluations = checked("compare", "evaluations", whole(1), evaluations)
    seeds, variants = _seeds(seeds), _variants(vary)
    if len(seeds) * len(variants) > MOST_RUNS:
        raise MutatisError(
            f"compare: that is over {MOST_RUNS:,} runs. Vary less, or use fewer seeds."
        )
    budget = {"evolution.evaluations": evaluations, "evolution.generations": None, "seed": 0}
    sources = [read_configuration(experiment, {**(changes or {}), **v, **budget}) for v in variants]
    built = [set_up(source) for source in sources]
    signs = {each.evolution.settings.sign for each in built}
    if len(signs) > 1:
        raise MutatisError("compare: the variants differ in direction, so they cannot be ranked.")
    blank = {key: "" for variant in variants for key in variant}
    labels = [blank | {key: _label(value) for key, value in v.items()} for v in variants]
    folder = None if out is None else Path(out)
    with ExitStack() as stack:
        if folder:
            sources = stack.enter_context(
                open_plan(folder, [*map(Variant, sources, built, labels, strict=True)])
            )
            for name in ("runs", "curves", "summary"):  # A table is never written through a link.
                if (folder / f"{name}.csv").is_symlink():
                    (folder / f"{name}.csv").unlink()
        trials = [
            _Trial(place, seed, source, folder and folder / f"variant{place}-seed{seed}")
            for seed in seeds
            for place, source in enumerate(sources)
        ]
        outcomes = _run_all(trials, Dispatcher(1 if workers is None else workers).size, observe)
        comparison = Comparison(labels, outcomes, evaluations, signs.pop())
        if folder:
            comparison.save(folder)
    return comparison


def _seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, Sequence):
        return list(range(1, checked("compare", "seeds", whole(1, MOST_RUNS), seeds) + 1))
    return list(dict.fromkeys(checked("compare", "seeds", several(whole(0), 1), seeds)))


def _variants(vary: Any) -> list[dict[str, Any]]:
    if isinstance(vary, Mapping):
        for key, values in vary.items():
            if not isinstance(values, list | tuple) or not values:
                raise MutatisError(f"compare: give {key} a list of values, got {values!r:.60}.")
        vary = [dict(zip(vary, each, strict=True)) for each in itertools.product(*vary.values())]
    if not (isinstance(vary, list | tuple) and vary and all(isinstance(v, Mapping) for v in vary)):
        raise MutatisError(
            f"compare: vary is a table of lists, or a list of tables; got {vary!r:.60}."
        )
    for key in (key for variant in vary for key in variant):
        if key in ("seed", "evolution.evaluations", "evolution.generations"):
            raise MutatisError(f"compare: {key} cannot vary: all variants share seeds and budget.")
    return list(map(dict, vary))


def _label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=repr)


def _run_all(
    trials: list[_Trial], workers: int, observe: Callable[[int, int], object] | None
) -> list[Outcome]:
    outcomes = []
    with ExitStack() as stack:
        finishing: Any = map(_run, trials)
        if workers > 1:
            from mutatis.parallel.processes import start_pool

            pool = start_pool(min(workers, len(trials)))
            stack.callback(pool.shutdown, kill_workers=True)
            # The first is run here, so that kernels are compiled once and not on every worker.
            first = _run(trials[0])
            futures = [pool.submit(_run, trial, 1) for trial in trials[1:]]
            finishing = itertools.chain([first], (f.result() for f in as_completed(futures)))
        for outcome in finishing:
            outcomes.append(outcome)
            if observe:
                observe(len(outcomes), len(trials))
    return sorted(outcomes, key=lambda outcome: (outcome.variant, outcome.seed))


def _run(trial: _Trial, workers: int | None = None) -> Outcome:
    try:
        if trial.folder and (trial.folder / RUN).exists():
            result = _finish(Run(trial.folder), trial, workers)
        else:
            if trial.folder and (trial.folder / ".claimed").exists():  # It was killed as it began.
                with writing(trial.folder):
                    for path in (
                        *trial.folder.glob(".*.partial"),
                        trial.folder / START,
                        trial.folder / ".claimed",
                    ):
                        path.unlink(missing_ok=True)
            result = evolve(trial.source, seed=trial.seed, out=trial.folder, workers=workers)
    except Exception as error:
        error.add_note(f"Raised in variant {trial.variant}, with seed {trial.seed}.")
        raise
    return Outcome.of(trial.variant, result)


def _finish(run: Run, trial: _Trial, workers: int | None) -> Result:
    budget = trial.source.settings["evolution"]["evaluations"]
    if (run.seed, run.loop.evaluations) != (trial.seed, budget):
        raise MutatisError(
            f"{run.folder} has another seed or budget than the comparison gave it. Move it out of "
            "the comparison's folder, and it is run again."
        )
    if run.summary["finished"]:
        return stored_result(run)
    return resume(
        run.folder, {key: trial.source.settings[key] for key in run.in_python}, workers=workers
    )
