"""Users' fitness functions, as tasks."""

import logging
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

import attrs
import numpy as np

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.decoder import decode
from mutatis.extension.task import Task
from mutatis.genome.legality import check, require_legal
from mutatis.genome.population import Population, require_population, require_same_encoding
from mutatis.kernels.compiler import Array
from mutatis.settings import build

_Function = TypeVar("_Function", bound=Callable[..., Any])
# On a worker: the number, in the caller's population, of the chunk's first genome.
first_genome: ContextVar[int] = ContextVar("first_genome", default=0)


def batched(function: _Function) -> _Function:
    """Declare that a fitness function is `f(phenotypes, seeds)` and scores a whole population.

    If it trains them, it may return (fitness, population), as `tell` takes them.
    """
    function.takes_batch = True  # type: ignore[attr-defined]
    return function


@attrs.frozen
class FunctionTask(Task):
    """Scores each decoded genome with `function(phenotype, rng)`, or all with a batched one."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "fitness")

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        module, name = (getattr(self.function, part, "") for part in ("__module__", "__qualname__"))
        is_found = getattr(sys.modules.get(module), name, None) is self.function
        return {"name": f"{module}:{name}" if is_found else f"<object {self.name}>"}

    def evaluate(self, population: Population, seeds: Array) -> Array:
        phenotypes = decode(population)
        if getattr(self.function, "takes_batch", False):
            return self.function(phenotypes, seeds)  # type: ignore[no-any-return]
        fitness = np.empty(len(population))
        for genome, seed in enumerate(seeds.tolist()):
            try:
                score = self.function(phenotypes[genome], np.random.default_rng(seed))
            except Exception as error:
                number = first_genome.get() + genome
                error.add_note(f"Raised while {self.name} scored genome {number}, seed {seed}.")
                raise
            fitness[genome] = self._number(score)
        return fitness

    def _number(self, score: Any) -> float:
        try:
            return float(score.item() if hasattr(score, "item") else score)
        except (TypeError, ValueError, RuntimeError):
            raise MutatisError(f"{self.name} must return one number, got {score!r:.60}.") from None


def as_task(task: Any) -> Task:
    """The task that a name, a table of settings, a function or a task stands for."""
    settings: dict[str, Any] = {}
    if isinstance(task, Mapping):
        settings = dict(task)
        task = settings.pop("name", None)
    name = task
    if isinstance(task, str):
        task = discovery.find("task", task)
    if isinstance(task, type) and issubclass(task, Task):
        return build(task, str(name), settings)
    if settings:
        raise MutatisError(f"the task {name!r} takes no settings, got {', '.join(settings)}.")
    if not (isinstance(task, Task) or callable(task)):
        raise MutatisError(f"task must be a task's name, or module:function, got {name!r:.60}.")
    return task if isinstance(task, Task) else FunctionTask(task)


def as_fitness(fitness: Any, count: int) -> Array:
    """One float for each genome, or an error."""
    try:
        given = np.asarray(fitness)
    except ValueError:
        given = np.array(None)
    if given.dtype.kind not in "biuf" or given.shape not in ((count,), (count, 1)):
        raise MutatisError(
            f"expected one number for each of the {count} genomes, got "
            f"{given.dtype} of shape {given.shape}. For a failed evaluation, give NaN."
        )
    return given.astype(float).reshape(count)


def legal_returns(asked: Population, returned: Population, fitness: Array) -> Population:
    """The returned genomes. One that evaluation made illegal goes back as it was, and is worst."""
    require_population(returned, "population")
    require_same_encoding(asked, returned, "the genomes asked and those told")
    if len(returned) != len(asked):
        raise MutatisError(f"ask() gave {len(asked)} genomes, but {len(returned)} came back.")
    if not (violations := check(returned)):
        return returned
    illegal = np.unique([violation.genome for violation in violations])
    log.event(logging.WARNING, "illegal_genomes_told", count=len(illegal), first=str(violations[0]))
    fitness[illegal] = np.nan
    return require_legal(
        returned.overwritten(illegal, asked[illegal]), "the genomes told are illegal"
    )
