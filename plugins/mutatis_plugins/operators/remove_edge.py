"""Disable an edge."""

from typing import ClassVar

import attrs

from mutatis.extension import Batch, Candidates, Edits
from mutatis.kernels import Array
from mutatis_plugins.operators.structure import EdgeOperator, delete_nodes
from mutatis_plugins.topology.bridges import removable
from mutatis_plugins.topology.liveness import stranded_nodes


@attrs.frozen(kw_only=True)
class RemoveEdge(EdgeOperator):
    """Disable an edge whose loss keeps the outputs fed, and sweep the nodes that it strands."""

    exhausted: ClassVar[str] = (
        "every enabled edge is frozen, or needed by an output or a frozen gene"
    )

    def candidates(self, batch: Batch) -> Candidates:
        edges, _ = removable(batch.population, batch.genomes)
        return Candidates.of_rows(batch, "edges", edges)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        genomes, rows = batch.genomes, moves[:, 0]
        stranded = stranded_nodes(batch.population, genomes, rows, "edges")
        return delete_nodes(Edits().set("edges", genomes, rows, enabled=False), batch, stranded)
