"""What an operator is asked about, and the legal moves with which it answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import PluginError
from mutatis.genome.context import NO_CONTEXT, Context
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import count_marked, find_marked


class Batch(NamedTuple):
    """The genomes that an operator is asked about.

    population: the children so far. They already carry their own generation.
    genomes: the indices to work on, in rising order.
    keys: the only source of randomness, one per entry of `genomes`.
    mates: a mate for each genome of the population, if the caller gave any.
    strengths: for each genome of the population, a factor on the size of parameter steps.
    context: what the caller passed as `context`, such as the fitness of parents and mates.
    """

    population: Population
    genomes: Array
    keys: Array
    mates: Population | None
    strengths: Array
    context: Context = NO_CONTEXT

    def only(self, chosen: Array) -> Batch:
        """The part of the batch that a mask or indices choose."""
        return Batch(self.population, self.genomes[chosen], self.keys[chosen], *self[3:])


class Candidates(NamedTuple):
    """The legal moves on each genome of a batch, counted but not listed.

    `select(places, ranks)` gives the `rank`-th move of the genome at each place of the batch, as
    one row of whole numbers each. They mean whatever the operator's `apply` takes them to mean.
    """

    counts: Array
    select: Callable[[Array, Array], Array]
    judges: tuple[Any, ...] = ()  # The constraints, each of which adds itself through the hook.

    @staticmethod
    def of_rows(batch: Batch, table: str, marks: Array) -> Candidates:
        """One move per marked row of a table. The move is the row's number in its genome."""
        offsets, genomes = batch.population.tables[table].offsets, batch.genomes
        if marks.dtype != bool or marks.shape != (offsets.item(-1),):
            raise PluginError(
                f"of_rows needs a flag for each of the {offsets[-1]} rows of {table}, got "
                f"{marks.dtype} of shape {marks.shape}."
            )
        return Candidates(
            count_marked(marks, offsets, genomes),
            lambda places, ranks: find_marked(marks, offsets, genomes[places], ranks)[:, None],
        )

    @staticmethod
    def one_where(possible: Array) -> Candidates:
        """A single move with no content, for an operator that has no choice to make."""
        return Candidates(
            possible.astype(np.int64), lambda places, _: np.empty((len(places), 0), np.int64)
        )
