"""Running an experiment to its end."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MaybeNone, MutatisError, unknown
from mutatis.evolution.evaluator import Evaluator
from mutatis.evolution.fitness import TaskLike
from mutatis.evolution.loop import Evolution
from mutatis.evolution.statistics import Statistics
from mutatis.experiments.configuration import Configuration, read_configuration
from mutatis.experiments.diagnosis import LEAST_GENERATIONS, diagnose
from mutatis.experiments.experiment import Experiment, set_up
from mutatis.experiments.folder import POPULATION, Run
from mutatis.experiments.history import History
from mutatis.experiments.lifecycle import begin, reopen
from mutatis.experiments.recorder import Recorder
from mutatis.extension.decoder import Decoder, decode
from mutatis.extension.encoding import Encoding
from mutatis.extension.finding import Finding
from mutatis.extension.task import Scores
from mutatis.files.genomes import load
from mutatis.genome.population import Population, as_population
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array
from mutatis.kernels.threads import limited_to
from mutatis.mutation.mutator import StepLike
from mutatis.mutation.plan import describe_steps
from mutatis.parallel.dispatcher import Dispatcher, ExecutorLike

Observer = Callable[[Statistics], object]
Callback = Callable[[Evolution], object]
Folder = str | os.PathLike[str]


@attrs.frozen(eq=False)
class Result:
    """How a run ended. `champion` holds the one genome whose raw fitness is `best_fitness`.

    standard_error: that of `best_fitness`, which under noise is a mean on fresh seeds; else 0.
    history: a row for each generation, as `pandas.DataFrame` takes them.
    digest: a hash of the last population.
    report: the task's own further figures.
    diagnosis: what seems to be wrong with the search.
    """

    solved: bool
    evaluations: int
    generations: int
    best_fitness: float | MaybeNone
    standard_error: float | MaybeNone
    seed: int
    digest: str
    report: Mapping[str, float]
    diagnosis: list[Finding]
    champion: Population | MaybeNone = attrs.field(repr=False)
    population: Population = attrs.field(repr=False)
    history: History = attrs.field(repr=False)
    _decoder: object = attrs.field(default=None, repr=False)

    def decode(self) -> Any:
        """The champion's phenotype, by the decoder that the run used."""
        if self.champion is None:
            raise MutatisError("this run has no champion, because no fitness was finite.")
        return decode(
            self.champion[0],
            Decoder.of(self._decoder or Encoding.of(self.champion.encoding).decoder),
        )

    def summary(self) -> dict[str, Any]:
        """The figures, without the genomes."""
        return attrs.asdict(self, filter=lambda field, _: bool(field.repr))


def drive(
    experiment: Experiment,
    evaluator: Evaluator,
    recorder: Recorder | None,
    observe: Observer | None,
    callback: Callback | None = None,
) -> Result:
    """Ask, evaluate and tell until the loop is done, or the callback stops it."""
    evolution, workers = experiment.evolution, experiment.evolution.breeder.dispatcher.workers
    for name, given in (("observe", observe), ("callback", callback)):
        if given is not None and not callable(given):
            raise MutatisError(f"{name} must be a function of one argument, got {given!r:.60}.")
    history, stops, inputs = history_so_far(evolution, recorder), False, None
    try:
        while not (evolution.done or stops):
            with limited_to(workers or 0):
                evolution.ask()
            parts = [(own, evaluator.scores(own, seeds)) for own, seeds in evolution.batches()]
            statistics = evolution.tell_scores(scores := Scores.join(parts))
            inputs = scores.inputs
            try:  # First, so that a checkpoint has what the callback did to the run.
                stops = callback is not None and _is_true(callback(evolution))
            finally:
                history.add(line := statistics.to_dict())
                if recorder:
                    recorder.add(line)
            if observe:
                observe(statistics)
    finally:
        if recorder:
            recorder.save()
    return conclude(experiment, history, recorder, inputs)


def _is_true(answer: object) -> bool:
    """Only a flag stops a run, and not whatever a logging call happens to return."""
    return isinstance(answer, bool | np.bool_) and bool(answer)


def history_so_far(evolution: Evolution, recorder: Recorder | None) -> History:
    """That of the generations before a resume."""
    if recorder and evolution.generation:
        return Run(recorder.folder).history
    return History(evolution.settings.sign)


