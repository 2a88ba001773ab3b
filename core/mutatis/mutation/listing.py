"""An operator's legal moves, for people and programs that want to see them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension.constraint import ConstraintsLike
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.context import Context
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, as_population
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array
from mutatis.mutation.builder import explain, find_candidates, trial
from mutatis.mutation.drawing import walk
from mutatis.mutation.parents import next_generation, pair_up
from mutatis.mutation.rules import Rules
from mutatis.mutation.schedule import Scheduled
from mutatis.mutation.steps import OperatorLike, as_operator


class Moves(Sequence[list[Any]]):
    """Legal moves: `counts[i]` says how many genome `i` has, and item `i` lists them."""

    def __init__(self, operator: Operator, batch: Batch, found: Candidates) -> None:
        self._operator, self._batch, self._found = operator, batch, found
        self.counts: Array = found.counts
        self._passed = None
        if found.judges:
            self._passed = walk(operator, batch, found, None, trial)
            self.counts = np.bincount(self._passed.places, minlength=len(found.counts))

    def explain(self, genome: int) -> str:
        """Why a genome has no move."""
        own = np.array([genome])
        return explain(self._operator, self._batch.only(own), self._found.counts[own], self._found)[
            0
        ]

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[list[Any]]:
        return (self[genome] for genome in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> list[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> list[list[Any]]: ...
    def __getitem__(self, index: int | slice) -> list[Any]:
        if isinstance(index, slice):
            return [self[genome] for genome in range(len(self))[index]]
        places = np.full(self.counts[index], range(len(self))[index])
        if not len(places):
            return []
        ranks = np.arange(len(places))
        if self._passed:
            ranks = np.sort(self._passed.ranks[self._passed.places.searchsorted(places[0]) + ranks])
        moves = self._found.select(places, ranks)
        loci = self._operator.loci(self._batch.only(places), moves)
        return [self._operator.show(locus) for locus in loci.tolist()]

    def __repr__(self) -> str:
        return f"<{self.counts.sum():,} moves of {self._operator.name} on {len(self):,} genomes>"


def candidates(
    population: Population | Genome,
    operator: OperatorLike,
    *,
    mates: Population | Genome | None = None,
    constraints: ConstraintsLike = (),
    context: Mapping[str, object] | None = None,
) -> Moves:
    """An operator's legal moves on each genome: an edge is [source, target], a node its id."""
    population = as_population(population, "population")
    found = as_operator(operator)
    found = found.operator if isinstance(found, Scheduled) else found
    found.require_fit(Encoding.of(population.encoding))
    rules = Rules.of(constraints, ())
    rules.require_fit(Encoding.of(population.encoding))
    require_legal(population, "illegal genomes have no legal moves")
    if mates is not None:
        mates = pair_up(population, mates)[0]
    elif found.needs_mates:
        raise MutatisError(f"{found.name} is a crossover, which needs mates. Pass mates=.")
    genomes, keys = np.arange(len(population)), np.zeros(len(population), np.uint64)
    batch = Batch(
        next_generation(population, None),
        genomes,
        keys,
        mates,
        np.ones(len(population)),
        Context.read(context, len(population)),
    )
    return Moves(found, batch, find_candidates(found, batch, rules))
