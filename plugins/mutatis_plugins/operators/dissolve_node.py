"""Delete a hidden node, and join its neighbours."""

from typing import ClassVar

import attrs

from mutatis.extension import Batch, Candidates, Edits
from mutatis.kernels import Array
from mutatis_plugins.operators.structure import StructureOperator, mark_nodes, wired
from mutatis_plugins.topology.bypass import bypass, dissolvable
from mutatis_plugins.topology.lookup import rows_around


@attrs.frozen(kw_only=True)
class DissolveNode(StructureOperator):
    """Delete a live hidden node, and join each predecessor to each successor in its place.

    The new weight is the product of the two, added to an edge that is enabled already, and the
    bias passes to the successors. So an identity node dissolves with no change in function. The
    node and its successors must sum their inputs.
    """

    exhausted: ClassVar[str] = "no live hidden node has a legal bypass"

    def candidates(self, batch: Batch) -> Candidates:
        encoding, population = wired(batch), batch.population
        room = encoding.room(batch, "edges")
        marks = dissolvable(population, batch.genomes, encoding.sizes(population), room)
        return Candidates.of_rows(batch, "nodes", marks)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, genomes, edits = batch.population, batch.genomes, Edits()
        around = rows_around(population, genomes, mark_nodes(batch, moves[:, 0]))
        wired(batch).delete(edits, population, *around)
        new = bypass(population, genomes, moves[:, 0])
        edits.set("nodes", new.heirs[0], new.heirs[1], bias=new.biases)
        wired(batch).connect(edits, batch.only(new.places), new.ends[0], new.ends[1], new.weights)
        return edits
