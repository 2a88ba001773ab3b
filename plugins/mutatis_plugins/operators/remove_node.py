"""Delete a hidden node."""

from typing import ClassVar

import attrs

from mutatis.extension import Batch, Candidates, Edits
from mutatis.kernels import Array
from mutatis_plugins.operators.structure import StructureOperator, delete_nodes, mark_nodes, wired
from mutatis_plugins.topology.bridges import removable
from mutatis_plugins.topology.liveness import spare_nodes, stranded_nodes


@attrs.frozen(kw_only=True)
class RemoveNode(StructureOperator):
    """Delete a hidden node whose loss keeps the outputs fed, and sweep the nodes it strands."""

    exhausted: ClassVar[str] = (
        "there is no hidden node that outputs and frozen genes can do without"
    )

    def candidates(self, batch: Batch) -> Candidates:
        _, nodes = removable(batch.population, batch.genomes)
        if wired(batch).fixed_slots:
            nodes = nodes > spare_nodes(batch.population, batch.genomes)
        return Candidates.of_rows(batch, "nodes", nodes)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        chosen = mark_nodes(batch, moves[:, 0])
        stranded = stranded_nodes(batch.population, batch.genomes, moves[:, 0], "nodes")
        return delete_nodes(Edits(), batch, chosen | stranded, chosen)
