"""What a run folder needs of one generation, once its genomes have gone."""

from typing import NamedTuple

import numpy as np

from mutatis.evolution.question import Question
from mutatis.evolution.replacement import Replacement
from mutatis.evolution.state import NOBODY
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.keys import word
from mutatis.kernels.pointers import cells
from mutatis.mutation.records import Records

_BITS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Generation(NamedTuple):
    """The genomes that were born, children first. `parents` and `mates` index `old_ids`."""

    number: int
    first_id: int
    genes: Array  # A fingerprint of each genome.
    fitness: Array
    records: Records | None
    old_ids: Array
    parents: Array
    mates: Array | None
    asked: Array | None = None  # Those that were scored, if some took their parents' fitness.

    @staticmethod
    def of(number: int, question: Question, replacement: Replacement | None) -> Generation:
        state = question.state
        if replacement is None:
            return Generation(number, state.births, NOBODY, NOBODY, None, NOBODY, NOBODY, None)
        made, genomes = replacement.cohort, replacement.newcomers
        lines = state.members.ids, made.parents, made.mates
        fitness = replacement.members.fitness[: len(genomes)]
        records = made.records and made.records._without_context()  # That may be large.
        return Generation(
            number, state.births, _fingerprints(genomes), fitness, records, *lines, made.asked
        )

    def parent_of(self, birth: int) -> int | None:
        """The id of the first parent of a genome that was born here."""
        place = birth - self.first_id
        return self.old_ids.item(self.parents.item(place)) if place < len(self.parents) else None


def _fingerprints(genomes: Population) -> Array:
    prints = np.zeros(len(genomes), np.uint64)
    for table in genomes.tables.values():
        for column in table.columns.values():
            _fold(column.view(_BITS[column.itemsize]), table.offsets, prints)
    return prints


@kernel
def _fold(bits: Array, offsets: Array, prints: Array) -> None:
    for genome in range(len(prints)):
        rows, total = cells(offsets, genome), np.uint64(0)
        own = cells(bits, rows[0])
        for row in range(rows[1] - rows[0]):  # Weighted by place, so that a swap of genes shows.
            total += np.uint64(own[row]) * np.uint64(np.uint32(2 * row + 1))
        prints[genome] = word(prints[genome] ^ total, 0)
