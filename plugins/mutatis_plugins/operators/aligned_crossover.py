"""Mix two parents' values."""

import attrs

from mutatis.extension import Batch, Edits, match_rows
from mutatis.kernels import Array
from mutatis_plugins.operators.inheritance import Crossover, inherit


@attrs.frozen(kw_only=True)
class AlignedCrossover(Crossover):
    """The first parent's structure, with each shared gene's value from either parent.

    It works on any encoding. On flat genomes it is uniform crossover.
    """

    def apply(self, batch: Batch, moves: Array) -> Edits:
        assert batch.mates is not None
        return inherit(batch, match_rows(batch.population, batch.mates, batch.genomes))
