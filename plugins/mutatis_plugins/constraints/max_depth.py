"""A limit on the longest path."""

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import Constraint, Encoding
from mutatis.extension.settings import setting, whole
from mutatis.kernels import Array, kernel
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.topology.graphs import BEHIND, Graphs, Scratch, for_each_graph, graph_at
from mutatis_plugins.topology.search import WAITING, order_backwards


@attrs.frozen(kw_only=True)
class MaxDepth(Constraint):
    """Rule out moves that would make a feed-forward network too deep.

    limit: the most enabled edges on one path.
    """

    limit: int = setting(whole(1))

    def misfit(self, encoding: Encoding) -> str | None:
        if isinstance(encoding, Wired) and not encoding.recurrent:
            return None
        return "only feed-forward networks with edges have a depth that can change"

    def excess(self, population: Population) -> Array:
        depths = np.zeros(len(population), np.int64)
        for_each_graph(_measure_depths, population, np.arange(len(population)), 7, depths)
        return depths - self.limit


@kernel
def _measure_depths(
    graphs: Graphs, genomes: Array, depths: Array, scratch: Scratch, start: int, stop: int
) -> None:
    first, sources = scratch.first[BEHIND], scratch.neighbours[BEHIND]
    to_go = scratch.per_node[WAITING]  # The ordering leaves it at 0.
    for genome in genomes[start:stop]:
        for node in scratch.queue[BEHIND, : order_backwards(graph_at(graphs, genome), scratch)]:
            depths[genome] = max(depths[genome], to_go[node])
            for source in sources[first[node] : first[node + 1]]:
                to_go[source] = max(to_go[source], to_go[node] + 1)
