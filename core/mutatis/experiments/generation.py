"""What a run folder needs of one generation, once its genomes have gone."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.evolution.succession import Turnover
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.mutation.records import Records


class Generation(NamedTuple):
    """The genomes that were scored, children first. `parents` and `mates` index `old_ids`."""

    number: int
    first_id: int
    genes: Array  # A hash of each genome.
    fitness: Array
    records: Records | None
    old_ids: Array
    parents: Array
    mates: Array | None

    @staticmethod
    def of(number: int, turnover: Turnover) -> "Generation":
        before, made, genomes, scored, first, *_ = turnover
        lines = made.records, before.ids, made.parents, made.mates
        return Generation(number, first, _hashes(genomes), scored.fitness, *lines)

    def parent_of(self, birth: int) -> int | None:
        """The id of the first parent of a genome that was born here."""
        place = birth - self.first_id
        return self.old_ids.item(self.parents.item(place)) if place < len(self.parents) else None


def _hashes(genomes: Population) -> Array:
    hashes = np.zeros(len(genomes), np.uint64)
    for table in genomes.tables.values():
        sizes = table.sizes
        filled: Any = ... if np.count_nonzero(sizes) == len(sizes) else sizes.nonzero()[0]
        starts = table.offsets[:-1][filled]
        for column in table.columns.values() if len(starts) else ():
            bits = column.view(f"u{column.itemsize}")
            hashes *= np.uint64(1_000_003)
            hashes[filled] += np.add.reduceat(bits, starts, dtype=bits.dtype)
    return hashes
