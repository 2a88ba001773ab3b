"""Running an experiment to its end."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.evolution.evaluator import Evaluator
from mutatis.evolution.statistics import Statistics
from mutatis.experiments.configuration import read_configuration
from mutatis.experiments.diagnosis import Finding, diagnose
from mutatis.experiments.experiment import Experiment, set_up
from mutatis.experiments.folder import POPULATION, Run
from mutatis.experiments.history import History
from mutatis.experiments.lifecycle import begin, reopen
from mutatis.experiments.recorder import Recorder
from mutatis.extension.encoding import Encoding
from mutatis.files.genomes import load
from mutatis.genome.population import Population
from mutatis.kernels.threads import limited_to
from mutatis.mutation.mutator import StepLike
from mutatis.parallel.dispatcher import Dispatcher

Observer = Callable[[Statistics], object]
Folder = str | os.PathLike[str]


@attrs.frozen(eq=False)
class Result:
    """How a run ended. `champion` holds the one genome whose raw fitness is `best_fitness`.

    digest: a hash of the last population.
    report: the task's own further figures.
    diagnosis: what seems to be wrong with the search.
    """

    solved: bool
    evaluations: int
    generations: int
    best_fitness: float | None
    seed: int
    digest: str
    report: Mapping[str, float]
    diagnosis: list[Finding]
    champion: Population | None = attrs.field(repr=False)
    population: Population = attrs.field(repr=False)
    history: History = attrs.field(repr=False)

    def summary(self) -> dict[str, Any]:
        """The figures, without the genomes."""
        return attrs.asdict(self, filter=lambda field, _: bool(field.repr))


def drive(
    experiment: Experiment,
    evaluator: Evaluator,
    recorder: Recorder | None,
    observe: Observer | None,
) -> Result:
    """Ask, evaluate and tell until the loop is done."""
    evolution, workers = experiment.evolution, experiment.evolution.breeder.dispatcher.workers
    goes_on = recorder and evolution.generation
    history = (
        Run(recorder.folder).history if recorder and goes_on else History(evolution.settings.sign)
    )
    try:
        while not evolution.done:
            with limited_to(workers or 0):
                genomes = evolution.ask()
            statistics = evolution.tell(*evaluator(genomes, evolution.seeds))
            history.add(line := statistics.to_dict())
            if recorder:
                recorder.add(line)
            if observe:
                observe(statistics)
    finally:
        if recorder:
            recorder.save()
    champion, population = evolution.champion, evolution.population
    assert population is not None
    report = (
        experiment.task.report(champion, evolution.evaluations, evolution.seed) if champion else {}
    )
    result = Result(
        evolution.solved,
        evolution.evaluations,
        evolution.generation,
        evolution.best_fitness,
        evolution.seed,
        population.digest(),
        {name: float(figure) for name, figure in report.items()},
        diagnose(history, evolution.settings, solved=evolution.solved),
        champion,
        population,
        history,
    )
    if recorder:
        recorder.finish(result.summary())
    return result


def stored_result(run: Run) -> Result:
    """The result of a run that has finished."""
    figures = [
        run.summary[name] for name in ("solved", "evaluations", "generations", "best_fitness")
    ]
    population = load(run.folder / POPULATION)
    report = run.summary.get("report", {})
    return Result(
        *figures,
        run.seed,
        population.digest(),
        report,
        run.diagnosis,
        run.champion,
        population,
        run.history,
    )  # type: ignore[call-arg]


def evolve(
    experiment: Any,
    start: Encoding | Population | None = None,
    mutator: StepLike | None = None,
    *,
    seed: int | np.random.Generator | None = None,
    out: Folder | None = None,
    changes: Mapping[str, Any] | None = None,
    workers: int | None = None,
    executor: Any = None,
    evaluation: Mapping[str, Any] | None = None,
    observe: Observer | None = None,
    **settings: Any,
) -> Result:
    """Run a fitness function, a built-in experiment, a TOML file or its contents to the end.

    out: a new folder for the run's log, champion and checkpoints.
    changes: settings by dotted key, such as {"steps.0.rate": 0.5}.
    evaluation: the `Evaluator`'s own `workers`, `executor` or `timeout`.
    observe: called with each generation's `Statistics`.
    The other arguments replace the experiment's own, and are those of `Evolution`.
    """
    given: dict[str, Any] = {} if seed is None else {"seed": seed}
    if start is not None:
        given |= {"encoding": None, "start": None}
        given["encoding" if isinstance(start, Encoding) else "start"] = start
    if mutator is not None:
        given["steps"] = [mutator]
    built = set_up(read_configuration(experiment, given | _changes(changes, settings)))
    evaluator = _place(built, workers, executor, evaluation)
    with nullcontext() if out is None else begin(built, Path(out)) as recorder:
        return drive(built, evaluator, recorder, observe)


def resume(
    folder: Folder,
    changes: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    executor: Any = None,
    evaluation: Mapping[str, Any] | None = None,
    observe: Observer | None = None,
    **settings: Any,
) -> Result:
    """Go on from a run's last checkpoint. With no changes, it ends as if it had never stopped.

    The arguments are those of `evolve`. Budgets count from the start of the run.
    """
    with reopen(Path(folder), _changes(changes, settings)) as (built, recorder):
        if recorder is None:
            return stored_result(Run(folder))
        return drive(built, _place(built, workers, executor, evaluation), recorder, observe)


def _changes(changes: Mapping[str, Any] | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    on_top = ("task", "constraints", "observers")
    keyed = {key if key in on_top else f"evolution.{key}": value for key, value in settings.items()}
    return {**(changes or {}), **keyed}


def _place(
    experiment: Experiment, workers: int | None, executor: Any, evaluation: Mapping[str, Any] | None
) -> Evaluator:
    """Say where mutation runs, and make the evaluator."""
    experiment.evolution.breeder.dispatcher = Dispatcher(workers, executor)
    options: dict[str, Any] = {"workers": workers, "executor": executor, "timeout": None}
    for key in evaluation or ():
        if key not in options:
            raise MutatisError(f"evaluation: {unknown('setting', key, options)}")
    return Evaluator(experiment.task, **options | dict(evaluation or {}))
