"""Users' fitness functions, as tasks."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.decoder import Decoder
from mutatis.extension.signatures import signature_of
from mutatis.extension.task import DecodingTask, Scores, Task
from mutatis.genome.legality import check, require_legal
from mutatis.genome.population import Population, as_population, require_same_encoding
from mutatis.kernels.compiler import Array
from mutatis.settings import build

_NAMES_OF_CHANCE = ("rng", "_", "_rng", "generator", "random", "random_state", "seed", "seeds")
# On a worker: the number, in the caller's population, of the chunk's first genome.
first_genome: ContextVar[int] = ContextVar("first_genome", default=0)


def batched[T: Callable[..., object]](function: T) -> T:
    """Declare that a fitness function is `f(phenotypes, seeds)` and scores a whole population.

    If it trains them, it may return (fitness, population), as `tell` takes them.
    """
    function.takes_batch = True  # type: ignore[attr-defined]
    return function


@attrs.frozen
class FunctionTask(DecodingTask):
    """Scores each decoded genome with `function(phenotype, rng)`, or all with a batched one."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "fitness")

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        module, name = (getattr(self.function, part, "") for part in ("__module__", "__qualname__"))
        is_found = getattr(sys.modules.get(module), name, None) is self.function
        chosen = {"decoder": self.decoder.describe(brief=brief)} if self.decoder else {}
        return {"name": f"{module}:{name}" if is_found else f"<object {self.name}>", **chosen}

    @cached_property
    def _wants_chance(self) -> bool:
        """Whether the function has a place for the generator, or for the seeds."""
        try:
            signature = signature_of(self.function)
        except ValueError:  # Some compiled functions, such as `sum`, do not say.
            return False
        for arguments in ((0, 0), (0,)):
            with suppress(TypeError):
                signature.bind(*arguments)
                break
        else:
            raise MutatisError(
                f"the fitness function {self.name}{signature} must take a decoded genome, and may "
                "take a Generator after it. Give its other arguments defaults."
            )
        second = [*signature.parameters.values()][1:2]
        # As in np.sum(a, axis=None), an optional argument may be meant for something else.
        is_other = bool(second) and second[0].default is not second[0].empty
        return len(arguments) == 2 and (not is_other or second[0].name in _NAMES_OF_CHANCE)

    def evaluate(self, population: Population, seeds: Array) -> Scores:
        phenotypes = self.decode(population)
        if getattr(self.function, "takes_batch", False):
            scores = as_scores(self.function(phenotypes, *[seeds] * self._wants_chance))
        else:
            scores = Scores(self._score_each(phenotypes, seeds))
        return scores._replace(inputs=getattr(phenotypes, "last_inputs", None))

    def _score_each(self, phenotypes: Sequence[object], seeds: Array) -> Array:
        fitness, wants_chance = np.empty(len(seeds)), self._wants_chance
        for genome, seed in enumerate(seeds.tolist()):
            try:
                chance = (np.random.default_rng(seed),) if wants_chance else ()
                score = self.function(phenotypes[genome], *chance)
            except Exception as error:
                number = first_genome.get() + genome
                error.add_note(f"Raised while {self.name} scored genome {number}, seed {seed}.")
                raise
            fitness[genome] = self._number(score)
        return fitness

    def _number(self, score: Any) -> float:
        if isinstance(score, np.ma.MaskedArray) and np.ma.is_masked(score):
            return np.nan
        try:
            return float(score.item() if hasattr(score, "item") else score)
        except TypeError, ValueError, RuntimeError:
            raise MutatisError(f"{self.name} must return one number, got {score!r:.60}.") from None


type TaskLike = Task | type[Task] | Callable[..., object] | str | Mapping[str, object]
"""A task or its class, a fitness function, a name, or a table of a name and settings."""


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
    decoder = settings.pop("decoder", None)
    if settings:
        raise MutatisError(f"the task {name!r} takes no settings, got {', '.join(settings)}.")
    if not (isinstance(task, Task) or callable(task)):
        raise MutatisError(f"task must be a task's name, or module:function, got {name!r:.60}.")
    return with_decoder(task if isinstance(task, Task) else FunctionTask(task), decoder)


def with_decoder(task: Task, decoder: object) -> Task:
    """The task with this decoder, if one is given."""
    if decoder is None:
        return task
    if not isinstance(task, DecodingTask):
        raise MutatisError(
            f"{task.blame} chooses its own decoder. Remove `decoder`; or derive the task from "
            "mutatis.extension.DecodingTask, and call self.decode in it."
        )
    return attrs.evolve(task, decoder=Decoder.of(decoder))


def as_scores(given: Any) -> Scores:
    """What a task or a batched function returned: a fitness, that with genomes, or `Scores`."""
    if isinstance(given, Scores):
        return given
    trains = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Population)
    return Scores(*given) if trains else Scores(given)


def as_fitness(fitness: Any, count: int) -> Array:
    """One float for each genome, or an error."""
    try:
        given = np.asarray(_without_tensors(fitness))
    except ValueError:
        given = np.array(None)
    if given.dtype.kind not in "biuf" or given.shape not in ((count,), (count, 1)):
        raise MutatisError(
            f"expected one number for each of the {count} genomes, got "
            f"{given.dtype} of shape {given.shape}. For a failed evaluation, give NaN."
        )
    values = given.astype(float).reshape(count)
    if isinstance(fitness, np.ma.MaskedArray):
        values[np.ma.getmaskarray(fitness).reshape(count)] = np.nan
    return values


def _without_tensors(fitness: Any) -> Any:
    """Torch's tensors as plain numbers: numpy cannot read one on a GPU, or with a gradient."""
    if isinstance(fitness, list | tuple) and "torch" in sys.modules:
        return [each.tolist() if hasattr(each, "detach") else each for each in fitness]
    return fitness.tolist() if hasattr(fitness, "detach") else fitness


def legal_returns(asked: Population, returned: Population, fitness: Array) -> Population:
    """The returned genomes. One that evaluation made illegal goes back as it was, and is worst."""
    returned = as_population(returned, "population")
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
