"""The ask/tell loop."""

import logging
import secrets
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.evolution.breeding import Proposal, Standing, Streams, by_broods, by_selection
from mutatis.evolution.fitness import as_fitness
from mutatis.evolution.selection import Select, settled_size, tournament
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.statistics import Statistics
from mutatis.extension.encoding import Encoding
from mutatis.extension.preset import Brood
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
from mutatis.mutation.brood import kinds_of
from mutatis.mutation.mutator import Mutator, StepLike
from mutatis.mutation.plan import as_plan
from mutatis.mutation.rules import Rules
from mutatis.parallel.placement import Placement


class _Question(NamedTuple):
    genomes: Population
    seeds: Array
    proposal: Proposal


class Evolution:
    """A population under selection: `ask` for genomes, score them, and `tell` the scores.

    start: an encoding, for random founders; or genomes, which mutated copies bring up to size.
    mutator: a step or a mutator; or a brood, for the loop's brood mode.
    seed: a whole number or a Generator. Without one, a seed is drawn and kept in `seed`.
    select: replaces the tournament: select(scores, count, rng) gives the parents' indices.
    constraints, observers: as in `Mutator`. Founders and immigrants are not constrained.
    workers, executor: where mutation runs, as in `Mutator.mutate`.
    settings: as in an experiment's `evolution` table.
    """

    def __init__(
        self,
        start: Encoding | Population,
        mutator: StepLike = "basic",
        *,
        seed: int | np.random.Generator | None = None,
        select: Select | None = None,
        confirm: Callable[[Population, int], tuple[bool, int]] | None = None,
        constraints: Any = (),
        observers: Any = (),
        workers: int | None = None,
        executor: Any = None,
        **settings: Any,
    ) -> None:
        self.settings = build(LoopSettings, "evolution", settings)
        if not isinstance(start, Encoding):
            require_population(start, "start, unless it is an encoding,")
            require_legal(start, "cannot start from illegal genomes")
            if not 0 < len(start) <= self.settings.population:
                raise MutatisError(
                    f"cannot start a population of {self.settings.population} from {len(start)} "
                    "genomes. Give at least one, and no more than `population`."
                )
        self.encoding = start if isinstance(start, Encoding) else start.encoding
        self.plan = as_plan(mutator)
        self.placement = Placement(workers, executor)
        self._rules = Rules.of(constraints, observers)
        if isinstance(self.plan, Brood):
            kinds_of(self.plan, self.encoding, 0)
            self._rules.require_fit(self.encoding)
        else:
            self.plan = Mutator(
                self.plan, constraints=self._rules.constraints, observers=self._rules.observers
            )
            self.settings.require_room()
            self.plan.plan(self.encoding)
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
        self.solved, self._confirm = False, confirm

    @property
    def done(self) -> bool:
        """Whether the target, or the end of a budget, has been reached."""
        return (
            self.solved
            or self.generation >= (self.settings.generation_limit or np.inf)
            or self.evaluations >= (self.settings.evaluations or np.inf)
        )

    @property
    def is_plain_python(self) -> bool:
        """Whether some operator of the plan is slow enough to be worth sending elsewhere."""
        if isinstance(self.plan, Brood):
            return any(kind.operator.plain_python for kind in kinds_of(self.plan, self.encoding, 0))
        return any(
            o.plain_python for step in self.plan.plan(self.encoding) for o in step.operators()
        )

    @property
    def seeds(self) -> Array:
        """A seed for each genome that `ask` gave, for a fitness function that needs chance."""
        return self._asked().seeds

    def ask(self) -> Population:
        """The genomes that need a fitness: children, immigrants and, if it is noisy, elites."""
        if self._question is None:
            proposal = self._found() if self.population is None else self._breed(self.population)
            genomes = concatenate(proposal.parts) if len(proposal.parts) > 1 else proposal.parts[0]
            seeds = self._streams.evaluation.integers(2**53, size=len(genomes))
            self._question = _Question(genomes, read_only(seeds), proposal)
        return self._question.genomes

    def tell(self, fitness: ArrayLike, population: Population | None = None) -> Statistics:
        """Take a fitness for each genome of `ask`, and the genomes, if evaluation changed them."""
        genomes, _, (_, records, parents, survivors) = self._asked()
        values = as_fitness(fitness, len(genomes))
        if population is not None:
            genomes = _legal_returns(genomes, population, values)
        improved = self._scores(values[: len(parents)]) > self._scores(self.fitness[parents])
        self.evaluations += len(values)
        winner = self._winner(genomes, values)

        if self.population is not None and len(survivors):
            genomes = concatenate([genomes, self.population[survivors]])
        values = np.concatenate([values, self.fitness[survivors]])
        self._crown(genomes, values)
        if winner is not None:
            self.solved, self.champion, self.best_fitness = (
                True,
                genomes[[winner]],
                values.item(winner),
            )
        if len(genomes) > self.settings.population:
            kept = self._standing(genomes, values).ranking()[: self.settings.population]
            genomes, values = genomes[kept], values[kept]
        self.population, self.fitness, self._question = genomes, read_only(values), None
        if self.controller:
            self.controller = self.controller.update(improved)
        statistics = Statistics.of(
            genomes,
            self.fitness,
            direction=self.settings.direction,
            generation=self._epoch + self.generation,
            evaluations=self.evaluations,
            records=records,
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

    def _winner(self, genomes: Population, fitness: Array) -> int | None:
        scores, target = self._scores(fitness), self.settings.target
        best = int(scores.argmax())
        if target is None or self.solved or scores[best] < self.settings.sign * target:
            return None
        if self._confirm is None:
            return best
        holds, spent = self._confirm(genomes[[best]], int(self._streams.evaluation.integers(2**53)))
        self.evaluations += spent
        return best if holds else None

    def _crown(self, population: Population, fitness: Array) -> None:
        scores = self._scores(fitness)
        best = int(scores.argmax())
        # With noise, the best score ever seen is the luckiest one, so it has to be earned again.
        if np.isfinite(scores[best]) and (
            self.best_fitness is None
            or self.settings.noisy
            or scores[best] > self.settings.sign * self.best_fitness
        ):
            self.champion, self.best_fitness = population[[best]], float(fitness[best])

    def _found(self) -> Proposal:
        size, rng = self.settings.population, self._streams.initialisation
        if isinstance(self._start, Encoding):
            return Proposal([self._start.create(size, rng)])
        copies = self._start[np.arange(size - len(self._start)) % len(self._start)]
        if isinstance(self.plan, Mutator):
            mates = self._start[rng.integers(len(self._start), size=len(copies))]
            copies = self.plan.mutate(copies, rng, mates=mates, generation=self._epoch).children
        return Proposal([self._start, copies])

    def _standing(self, population: Population, fitness: Array) -> Standing:
        settings, generation = self.settings, self._epoch + self.generation
        scores = self._scores(fitness)
        if settings.size_penalty:
            sizes = settled_size(population, generation - 1, settings.newborn_age)
            scores -= settings.size_penalty * sizes
        # Past its budget the loop runs on in full, for a caller who has another rule.
        budget = max((settings.evaluations or 0) - self.evaluations, 0) or sys.maxsize
        strength = self.controller.strength if self.controller else 1.0
        return Standing(population, scores, generation, budget, strength, self.placement)

    def _breed(self, population: Population) -> Proposal:
        standing = self._standing(population, self.fitness)
        if isinstance(self.plan, Brood):
            return by_broods(standing, self.settings, self._streams, self.plan, self._rules)
        return by_selection(standing, self.settings, self._streams, self.plan, self._select)


def _resolve_seed(seed: Any) -> int:
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        require_generator(seed)
        return int(seed.integers(2**53))  # type: ignore[union-attr]
    return checked("evolution", "seed", whole(0), seed)  # type: ignore[no-any-return]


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
    return require_legal(
        returned.overwritten(illegal, asked[illegal]), "the genomes told are illegal"
    )