def conclude(
    experiment: Experiment, history: History, recorder: Recorder | None, inputs: Array | None = None
) -> Result:
    """The result of a run that has ended, which is also written to its folder.

    inputs: some that its networks were last given.
    """
    evolution = experiment.evolution
    champion, population = evolution.champion, evolution.population
    assert population is not None
    report = (
        experiment.task.report(champion, evolution.evaluations, evolution.seed) if champion else {}
    )
    timesteps = {"timesteps": evolution.state.timesteps} if evolution.state.timesteps else {}
    steps = describe_steps(evolution.breeder.plan, evolution.encoding)
    findings = diagnose(
        history,
        evolution.settings,
        evolution.state.strategies,
        steps,
        solved=evolution.solved,
        encoding=evolution.encoding.name,
    )
    if (
        champion
        and inputs is not None
        and not evolution.solved
        and history.generations >= LEAST_GENERATIONS
    ):
        decoder = Decoder.of(
            getattr(experiment.task, "decoder", None) or evolution.encoding.decoder
        )
        findings += decoder.diagnose(champion, inputs)
    result = Result(
        evolution.solved,
        evolution.evaluations,
        evolution.generation,
        evolution.best_fitness,
        evolution.standard_error,
        evolution.seed,
        population.digest(),
        {name: float(figure) for name, figure in {**report, **timesteps}.items()},
        findings,
        champion,
        population,
        history,
        getattr(experiment.task, "decoder", None),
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
        run.summary.get("standard_error", None if run.loop.noisy else 0.0),
        run.seed,
        population.digest(),
        report,
        run.diagnosis,
        run.champion,
        population,
        run.history,
        run.settings["task"].get("decoder"),
    )  # type: ignore[call-arg]


def evolve(
    experiment: TaskLike | PathLike[str] | Configuration,
    start: Encoding | Population | Genome | None = None,
    mutator: StepLike | None = None,
    *,
    seed: int | np.random.Generator | None = None,
    out: Folder | None = None,
    changes: Mapping[str, Any] | None = None,
    workers: int | None = None,
    executor: ExecutorLike | None = None,
    evaluation: Mapping[str, Any] | None = None,
    observe: Observer | None = None,
    callback: Callback | None = None,
    **settings: object,
) -> Result:
    """Run a fitness function, a built-in experiment, a TOML file or its contents to the end.

    out: a new folder for the run's log, champion and checkpoints.
    changes: settings by dotted key, such as {"steps.0.rate": 0.5}.
    evaluation: the `Evaluator`'s own `workers`, `executor` or `timeout`.
    observe: called with each generation's `Statistics`.
    callback: called with the `Evolution` after each generation. If it returns True, the run stops.
    decoder: the decoder whose phenotypes the fitness is given; by default the encoding's own.
    The other arguments replace the experiment's own, and are those of `Evolution`; but `cost` and
    `confirm` come from the task.
    """
    given: dict[str, Any] = {} if seed is None else {"seed": seed}
    if start is not None:
        given |= {"encoding": None, "start": None}
        if isinstance(start, Encoding):
            given["encoding"] = start
        else:
            given["start"] = start if isinstance(start, str) else as_population(start, "start")
    if mutator is not None:
        given["steps"] = [mutator]
    built = set_up(read_configuration(experiment, given | _changes(changes, settings)))
    evaluator = _place(built, workers, executor, evaluation)
    with nullcontext() if out is None else begin(built, Path(out)) as recorder:
        return drive(built, evaluator, recorder, observe, callback)


def resume(
    folder: Folder,
    changes: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    executor: ExecutorLike | None = None,
    evaluation: Mapping[str, Any] | None = None,
    observe: Observer | None = None,
    callback: Callback | None = None,
    **settings: object,
) -> Result:
    """Go on from a run's last checkpoint. With no changes, it ends as if it had never stopped.

    The arguments are those of `evolve`. Budgets count from the start of the run.
    """
    with reopen(Path(folder), _changes(changes, settings)) as (built, recorder):
        if recorder is None:
            return stored_result(Run(folder))
        return drive(
            built, _place(built, workers, executor, evaluation), recorder, observe, callback
        )


def _changes(changes: Mapping[str, Any] | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    on_top = ("task", "decoder", "constraints", "observers")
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
