"""The ask/tell loop."""

import logging
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mutatis import log
from mutatis.errors import MutatisError
from mutatis.evolution.breeding import Breeder, Proposal
from mutatis.evolution.checkpoint import read_checkpoint, write_checkpoint
from mutatis.evolution.fitness import as_fitness, legal_returns
from mutatis.evolution.replacement import Replacement, measure, succeed
from mutatis.evolution.selection import Select, tournament
from mutatis.evolution.settings import LoopSettings
from mutatis.evolution.state import Adaptation, State, Streams
from mutatis.evolution.statistics import Statistics
from mutatis.extension.encoding import Encoding
from mutatis.extension.preset import Brood
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, concatenate, require_population
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import draw_keys, require_generator
from mutatis.kernels.rows import read_only
from mutatis.mutation.brood import kinds_of
from mutatis.mutation.mutator import Mutator, StepLike
from mutatis.mutation.plan import as_plan, loop_defaults
from mutatis.mutation.records import Records
from mutatis.mutation.rules import Rules
from mutatis.parallel.dispatcher import Dispatcher
from mutatis.settings import build, checked, whole


class _Question(NamedTuple):
    state: State
    genomes: Population
    seeds: Array
    proposal: Proposal


class Evolution:
    """A population under selection: `ask` for genomes, score them, and `tell` the scores.

    start: an encoding, for random founders; or genomes, which mutated copies bring up to size.
    mutator: a step or a mutator; or a brood, for the loop's brood mode.
    seed: a whole number or a Generator. Without one, a seed is drawn and kept in `seed`.
    select: replaces the tournament: select(scores, count, rng) gives the parents' indices.
    confirm: as a task's: it has the last word on a genome that reaches the target.
    constraints, observers: as in `Mutator`. Founders and immigrants are not constrained.
    workers, executor: where mutation runs, as in `Mutator.mutate`.
    settings: as in an experiment's `evolution` table.
    """

    def __init__(
        self,
        start: Encoding | Population,
        mutator: StepLike = "auto",
        *,
        seed: int | np.random.Generator | None = None,
        select: Select | None = None,
        confirm: Callable[[Population, float, int], tuple[bool, int]] | None = None,
        constraints: Any = (),
        observers: Any = (),
        workers: int | None = None,
        executor: Any = None,
        **settings: Any,
    ) -> None:
        plan, rules = as_plan(mutator), Rules.of(constraints, observers)
        if not isinstance(start, Encoding):
            require_population(start, "start, unless it is an encoding,")
            require_legal(start, "cannot start from illegal genomes")
        self.encoding = start if isinstance(start, Encoding) else Encoding.of(start.encoding)
        self.settings = build(
            LoopSettings, "evolution", _over(loop_defaults(plan), settings, start)
        )
        self.settings.require_fit(brood=isinstance(plan, Brood))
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
        self.seed, self._confirm = _resolve_seed(seed), confirm
        self._streams = Streams(*np.random.default_rng(self.seed).spawn(len(Streams._fields)))
        select, dispatcher = (
            select or tournament(self.settings.tournament),
            Dispatcher(workers, executor),
        )
        self.breeder = Breeder(start, plan, rules, self.settings, select, self._streams, dispatcher)
        epoch = 0 if isinstance(start, Encoding) else int(start.generation.max())
        self.state = State(self._first_adaptation(), self._stream_states(), epoch)
        self.replacement: Replacement | None = None
        self._question: _Question | None = None

    @property
    def population(self) -> Population | None:
        """The genomes after the last `tell`."""
        return self.state.population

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
        """How many evaluations have been spent, on restarts and confirmations too."""
        return self.state.evaluations

    @property
    def champion(self) -> Population | None:
        """The best genome so far, as a population of one."""
        best = self.state.champion(self.settings.sign)
        return best and best.genome

    @property
    def best_fitness(self) -> float | None:
        """The champion's raw fitness."""
        best = self.state.champion(self.settings.sign)
        return best and best.fitness

    @property
    def solved(self) -> bool:
        """Whether the champion has reached the target."""
        return self.state.solved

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

    @property
    def records(self) -> Records | None:
        """The records of the children, who stand first among the genomes that `ask` gave."""
        return self._asked().proposal.records

    def replay(self, child: int) -> Population:
        """Make one of those children again, from its parents and its record."""
        state, _, _, proposal = self._asked()
        if not (proposal.mutator and proposal.records and state.population):
            raise MutatisError("these genomes are founders or a brood, which no mutator made.")
        mates = None if proposal.mates is None else state.population[proposal.mates]
        return proposal.mutator.replay(
            proposal.records[child], state.population[proposal.parents], mates
        )

    def ask(self) -> Population:
        """The genomes that need a fitness: children, immigrants and, if it is noisy, elites."""
        if self._question is None:
            state = self.state
            if state.attempt.has_stalled and self.breeder.budget(state) >= self.settings.population:
                state = state.restarted(self._first_adaptation(), self.settings.sign)
            proposal = self.breeder.propose(state)
            genomes = concatenate(proposal.parts) if len(proposal.parts) > 1 else proposal.parts[0]
            seeds = draw_keys(self._streams.evaluation, len(genomes)).view(np.int64)
            self._question = _Question(state, genomes, read_only(seeds), proposal)
        return self._question.genomes

    def tell(self, fitness: ArrayLike, population: Population | None = None) -> Statistics:
        """Take a fitness for each genome of `ask`, and the genomes, if evaluation changed them."""
        state, genomes, _, proposal = self._asked()
        values = as_fitness(fitness, len(genomes))
        if population is not None:
            genomes = legal_returns(genomes, population, values)
        replacement = Replacement.of(state, proposal, genomes, values, self.settings)
        wins, spent = (False, 0) if state.solved else self._confirmed(replacement)
        state = succeed(state, replacement, self.settings, wins=wins, spent=spent)
        statistics, gains = measure(state, replacement, self.settings), replacement.gains
        adaptation = state.adaptation.updated(
            gains, replacement.scored.strengths[: len(gains)], statistics
        )
        self.state = state._replace(
            generation=state.generation + 1, adaptation=adaptation, streams=self._stream_states()
        )
        self.replacement, self._question = replacement, None
        if log.logger.isEnabledFor(logging.INFO):
            log.event(logging.INFO, "generation", **statistics.to_dict())
        return statistics

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state after the last `tell` to an NPZ file, whole or not at all."""
        write_checkpoint(Path(path), self.state, self.settings, self.seed, {})

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Go on from a saved state. With the same settings, the run is as if never stopped."""
        self.seed, state, _ = read_checkpoint(Path(path), self.encoding, self.settings)
        self.go_on_from(state)

    def go_on_from(self, state: State) -> None:
        """Take over a state."""
        for stream, saved in zip(self._streams, state.streams, strict=True):
            stream.bit_generator.state = saved
        self.state, self.replacement, self._question = state, None, None

    def _asked(self) -> _Question:
        if self._question is None:
            raise MutatisError("no genomes are waiting for a fitness. Call ask() first.")
        return self._question

    def _first_adaptation(self) -> Adaptation:
        return Adaptation(self.settings.control, self.settings.shares, self.settings.species)

    def _stream_states(self) -> tuple[Any, ...]:
        return tuple([stream.bit_generator.state for stream in self._streams])

    def _confirmed(self, replacement: Replacement) -> tuple[bool, int]:
        """Whether the best that was scored solves the task, and what it cost to make sure."""
        best, target = int(replacement.scores.argmax()), self.settings.target_score
        if target is None or replacement.scores[best] < target:
            return False, 0
        if self._confirm is None:
            return True, 0
        seed = draw_keys(self._streams.evaluation, 1).item()
        holds, spent = self._confirm(replacement.genomes[[best]], self.settings.sign * target, seed)
        return bool(holds), int(spent)


def _over(
    defaults: dict[str, Any], settings: dict[str, Any], start: Encoding | Population
) -> dict[str, Any]:
    """The caller's settings over a preset's, whose population makes room for a large start."""
    if "population" in defaults and isinstance(start, Population):
        defaults["population"] = max(defaults["population"], len(start))
    return defaults | settings


def _resolve_seed(seed: Any) -> int:
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        require_generator(seed)
        return int(seed.integers(2**53))  # type: ignore[union-attr]
    return checked("evolution", "seed", whole(0), seed)  # type: ignore[no-any-return]
