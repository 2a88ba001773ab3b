"""Join two nodes, and keep the function."""

from typing import ClassVar

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits, Encoding
from mutatis.kernels import Array, count_marked
from mutatis_plugins.operators.silence import silence_misfit, summing
from mutatis_plugins.operators.structure import StructureOperator, wired
from mutatis_plugins.topology.open_pairs import open_pairs


@attrs.frozen(kw_only=True)
class SilentEdge(StructureOperator):
    """Add an edge of weight 0 wherever `add_edge` could, so that the function stays the same.

    Every node of the genome must sum its inputs.
    """

    grows: ClassVar[tuple[str, ...]] = ("edges",)
    exhausted: ClassVar[str] = "no pair is left to join, or a node does not sum its inputs"

    def misfit(self, encoding: Encoding) -> str | None:
        return super().misfit(encoding) or silence_misfit(encoding)

    def candidates(self, batch: Batch) -> Candidates:
        population = batch.population
        found = open_pairs(population, batch.genomes, wired(batch).sizes(population))
        others = count_marked(
            ~summing(population), population.tables["nodes"].offsets, batch.genomes
        )
        return self.within_caps(batch, found._replace(counts=found.counts * (others == 0)))

    def apply(self, batch: Batch, moves: Array) -> Edits:
        edits = Edits()
        wired(batch).connect(edits, batch, moves[:, 0], moves[:, 1], np.zeros(len(moves)))
        return edits
