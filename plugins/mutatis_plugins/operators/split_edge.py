"""Put a new node into an edge."""

from typing import ClassVar

import attrs

from mutatis.extension import Batch, Candidates, Edits
from mutatis.kernels import Array
from mutatis_plugins.operators.structure import EdgeOperator, ends_of, wired
from mutatis_plugins.topology.liveness import live_edges


@attrs.frozen(kw_only=True)
class SplitEdge(EdgeOperator):
    """Disable u→w, and add a node n with u→n of weight 1 and n→w of the old weight.

    The edge's other genes go with its weight. Any enabled edge is a candidate if the new node would
    be live.
    """

    grows: ClassVar[tuple[str, ...]] = ("edges", "nodes")
    exhausted: ClassVar[str] = "no unfrozen edge on an input→output path has room for a node"

    def candidates(self, batch: Batch) -> Candidates:
        marks = wired(batch).splittable(batch, live_edges(batch.population, batch.genomes))
        return self.within_caps(batch, Candidates.of_rows(batch, "edges", marks))

    def apply(self, batch: Batch, moves: Array) -> Edits:
        rows = moves[:, 0]
        sources, targets = ends_of(batch, rows)
        edges, encoding = batch.population.tables["edges"], wired(batch)
        weights = edges.read("weight", batch.genomes, rows)
        genes = {n: edges.read(n, batch.genomes, rows) for n in encoding.further_edge_genes}
        edits = Edits().set("edges", batch.genomes, rows, enabled=False)
        encoding.route(edits, batch, sources, targets, weights, **genes)
        return edits
