"""All that the loop carries from one generation to the next. It is replaced, never changed."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from mutatis.extension.strategy import Strategy
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array

NOBODY = np.empty(0, np.int64)


class Streams(NamedTuple):
    """Separate generators, so that a change in one part of the loop does not shift the others."""

    initialisation: np.random.Generator
    selection: np.random.Generator
    mutation: np.random.Generator
    evaluation: np.random.Generator
    control: np.random.Generator


class Members(NamedTuple):
    """What the loop knows of each genome. Ids count the genomes of a run in order of birth."""

    fitness: Array = np.empty(0)
    ids: Array = NOBODY
    founders: Array = NOBODY  # The id at the root of its line of first parents.
    strengths: Array = np.empty(0)  # That it was made with.
    arrivals: Array = NOBODY  # The generation in which that root joined the run.

    def take(self, chosen: Array) -> Members:
        return Members(*[column[chosen] for column in self])

    def joined(self, others: Members) -> Members:
        return Members(*map(np.concatenate, zip(self, others, strict=True)))


class Champion(NamedTuple):
    """One genome that holds the title or competes for it, with its raw fitness and its id."""

    genome: Population
    fitness: float
    id: int
    memory: Array | None = None  # The task's, under which it is scored.
    error: float | None = None  # The standard error, once it has been measured under noise.

    def measured(self, fitness: Array) -> Champion:
        """With the mean of those of these fresh scores that are finite."""
        if not len(finite := fitness[np.isfinite(fitness)]):
            return self
        error = float(finite.std(ddof=1)) / math.sqrt(len(finite)) if len(finite) > 1 else None
        return self._replace(fitness=float(finite.mean()), error=error)


class Trial(NamedTuple):
    """Genomes that are scored beside the search, all on the same number of fresh seeds."""

    entrants: tuple[Champion, ...] = ()
    seeds: int = 0

    @property
    def size(self) -> int:
        return len(self.entrants) * self.seeds


class Watch(NamedTuple):
    """How the loop watches a fitness that has so far been exact."""

    probes: int = 0
    spread: float = 0.0  # Of an early generation: what a difference of rounding is small against.
    suspects: tuple[Champion, ...] = ()  # While fitness is changing, those to score again.
    streak: int = 0  # Of generations in which the champion reached the target again, meanwhile.
    claims_target: bool = False
    former: Mapping[int, float] = {}  # By id, the fitness from which suspects have just moved.
    has_repeated_digits: bool = False  # Whether a score that was no round number has repeated.


class PlayOff(NamedTuple):
    """How the title is being decided under noise."""

    stage: Literal["waiting", "race", "test", "measurement", "closed"] = "waiting"
    contenders: tuple[Champion, ...] = ()
    scores: Array = np.empty((0, 0))  # Of this race or test, with a row for each contender.
    allowance: int = 0  # The evaluations that this race may still take.
    rounds: int = 0  # Of this race, still to come.
    measurements: int = 0  # Those that the winner gets; 0 for all that is left of the budget.
    is_final: bool = False
    has_passed: bool = False
    tests: int = 0  # Of whether the target is reached, in the whole run.
    shortfall: float = 0.0  # The most by which a score in those tests has missed it.
    debt: float = 0.0  # Evaluations that the search must earn back before the next race.
    nominee: Champion | None = None
    evidence: Array = np.empty(0)  # The champion's scores that decisions have seen.
    checked: int = 0  # The evaluations at which the last of those was taken.

    def afresh(self) -> PlayOff:
        """With nothing under way. The tests so far still count towards the error rate."""
        return PlayOff(tests=self.tests, shortfall=self.shortfall)


class NoiseLevel(NamedTuple):
    """The share of a generation's variance that is noise: in all, and what shared seeds leave."""

    total: float
    ranking: float


class State(NamedTuple):
    """A run between two generations."""

    strategies: Mapping[str, Strategy]  # By their names among the loop's settings.
    streams: tuple[Any, ...]  # The state of each of the Streams.
    epoch: int  # Genomes count generations from their founders, who may be older than this run.
    has_start: bool = False  # Whether it began from given genomes.
    generation: int = 0
    evaluations: int = 0
    timesteps: int = 0
    pace: float = 0.0  # The timesteps that scoring a genome has lately taken.
    births: int = 0
    restarts: int = 0
    searched: int = 0  # The genomes that the search had scored in its last generation.
    solved: bool = False
    population: Population | None = None
    members: Members = Members()
    migrants: Population | None = None  # Those that join the next generation.
    is_stale: bool = False  # Whether the members' fitness is that of another task.
    was_stale: bool = False  # Whether it was in the last generation too.
    trains: bool = False  # Whether scoring changes genomes, so that no score can be repeated.
    memory: Array | None = None  # The task's.
    champion: Champion | None = None
    is_noisy: bool = False
    noise: NoiseLevel | None = None
    watch: Watch = Watch()
    play_off: PlayOff = PlayOff()

    @property
    def now(self) -> int:
        """The generation of the genomes that are to be born next."""
        return self.epoch + self.generation

    @property
    def living(self) -> list[int]:
        """The ids of the genomes that may yet be the champion, or its ancestors."""
        play_off = self.play_off
        kept = self.champion, play_off.nominee, *play_off.contenders, *self.watch.suspects
        return [*self.members.ids.tolist(), *(each.id for each in kept if each)]

    @property
    def standard_error(self) -> float | None:
        """That of the champion's fitness."""
        return self.champion and (self.champion.error if self.is_noisy else 0.0)

    @property
    def scores_last(self) -> bool:
        """Whether the scores of one generation can be compared with those of the next."""
        moves = self.is_noisy or self.is_stale or self.watch.suspects
        return not moves and self.memory is None

    def restarted(self, initial: Mapping[str, Strategy]) -> State:
        """The state with no population, and strategies that start afresh."""
        return self._replace(
            strategies={key: own.restarted(initial[key]) for key, own in self.strategies.items()},
            restarts=self.restarts + 1,
            population=None,
        )

    def member(self, index: int) -> Champion:
        """One of the population, as an entrant."""
        assert self.population is not None
        fitness, ids, *_ = self.members
        return Champion(self.population[[index]], fitness.item(index), ids.item(index), self.memory)

    def staled(self) -> State:
        """The state for a task whose scores are not those of the old one."""
        if self.population is None:
            return self
        population, members, best = self.population, self.members, self.champion
        if best and best.id not in members.ids:  # It gets the chance to win its title back.
            row = best.fitness, best.id, best.id, 1.0, 0
            population = concatenate([population, best.genome])
            members = members.joined(Members(*(np.array([cell]) for cell in row)))
        return self._replace(
            population=population,
            members=members,
            is_stale=True,
            was_stale=False,
            solved=False,
            champion=None,
            watch=Watch(self.watch.probes),
            play_off=PlayOff(tests=self.play_off.tests),
        )
