"""What `run` and `resume` share: where the work goes, its progress, and its result."""

import itertools
import json
import re
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import mutatis as mt
from mutatis.cli import options
from mutatis.cli.feedback import progress, say
from mutatis.display import spell_length

if TYPE_CHECKING:
    from mutatis.experiments.experiment import Experiment
    from mutatis.experiments.recorder import Recorder

Generations = Annotated[int | None, typer.Option(help="Stop after this many in all.")]
Evaluations = Annotated[int | None, typer.Option(help="Stop after this many in all.")]
Workers = Annotated[
    int | None, typer.Option(min=0, help="Threads, or processes for plain Python; 0 for every CPU.")
]
EvaluationWorkers = Annotated[
    int | None, typer.Option(min=0, help="The same for evaluation alone.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help='Use this Dask cluster; "local" starts one.')
]
Timeout = Annotated[float | None, typer.Option(help="The seconds that one genome may take.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log every generation.")]


class WorkerOptions(NamedTuple):
    """The options that say where work runs. They never change a result."""

    workers: int | None
    evaluation_workers: int | None
    scheduler: str | None
    timeout: float | None


def changes_of(assignments: list[str] | None, **flags: int | None) -> dict[str, Any]:
    """The changes that --set and the other options make."""
    keyed = {key if key == "seed" else f"evolution.{key}": value for key, value in flags.items()}
    return options.read_settings(assignments) | {k: v for k, v in keyed.items() if v is not None}


def run_with_progress(
    experiment: Experiment, recorder: Recorder, where: WorkerOptions
) -> mt.Result:
    """Run to the end, and show the progress."""
    from mutatis.experiments.running import drive
    from mutatis.parallel.cluster import connect
    from mutatis.parallel.dispatcher import Dispatcher

    evolution, (workers, evaluators, scheduler, timeout) = experiment.evolution, where
    evaluators = workers if evaluators is None else evaluators
    settings = evolution.settings
    limits = settings.generation_limit, settings.evaluations, settings.timesteps
    with progress(experiment.task.name) as report, ExitStack() as stack:
        client = (
            stack.enter_context(connect(scheduler, Dispatcher(evaluators).size))
            if scheduler
            else None
        )
        is_slow = any(operator.plain_python for operator in experiment.operators)
        evolution.breeder.dispatcher = Dispatcher(workers, client if is_slow else None)
        evaluator = mt.Evaluator(
            experiment.task, workers=evaluators, executor=client, timeout=timeout
        )

        def observe(statistics: mt.Statistics) -> None:
            spent = zip(
                (evolution.generation, evolution.evaluations, evolution.state.timesteps),
                limits,
                strict=True,
            )
            share = max(used / limit for used, limit in spent if limit)
            report(
                share,
                f"generation {statistics.generation:,}, best {_figure(evolution.best_fitness)}",
            )

        try:
            return drive(experiment, evaluator, recorder, observe)
        except KeyboardInterrupt:
            if evolution.generation:
                say(f"Stopped. To go on: mutatis resume {shlex.quote(str(recorder.folder))}")
            raise typer.Exit(130) from None


def show(result: mt.Result, folder: Path, *, as_json: bool) -> None:
    """Print a run's result and its diagnosis."""
    if as_json:
        print(json.dumps(result.summary() | {"folder": str(folder)}))
        return
    error = f" ± {result.standard_error:.2g}" if result.standard_error else ""
    print(
        f"{'Solved' if result.solved else 'Stopped'} after "
        f"{spell_length(result.generations, result.evaluations)}, "
        f"with best fitness {_figure(result.best_fitness)}{error}.\n"
        f"Seed {result.seed}, digest {result.digest}."
    )
    for name, figure in result.report.items():
        form = ",.0f" if 1e4 <= abs(figure) < 1e12 else ".4g"  # Counts, such as timesteps, in full.
        print(f"{name.replace('_', ' ').capitalize()}: {figure:{form}}")
    print(f"Champion: {folder / 'champion.json'}" if result.champion else "No fitness was finite.")
    for finding in result.diagnosis:
        print(f"\nDiagnosis: {finding.kind}\n  {finding.evidence}\n  {finding.advice}")


def free_folder(parent: str, name: str) -> Path:
    """A folder under `parent` that does not exist yet."""
    name = re.sub(r"[^\w.-]", "-", name)
    folders = (Path(parent, f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def _figure(fitness: float | None) -> str:
    return "none" if fitness is None else f"{fitness:,.6g}"
