"""Delete a hidden node, and join its neighbours."""

from typing import ClassVar

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits
from mutatis.kernels import Array
from mutatis.kernels.rows import ranges
from mutatis_plugins.operators.structure import StructureOperator, mark_nodes, wired
from mutatis_plugins.topology.bypass import dissolvable
from mutatis_plugins.topology.lookup import edges_touching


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
        population, edits = batch.population, Edits()
        nodes, edges = population.tables["nodes"], population.tables["edges"]
        rows = nodes.offsets[batch.genomes] + moves[:, 0]
        touching = edges_touching(population, batch.genomes, mark_nodes(batch, moves[:, 0]))
        wired(batch).delete(edits, population, rows, touching)

        # Each enabled edge in and out, with the place of its genome in the batch.
        touching = touching[edges["enabled"][touching]]
        places = batch.genomes.searchsorted(edges.locate(touching)[0])
        sources, targets, weights = (edges[c][touching] for c in ("source", "target", "weight"))
        inward, outward = ((end != moves[places, 0]).nonzero()[0] for end in (sources, targets))
        weights = weights.astype(float)

        owners = places[outward]
        heirs = nodes.offsets[batch.genomes[owners]] + targets[outward]
        share = nodes["gain"][heirs] * weights[outward] * nodes["bias"][rows[owners]]
        moved = share.nonzero()[0]
        bias = (nodes["bias"][heirs] + share)[moved]
        edits.set("nodes", batch.genomes[owners[moved]], targets[outward[moved]], bias=bias)

        starts = places[inward].searchsorted(np.arange(len(rows) + 1))
        counts = np.diff(starts)[owners]
        before, after = inward[ranges(starts[owners], counts)], outward.repeat(counts)
        products = weights[before] * nodes["gain"][rows[places[after]]] * weights[after]
        wired(batch).connect(
            edits, batch.only(places[after]), sources[before], targets[after], products
        )
        return edits
