"""Remove what has no effect."""

from typing import ClassVar

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates
from mutatis.extension.settings import number, setting, whole
from mutatis_plugins.operators.remove_edge import RemoveEdge
from mutatis_plugins.operators.silence import summing
from mutatis_plugins.operators.structure import wired
from mutatis_plugins.topology.bridges import removable
from mutatis_plugins.topology.liveness import live_edges


@attrs.frozen(kw_only=True)
class PruneSilent(RemoveEdge):
    """Disable edges whose weight is about 0, and sweep the nodes that then reach no output.

    With a threshold of 0 the function stays the same. A node keeps its last edge in, because its
    bias still has an effect. `mutatis.simplify` prunes further, by asking the fitness.

    threshold: the largest magnitude of a weight that counts as silent.
    count: the most edges to remove, one after another.
    """

    exhausted: ClassVar[str] = "no edge that could go has a weight within the threshold"

    threshold: float = setting(number(0), 0.0)
    count: int = setting(whole(1), 16)

    @property
    def rounds(self) -> int:
        return self.count

    def candidates(self, batch: Batch) -> Candidates:
        population, encoding = batch.population, wired(batch)
        nodes, edges = population.tables["nodes"], population.tables["edges"]
        targets = nodes.offsets[edges.owners()] + edges["target"]
        feeds = live_edges(population, batch.genomes)
        if encoding.recurrent:  # A hidden source may be fed only by way of this very edge.
            feeds = feeds & (edges["source"] < encoding.inputs)
        others = np.bincount(targets[feeds], minlength=len(nodes))[targets] - feeds
        stays_fed = (others > 0) | (edges["target"] < encoding.inputs + encoding.outputs)
        silent = (abs(edges["weight"]) <= self.threshold) & summing(population)[targets]
        marks = removable(population, batch.genomes)[0] & silent & stays_fed
        return Candidates.of_rows(batch, "edges", marks)
