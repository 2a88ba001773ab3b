"""What a run folder needs of one generation, once its genomes have gone."""

from typing import NamedTuple

import numpy as np

from mutatis.evolution.succession import Turnover
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.mutation.records import Records

_BITS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Generation(NamedTuple):
    """The genomes that were scored, children first. `parents` and `mates` index `old_ids`."""

    number: int
    first_id: int
    genes: list[Array]  # For each column, the sum of each genome's bits.
    fitness: Array
    records: Records | None
    old_ids: Array
    parents: Array
    mates: Array | None

    @staticmethod
    def of(number: int, turnover: Turnover) -> "Generation":
        before, made, genomes, scored, first, *_ = turnover
        lines = made.records, before.ids, made.parents, made.mates
        return Generation(number, first, _sums(genomes), scored.fitness, *lines)

    def parent_of(self, birth: int) -> int | None:
        """The id of the first parent of a genome that was born here."""
        place = birth - self.first_id
        return self.old_ids.item(self.parents.item(place)) if place < len(self.parents) else None


def _sums(genomes: Population) -> list[Array]:
    sums = []
    for table in genomes.tables.values():
        starts, sizes = table.offsets[:-1], table.sizes
        has_empty = np.count_nonzero(sizes) < len(sizes)
        for column in table.columns.values():
            bits = column.view(_BITS[column.itemsize])
            if has_empty:  # reduceat would give such a genome its neighbour's first row.
                padded = np.append(bits, bits.dtype.type(0))
                sums.append(np.add.reduceat(padded, starts, 0, bits.dtype) * (sizes > 0))
            else:
                sums.append(np.add.reduceat(bits, starts, 0, bits.dtype))
    return sums
