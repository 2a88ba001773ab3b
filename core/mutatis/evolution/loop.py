"""The ask/tell loop."""

import logging
import secrets
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.evolution.selection import Select, settled_size, tournament
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.statistics import Statistics
from mutatis.extension.encoding import Encoding
from mutatis.extension.settings import build, checked, whole
from mutatis.genome.legality import check, require_legal
from mutatis.genome.population import (
    Population,
    concatenate,
    require_population,
    require_same_encoding,
)
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import require_generator
from mutatis.kernels.rows import read_only
from mutatis.mutation.mutator import Mutator, StepLike
from mutatis.mutation.records import Records

_NOBODY = np.empty(0, np.int64)


class Streams(NamedTuple):
    """Separate generators, so that a change in one part of the loop does not shift the others."""

    initialisation: np.random.Generator
    selection: np.random.Generator
    mutation: np.random.Generator
    evaluation: np.random.Generator


class _Question(NamedTuple):
    """What `ask` gave out, children first, and what `tell` needs to go with its answer."""

    genomes: Population
    seeds: Array
    records: Records | None
    parents: Array  # Of the children, in the last population.
    survivors: Array  # Those of the last population that pass on with their fitness.


class Evolution:
    """A population under selection: `ask` for genomes, score them, and `tell` the scores.

    start: an encoding, for random founders; or genomes, which mutated copies bring up to size.
    seed: a whole number or a Generator. Without one, a seed is drawn and kept in `seed`.
    select: replaces the tournament: select(scores, count, rng) gives the parents' indices.
    settings: as in an experiment's `evolution` table.
    """

    def __init__(
        self,
        start: Encoding | Population,
        mutator: StepLike = "basic",
        *,
        seed: int | np.random.Generator | None = None,
        select: Select | None = None,
        **settings: Any,
    ) -> None:
        self.settings = build(LoopSettings, "evolution", settings)
        if not isinstance(start, Encoding):
            require_population(start, "start, unless it is an encoding,")
            if (
                not 0
                < len(require_legal(start, "cannot start from illegal genomes"))
                <= self.settings.population
            ):
                raise MutatisError(
                    f"cannot start a population of {self.settings.population} from {len(start)} "
                    "genomes. Give at least one, and no more than `population`."
                )
        self.encoding = start if isinstance(start, Encoding) else start.encoding
        self.mutator = Mutator(mutator)
        self.mutator.plan(self.encoding)
        self.seed = _resolve_seed(seed)
        self.generation = self.evaluations = 0
        self.population: Population | None = None
        self.fitness: Array = np.empty(0)
        self.champion: Population | None = None
        self.best_fitness: float | None = None
        self.controller = self.settings.one_fifth
        # Genomes count generations from their founders, who may be older than this run.
        self._epoch = 0 if isinstance(start, Encoding) else int(start.generation.max())
        self._start, self._select = start, select or tournament(self.settings.tournament)
        self._streams = Streams(*np.random.default_rng(self.seed).spawn(len(Streams._fields)))
        self._question: _Question | None = None

    @property
    def solved(self) -> bool:
        """Whether the champion has reached the target."""
        target, sign = self.settings.target, self.settings.sign
        if target is None or self.best_fitness is None:
            return False
        return sign * self.best_fitness >= sign * target

    @property
    def done(self) -> bool:
        """Whether the target, or the end of a budget, has been reached."""
        return (
            self.solved
            or self.generation >= (self.settings.generation_limit or np.inf)
            or self.evaluations >= (self.settings.evaluations or np.inf)
        )

    @property
    def seeds(self) -> Array:
        """A seed for each genome that `ask` gave, for a fitness function that needs chance."""
        return self._asked().seeds

    def ask(self) -> Population:
        """The genomes that need a fitness: children, immigrants and, if it is noisy, elites."""
        if self._question is None:
            self._question = (
                self._found() if self.population is None else self._breed(self.population)
            )
        return self._question.genomes

    def tell(self, fitness: ArrayLike, population: Population | None = None) -> Statistics:
        """Take a fitness for each genome of `ask`, and the genomes, if evaluation changed them."""
        question = self._asked()
        scores = _as_fitness(fitness, len(question.genomes))
        genomes = question.genomes
        if population is not None:
            genomes = _legal_returns(genomes, population, scores)
        before = self._scores(self.fitness[question.parents])
        improved = self._scores(scores[: len(before)]) > before

        if self.population is not None and len(question.survivors):
            genomes = concatenate([genomes, self.population[question.survivors]])
        self.population, self._question = genomes, None
        self.fitness = read_only(np.concatenate([scores, self.fitness[question.survivors]]))
        self.evaluations += len(scores)
        self._crown(genomes)
        if self.controller:
            self.controller = self.controller.update(improved)
        statistics = Statistics.of(
            genomes,
            self.fitness,
            direction=self.settings.direction,
            generation=self._epoch + self.generation,
            evaluations=self.evaluations,
            records=question.records,
            improved=improved,
        )
        self.generation += 1
        if log.logger.isEnabledFor(logging.INFO):
            log.event(logging.INFO, "generation", **statistics.to_dict())
        return statistics

    def _asked(self) -> _Question:
        if self._question is None:
            raise MutatisError("no genomes are waiting for a fitness. Call ask() first.")
        return self._question

    def _scores(self, fitness: Array) -> Array:
        """Fitness such that more is better, and NaN and both infinities are worst."""
        return np.where(np.isfinite(fitness), self.settings.sign * fitness, -np.inf)

    def _crown(self, population: Population) -> None:
        scores = self._scores(self.fitness)
        best = int(scores.argmax())
        # With noise, the best score ever seen is the luckiest one, so it has to be earned again.
        if np.isfinite(scores[best]) and (
            self.best_fitness is None
            or self.settings.noisy
            or scores[best] > self.settings.sign * self.best_fitness
        ):
            self.champion, self.best_fitness = population[[best]], float(self.fitness[best])

    def _found(self) -> _Question:
        size, rng = self.settings.population, self._streams.initialisation
        if isinstance(self._start, Encoding):
            return self._pose([self._start.create(size, rng)], None, _NOBODY, _NOBODY)
        given = self._start
        copies = given[np.arange(size - len(given)) % len(given)]
        mates = given[rng.integers(len(given), size=len(copies))]
        children = self.mutator.mutate(copies, rng, mates=mates, generation=self._epoch).children
        return self._pose([given, children], None, _NOBODY, _NOBODY)

    def _breed(self, population: Population) -> _Question:
        settings, streams = self.settings, self._streams
        scores, generation = self._scores(self.fitness), self._epoch + self.generation
        if settings.size_penalty:
            sizes = settled_size(population, generation - 1, settings.newborn_age)
            scores -= settings.size_penalty * sizes
        # Children stand first, so on a tie they displace elites, and the search can drift.
        ranking = np.argsort(-scores, kind="stable")
        finite = np.flatnonzero(np.isfinite(scores))
        elites = ranking[: min(settings.elite_count, len(finite))]

        # Past its budget the loop runs on in full, for a caller who has another rule.
        budget = max((settings.evaluations or 0) - self.evaluations, 0) or settings.population
        retested = elites[: budget if settings.noisy else 0]
        room = min(settings.population - len(elites), budget - len(retested))
        immigrants = min(settings.immigrant_count, room)
        survivors = ranking[len(retested) : settings.population - room]

        parents = self._choose(scores, finite, room - immigrants)
        mates = None
        if self.mutator.needs_mates(self.encoding):
            mates = population[self._choose(scores, finite, len(parents))]
        offspring = self.mutator.mutate(
            population[parents],
            streams.mutation,
            mates=mates,
            generation=generation,
            strength=self.controller.strength if self.controller else 1.0,
        )
        parts = [offspring.children]
        if immigrants:
            founders = self.encoding.create(immigrants, streams.initialisation)
            parts.append(founders.replace(generation=np.full(immigrants, generation, np.int32)))
        if len(retested):
            parts.append(population[retested])
        return self._pose(parts, offspring.records, parents, survivors)

    def _choose(self, scores: Array, finite: Array, count: int) -> Array:
        rng = self._streams.selection
        if not len(finite):
            return rng.integers(len(scores), size=count)
        chosen = np.asarray(self._select(scores[finite], count, rng))
        if chosen.shape != (count,) or (count and chosen.dtype.kind not in "iu"):
            raise MutatisError(f"select must return {count} indices, got {chosen!r:.60}.")
        return finite[chosen.astype(np.int64)]

    def _pose(
        self, parts: list[Population], records: Records | None, parents: Array, survivors: Array
    ) -> _Question:
        genomes = concatenate(parts) if len(parts) > 1 else parts[0]
        seeds = self._streams.evaluation.integers(2**53, size=len(genomes))
        return _Question(genomes, read_only(seeds), records, parents, survivors)


def _resolve_seed(seed: Any) -> int:
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        require_generator(seed)
        return int(seed.integers(2**53))  # type: ignore[union-attr]
    return checked("evolution", "seed", whole(0), seed)  # type: ignore[no-any-return]


def _as_fitness(fitness: ArrayLike, count: int) -> Array:
    try:
        given = np.asarray(fitness)
    except ValueError:
        given = np.array(None)
    if given.dtype.kind not in "biuf" or given.shape not in ((count,), (count, 1)):
        raise MutatisError(
            f"expected one number for each of the {count} genomes that ask() gave, got "
            f"{given.dtype} of shape {given.shape}. For a failed evaluation, give NaN."
        )
    return given.astype(float).reshape(count)


def _legal_returns(asked: Population, returned: Population, fitness: Array) -> Population:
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
    order = np.arange(len(asked))
    order[illegal] += len(asked)
    return require_legal(concatenate([returned, asked])[order], "the genomes told are illegal")
