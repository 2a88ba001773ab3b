"""What a run folder needs of one generation, once its genomes have gone."""

from typing import NamedTuple

import numpy as np

from mutatis.evolution.replacement import Replacement
from mutatis.genome.population import Population
from mutatis.kernels.cells import cells
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.keys import word
from mutatis.mutation.records import Records

_BITS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Generation(NamedTuple):
    """The genomes that were scored, children first. `parents` and `mates` index `old_ids`."""

    number: int
    first_id: int
    genes: Array  # A fingerprint of each genome.
    fitness: Array
    records: Records | None
    old_ids: Array
    parents: Array
    mates: Array | None

    @staticmethod
    def of(number: int, replacement: Replacement) -> "Generation":
        before, made, genomes, scored, first, *_ = replacement
        lines = made.records, before.ids, made.parents, made.mates
        return Generation(number, first, _fingerprints(genomes), scored.fitness, *lines)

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
