"""All that the loop carries from one generation to the next. It is replaced, never changed."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.evolution.control import Control
from mutatis.evolution.restarts import Attempt
from mutatis.evolution.shares import AdaptiveShares
from mutatis.evolution.species import Speciation
from mutatis.evolution.statistics import Statistics
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array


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
    ids: Array = np.empty(0, np.int64)
    founders: Array = np.empty(0, np.int64)  # The id at the root of its line of first parents.
    strengths: Array = np.empty(0)  # That it was made with.

    def take(self, chosen: Array) -> "Members":
        return Members(*[column[chosen] for column in self])

    def joined(self, others: "Members") -> "Members":
        return Members(*map(np.concatenate, zip(self, others, strict=True)))


class Champion(NamedTuple):
    """One genome, with its raw fitness and its id."""

    genome: Population
    fitness: float
    id: int


class Adaptation(NamedTuple):
    """The rules that learn as the search goes. A restart puts them back as they were set."""

    control: Control | None
    shares: AdaptiveShares | None
    species: Speciation | None

    def updated(self, gains: Array, strengths: Array, statistics: Statistics) -> "Adaptation":
        """The rules after children with these gains over their parents."""
        if not len(gains):
            return self
        return Adaptation(
            self.control and self.control.update(gains, strengths),
            self.shares and self.shares.update(statistics.steps),
            self.species and self.species.update(statistics.species),
        )


class State(NamedTuple):
    """A run between two generations."""

    adaptation: Adaptation
    streams: tuple[Any, ...]  # The state of each of the Streams.
    epoch: int  # Genomes count generations from their founders, who may be older than this run.
    generation: int = 0
    evaluations: int = 0
    births: int = 0
    solved: bool = False
    population: Population | None = None
    members: Members = Members()
    is_stale: bool = (
        False  # Whether the fitness is that of another task, so that it must be redone.
    )
    attempt: Attempt = Attempt()
    leader: Champion | None = None  # Of this attempt.
    former: Champion | None = None  # Of those before it.

    @property
    def now(self) -> int:
        """The generation of the genomes that are to be born next."""
        return self.epoch + self.generation

    def champion(self, sign: int) -> Champion | None:
        """The best of all attempts, where `sign` makes more fitness better."""
        known = [best for best in (self.former, self.leader) if best]
        return max(known, key=lambda best: sign * best.fitness, default=None)

    def restarted(self, adaptation: Adaptation, sign: int) -> "State":
        """The state with nothing left but its counts and its champion."""
        return self._replace(
            adaptation=adaptation,
            population=None,
            attempt=self.attempt.next(self.evaluations),
            leader=None,
            former=self.champion(sign),
        )

    def staled(self) -> "State":
        """The state for a task whose scores are not those of the old one."""
        if self.population is None:
            return self
        population, members = self.population, self.members
        for best in (self.leader, self.former):  # They get the chance to win their title back.
            if best and best.id not in members.ids:
                row = best.fitness, best.id, best.id, 1.0
                population = concatenate([population, best.genome])
                members = members.joined(Members(*(np.array([cell]) for cell in row)))
        return self._replace(
            population=population,
            members=members,
            is_stale=True,
            solved=False,
            attempt=Attempt(self.attempt.number, self.evaluations, self.evaluations),
            leader=None,
            former=None,
        )
