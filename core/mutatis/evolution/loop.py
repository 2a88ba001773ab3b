"""The ask/tell loop."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mutatis import log
from mutatis.errors import MaybeNone, MutatisError
from mutatis.evolution.breeding import Breeder, pool_of
from mutatis.evolution.budget import Budget
from mutatis.evolution.checkpoint import read_checkpoint, write_checkpoint
from mutatis.evolution.fitness import as_fitness, legal_returns
from mutatis.evolution.founding import fitted, require_frozen_genes
from mutatis.evolution.packing import require_savable
from mutatis.evolution.question import Question, pose
from mutatis.evolution.replacement import Replacement
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Champion, State, Streams
from mutatis.evolution.statistics import Statistics
from mutatis.evolution.transition import advance
from mutatis.extension import discovery
from mutatis.extension.constraint import ConstraintsLike, ObserversLike
from mutatis.extension.encoding import Encoding
from mutatis.extension.generation import Pool
from mutatis.extension.preset import Brood
from mutatis.extension.task import Scores, Task
from mutatis.genome.legality import require_legal
from mutatis.genome.population import (
    Population,
    as_population,
    concatenate,
    known_legal,
    require_same_encoding,
)
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import require_generator
from mutatis.kernels.rows import read_only
from mutatis.mutation.brood import kinds_of
from mutatis.mutation.mutator import Mutator, StepLike
from mutatis.mutation.plan import as_plan, loop_defaults
from mutatis.mutation.records import Records
from mutatis.mutation.rules import Rules
from mutatis.parallel.dispatcher import Dispatcher, ExecutorLike
from mutatis.settings import build, checked, fresh_seed, whole


class Evolution:
    """A population under selection: `ask` for genomes, score them, and `tell` the scores.

    start: an encoding, for random founders; or genomes, which mutated copies bring up to size.
    mutator: a step, a mutator or a brood. By default it is the default preset, `auto`.
    seed: a whole number or a Generator. Without one, a seed is drawn and kept in `seed`.
    confirm: as a task's: it has the last word on a genome that reaches the target.
    cost: what scoring one genome counts for in `evaluations`, such as the episodes that it plays.
    constraints, observers: as in `Mutator`. Founders and immigrants keep the constraints too.
    workers, executor: where mutation runs, as in `Mutator.mutate`.
    settings: as in an experiment's `evolution` table. `select` may also be a function.
    """

    def __init__(
        self,
        start: Encoding | Population | Genome,
        mutator: StepLike | None = None,
        *,
        seed: int | np.random.Generator | None = None,
        confirm: Callable[[Population, float, int], tuple[bool, int]] | None = None,
        cost: int = 1,
        constraints: ConstraintsLike = (),
        observers: ObserversLike = (),
        workers: int | None = None,
        executor: ExecutorLike | None = None,
        **settings: object,
    ) -> None:
        mutator = discovery.default("preset") if mutator is None else mutator
        plan, rules = as_plan(mutator), Rules.of(constraints, observers)
        if not isinstance(start, Encoding):
            start = as_population(start, "start, unless it is an encoding,")
            require_legal(start, "cannot start from illegal genomes")
        self.encoding = start if isinstance(start, Encoding) else Encoding.of(start.encoding)
        self.settings = build(
            LoopSettings, "evolution", _over(loop_defaults(plan, settings), settings, start)
        )
        self.cost: int = checked("evolution", "cost", whole(1), cost)
        self.settings.require_fit(brood=isinstance(plan, Brood), cost=self.cost)
        if isinstance(start, Population) and not 0 < len(start) <= self.settings.population:
            raise MutatisError(
                f"cannot start a population of {self.settings.population} from {len(start)} "
                "genomes. Give at least one, and no more than `population`."
            )
        if isinstance(plan, Brood):
            kinds_of(plan, self.encoding, 0)
            rules.require_fit(self.encoding)
        else:
            plan = Mutator(plan, constraints=rules.constraints, observers=rules.observers)
            plan.plan(self.encoding)
            rules = plan.rules
        if isinstance(start, Population):
            start = fitted(start, rules.constraints, "those of the start")
        strategies = self.settings.strategies()
        for strategy in strategies.values():
            strategy.require_fit(self.encoding)
            require_savable(strategy)

        self.seed, self._confirm = _resolve_seed(seed), confirm
        self._streams = Streams(*np.random.default_rng(self.seed).spawn(len(Streams._fields)))
        dispatcher = Dispatcher(workers, executor)
        self.breeder = Breeder(start, plan, rules, self.settings, self._streams, dispatcher)
        epoch = 0 if isinstance(start, Encoding) else int(start.generation.max())
        self.state = State(
            strategies,
            self._stream_states(),
            epoch,
            isinstance(start, Population),
            is_noisy=bool(self.settings.noisy),
        )
        self.task: Task | None = None  # An experiment's, which may keep a memory.
        self.statistics: Statistics | None = None
        # The last generation, for a run folder; and what is called after each.
        self.told: tuple[Question, Replacement | None] | None = None
        self.listeners: list[Callable[[Statistics], object]] = []
        self._question: Question | None = None
        self._attempted: Question | None = None
        self._pool: tuple[State, Pool] | None = None
        self._streams_are_ahead = False

    @property
    def population(self) -> Population | MaybeNone:
        """The genomes after the last `tell`."""
        return self.state.population and self.calibrated(self.state.population, self.state.memory)

    @property
    def fitness(self) -> Array:
        """Their raw fitness."""
        return read_only(self.state.members.fitness)

    @property
    def generation(self) -> int:
        """How many generations have been told."""
        return self.state.generation

    @property
    def evaluations(self) -> int:
        """How many evaluations have been spent, on restarts, probes and play-offs too."""
        return self.state.evaluations

    @property
    def noisy(self) -> bool:
        """Whether fitness is treated as noisy, because it was declared so or was found to be."""
        return self.state.is_noisy

    @property
    def champion(self) -> Population | MaybeNone:
        """The best genome so far, as a population of one."""
        best = self.state.champion
        return best and self.calibrated(best.genome, best.memory)

    @property
    def best_fitness(self) -> float | MaybeNone:
        """The champion's raw fitness. Under noise, its mean on seeds that decided nothing."""
        return self.state.champion and self.state.champion.fitness

    @property
    def standard_error(self) -> float | MaybeNone:
        """That of `best_fitness`: 0 for an exact fitness, and None until it has been measured."""
        return self.state.standard_error

    @property
    def solved(self) -> bool:
        """Whether the champion has reached the target. Under noise, whether its true mean has."""
        return self.state.solved

    @property
    def done(self) -> bool:
        """Whether the target, or the end of a budget, has been reached."""
        state = self.state
        is_spent = Budget.of(state, self.settings, self.cost).is_spent
        return state.solved or is_spent or state.play_off.stage == "closed"

    @property
    def seeds(self) -> Array:
        """A seed for each genome that `ask` gave, for a fitness function that needs chance."""
        return self._asked().seeds

    @property
    def records(self) -> Records | None:
        """The records of the children, who stand first among the genomes that `ask` gave."""
        cohort = self._asked().cohort
        if cohort is None or cohort.records is None or cohort.asked is None:
            return cohort and cohort.records
        return cohort.records.take(cohort.asked[cohort.asked < len(cohort.parents)])

    def replay(self, child: int) -> Population:
        """Make one of those children again, from its parents and its record."""
        cohort, records, members = (
            self._asked().cohort,
            self.records,
            self._asked().state.population,
        )
        if not (cohort and cohort.mutator and records and members):
            raise MutatisError(
                "these genomes are founders, a brood or on trial: no mutator made them."
            )
        mates = None if cohort.mates is None else members[cohort.mates]
        return cohort.mutator.replay(records[child], members[cohort.parents], mates)

    def ask(self) -> Population:
        """The genomes that need a fitness: children first, and then any others. Never none."""
        state = self.state
        if self._question is None or self._question.origin is not state:
            if self._streams_are_ahead:  # An earlier call was interrupted, or its question is void.
                for stream, saved in zip(self._streams, state.streams, strict=True):
                    stream.bit_generator.state = saved
            self._streams_are_ahead = True
            pool = self._pool[1] if self._pool and self._pool[0] is state else None
            if pool is None and state.population is not None:
                pool = pool_of(state, self.settings)
            self._question = pose(
                state, pool, self.breeder, Budget.of(state, self.settings, self.cost)
            )
        return self._question.genomes

    def tell(self, fitness: ArrayLike, population: Population | None = None) -> Statistics:
        """Take a fitness for each genome of `ask`, and the genomes, if evaluation changed them."""
        return self.tell_scores(Scores(as_fitness(fitness, len(self.seeds)), population))

    def batches(self) -> Iterator[tuple[Population, Array]]:
        """The genomes of `ask` with their seeds, each part in the encoding that its task wants."""
        question = self._asked()
        for memory, span in question.by_memory():
            is_all = span.stop - span.start == len(question.seeds)
            genomes = question.genomes if is_all else question.genomes[span]
            yield self.calibrated(genomes, memory), question.seeds[span]

    def tell_scores(self, scores: Scores) -> Statistics:
        """As `tell`, with all that a task says of the genomes."""
        question = self._asked()
        if scores.population is not None:
            trained = legal_returns(question.genomes, scores.population, scores.fitness)
            scores = scores._replace(population=None if trained == question.genomes else trained)

        def confirm(candidate: Champion) -> tuple[bool, int]:
            if self._confirm is None or self.settings.target is None:
                return True, 0
            genome = self.calibrated(candidate.genome, candidate.memory)
            holds, spent = self._confirm(genome, self.settings.target, question.last_seed)
            return bool(holds), int(spent)

        rng = self._streams.selection
        if self._attempted is question:  # An earlier call failed, and may have drawn from it.
            rng.bit_generator.state = question.selection
        self._attempted = question
        state, replacement, pool, statistics = advance(
            question, scores, self.settings, self.cost, self.task, confirm, rng
        )
        if state.generation <= 2:  # By now a field that starts as None shows what it will hold.
            for strategy in state.strategies.values():
                require_savable(strategy)
        state = state._replace(streams=self._stream_states())
        self.told, self.statistics = (question, replacement), statistics
        self._pool, self.state, self._streams_are_ahead = (state, pool), state, False
        if log.logger.isEnabledFor(logging.INFO):
            log.event(logging.INFO, "generation", **statistics.to_dict())
        for listener in self.listeners:
            listener(statistics)
        return statistics

    def rescore(self) -> None:
        """Say that the fitness has changed. The next `ask` gives the members and the champion."""
        # The run may end before that, so the champion keeps its title meanwhile.
        state = self.state
        self.state = state.staled()._replace(champion=state.champion, was_stale=state.was_stale)

    def inject(self, genomes: Population | Genome) -> None:
        """Add migrants, which take the places of children in the next generation that is bred."""
        migrants = require_legal(as_population(genomes, "genomes"), "cannot take illegal migrants")
        known = self.population if self.task else None
        require_same_encoding(
            known or self.encoding.create(0, np.random.default_rng(0)),
            migrants,
            "migrants and the run",
        )
        migrants = _in_encoding(migrants, self.encoding)
        require_frozen_genes(migrants, self.breeder.start)
        migrants = fitted(migrants, self.breeder.rules.constraints, "the migrants")
        waiting = concatenate([self.state.migrants or migrants[:0], migrants])
        if len(waiting) > self.settings.population:
            raise MutatisError(
                f"{len(waiting):,} migrants would wait for a population of "
                f"{self.settings.population:,}. Inject fewer in one generation."
            )
        self.state = self.state._replace(migrants=waiting or None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state after the last `tell` to an NPZ file, whole or not at all."""
        write_checkpoint(Path(path), self.state, self.encoding, self.settings, self.seed, {})

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Go on from a saved state. With the same settings, the run is as if never stopped."""
        self.seed, state, _ = read_checkpoint(Path(path), self.encoding, self.settings)
        self.go_on_from(state)

    def go_on_from(self, state: State) -> None:
        """Take over a state. If its genomes break a constraint that is new, they are pruned."""
        constraints = self.breeder.rules.constraints
        if constraints and state.population is not None:
            staled = state.staled()
            assert staled.population is not None
            kept = fitted(staled.population, constraints, "those of the run")
            state = state if kept is staled.population else staled._replace(population=kept)
        state = state._replace(has_start=isinstance(self.breeder.start, Population))
        self.state, self.told, self._streams_are_ahead = state, None, True

    def calibrated(self, genomes: Population, memory: Array | None) -> Population:
        """The genomes in the encoding in which the task scores them under this memory."""
        if memory is None or self.task is None:
            return genomes
        return _in_encoding(genomes, self.task.calibrate(self.encoding, memory))

    def _asked(self) -> Question:
        if self._question is None or self._question.origin is not self.state:
            raise MutatisError("no genomes are waiting for a fitness. Call ask() first.")
        return self._question

    def _stream_states(self) -> tuple[Any, ...]:
        return tuple([stream.bit_generator.state for stream in self._streams])


def _in_encoding(genomes: Population, encoding: Encoding) -> Population:
    return known_legal(
        Population(encoding, genomes.tables, genomes.generation, genomes.attachments)
    )


def _over(
    defaults: dict[str, Any], settings: dict[str, Any], start: Encoding | Population
) -> dict[str, Any]:
    """The caller's settings over a preset's, whose population makes room for a large start."""
    if "population" in defaults and isinstance(start, Population):
        defaults["population"] = max(defaults["population"], len(start))
    return defaults | settings


def _resolve_seed(seed: Any) -> int:
    if seed is None:
        return fresh_seed()
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        require_generator(seed)
        return int(seed.integers(2**53))  # type: ignore[union-attr]
    return checked("evolution", "seed", whole(0), seed)
