"""Experiments: a task, an encoding, a plan and the loop's settings, from TOML or from Python."""

import copy
import os
import sys
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.evolution.evaluator import Evaluator
from mutatis.evolution.fitness import as_task
from mutatis.evolution.loop import Evolution
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.statistics import Statistics
from mutatis.extension import discovery
from mutatis.extension.encoding import Encoding
from mutatis.extension.settings import build, checked, text
from mutatis.extension.task import Task
from mutatis.genome.files import load
from mutatis.genome.population import Population
from mutatis.kernels.threads import limited_to
from mutatis.mutation.mutator import StepLike
from mutatis.mutation.plan import read_steps
from mutatis.parallel.placement import Placement
from mutatis.storage import reading

_KEYS = ("seed", "task", "encoding", "start", "evolution", "steps", "constraints", "observers")
Observer = Callable[[Statistics], object]


@attrs.frozen(eq=False)
class Result:
    """How a run ended. `champion` holds the one genome whose raw fitness is `best_fitness`."""

    solved: bool
    evaluations: int
    generations: int
    best_fitness: float | None
    seed: int
    digest: str
    report: Mapping[str, float]
    champion: Population | None = attrs.field(repr=False)
    population: Population = attrs.field(repr=False)

    def summary(self) -> dict[str, Any]:
        """The figures, without the genomes."""
        return attrs.asdict(self, filter=lambda field, _: bool(field.repr))


def read_experiment(source: Any) -> dict[str, Any]:
    """The settings of a TOML file, of a task's own experiment, or of a bare fitness function."""
    if isinstance(source, Mapping) and "name" not in source:  # With a name, it is a task.
        return dict(source)
    named = isinstance(source, str) and not source.lower().endswith(".toml")
    if not isinstance(source, str | os.PathLike) or (named and _is_task(str(source))):
        # The encoding is left to `set_up`, because it may depend on the task's settings.
        own = {
            key: value for key, value in as_task(source).experiment().items() if key != "encoding"
        }
        return {"task": {"name": source} if named else copy.copy(source), **copy.deepcopy(own)}
    path = Path(source)
    if named and not path.is_file():
        choices = unknown("experiment", source, discovery.names("task"))
        raise MutatisError(f"{choices} Or give the path of a TOML file.")
    try:
        with reading(path):
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MutatisError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    # What the file names is looked for beside it.
    allow_imports_from(path.parent)
    if isinstance(settings.get("start"), str):
        settings["start"] = str(path.parent / settings["start"])
    if isinstance(settings.get("task"), str):
        settings["task"] = {"name": settings["task"]}
    for key, value in settings["task"].items() if isinstance(settings.get("task"), dict) else ():
        if key != "name" and isinstance(value, str) and (path.parent / value).is_file():
            settings["task"][key] = str(path.parent / value)
    return settings


def _is_task(name: str) -> bool:
    return name.lower() in discovery.names("task") or (":" in name and not Path(name).exists())


def allow_imports_from(folder: Path) -> None:
    """Let `module:object` names find modules in a folder, as a script there would."""
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))


def set_up(settings: Mapping[str, Any]) -> tuple[Task, Evolution]:
    """Build an experiment, refusing any bad setting before work starts."""
    for key in settings:
        if key in attrs.fields_dict(LoopSettings):
            raise MutatisError(f"experiment: {key} belongs in evolution. Write evolution.{key}.")
        if key not in _KEYS:
            raise MutatisError(f"experiment: {unknown('key', key, _KEYS)}")
    if "task" not in settings:
        raise MutatisError('the experiment has no task. Add one, as in task = "module:function".')
    task = as_task(settings["task"])
    start = _start(settings, task)
    loop = settings.get("evolution", {})
    if not isinstance(loop, Mapping):
        raise MutatisError(f"evolution must be a table of settings, got {loop!r:.60}.")
    if "seed" in loop:
        raise MutatisError("evolution: seed belongs at the top of the experiment. Move it there.")
    mutator = read_steps(settings.get("steps", ["basic"]))
    loop = attrs.asdict(build(LoopSettings, "evolution", {**task.goal(), **loop}), recurse=False)
    rules = {key: settings.get(key, ()) for key in ("constraints", "observers")}
    evolution = Evolution(
        start, mutator, seed=settings.get("seed"), confirm=task.confirm, **rules, **loop
    )
    task.require_fit(evolution.encoding)
    return task, evolution


def _start(settings: Mapping[str, Any], task: Task) -> Encoding | Population:
    if "start" in settings:
        if "encoding" in settings:
            raise MutatisError(
                "the genomes in `start` bring their encoding. Remove one of the two keys."
            )
        start = settings["start"]
        return (
            start
            if isinstance(start, Population)
            else load(checked("experiment", "start", text, start))
        )
    encoding = settings.get("encoding", {})
    if isinstance(encoding, Encoding):
        return encoding
    if isinstance(encoding, Mapping) and "name" not in encoding:
        encoding = {**task.experiment().get("encoding", {}), **encoding}
    if not isinstance(encoding, Mapping) or "name" not in encoding:
        raise MutatisError(
            'the experiment needs an encoding, as in encoding = {name = "graph", inputs = 4, '
            f"outputs = 2}}; got {encoding!r:.60}."
        )
    return Encoding.of(encoding)


def run(evolution: Evolution, evaluator: Evaluator, observe: Observer | None) -> Result:
    """Ask, evaluate and tell until the loop is done."""
    task = evaluator.task
    while not evolution.done:
        with limited_to(evolution.placement.workers or 0):
            genomes = evolution.ask()
        statistics = evolution.tell(*evaluator(genomes, evolution.seeds))
        if observe:
            observe(statistics)
    assert evolution.population is not None
    return Result(
        evolution.solved,
        evolution.evaluations,
        evolution.generation,
        evolution.best_fitness,
        evolution.seed,
        evolution.population.digest(),
        task.report(evolution.champion, evolution.evaluations, evolution.seed)
        if evolution.champion
        else {},
        evolution.champion,
        evolution.population,
    )


def evolve(
    experiment: Any,
    start: Encoding | Population | None = None,
    mutator: StepLike | None = None,
    *,
    seed: int | np.random.Generator | None = None,
    workers: int | None = None,
    executor: Any = None,
    evaluation: Mapping[str, Any] | None = None,
    observe: Observer | None = None,
    **settings: Any,
) -> Result:
    """Run a fitness function, a built-in experiment, a TOML file or its contents to the end.

    The other arguments replace the experiment's own, and are those of `Evolution`. `observe` is
    called with each generation's `Statistics`. `workers` and `executor` serve evaluation too,
    unless `evaluation` gives the `Evaluator` its own `workers`, `executor` or `timeout`.
    """
    resolved = read_experiment(experiment)
    if start is not None:
        resolved = {
            key: value for key, value in resolved.items() if key not in ("start", "encoding")
        }
        resolved["encoding" if isinstance(start, Encoding) else "start"] = start
    if mutator is not None:
        resolved["steps"] = [mutator]
    if seed is not None:
        resolved["seed"] = seed
    resolved |= {key: settings.pop(key) for key in ("constraints", "observers") if key in settings}
    if settings:
        resolved["evolution"] = {**resolved.get("evolution", {}), **settings}
    task, evolution = set_up(resolved)
    evolution.placement = Placement(workers, executor)
    options: dict[str, Any] = {"workers": workers, "executor": executor, "timeout": None}
    for key in evaluation or ():
        if key not in options:
            raise MutatisError(f"evaluation: {unknown('setting', key, options)}")
    return run(evolution, Evaluator(task, **options | dict(evaluation or {})), observe)
