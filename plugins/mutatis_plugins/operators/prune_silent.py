"""Remove what has no effect."""

from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension import Binding
from mutatis.extension.settings import number, setting, whole
from mutatis.kernels import Workspace, cells_of, count_marks, marks, read
from mutatis_plugins.activations.codes import SUM
from mutatis_plugins.operators.remove_edge import RemoveEdge
from mutatis_plugins.topology.bridges import mark_removable_edges
from mutatis_plugins.topology.liveness import mark_live_edges
from mutatis_plugins.topology.wiring import graph_of, scratch_of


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

    def own_constants(self, binding: Binding) -> Any:
        real = np.dtype(binding.encoding.dtype)  # A weight is compared in its own precision.
        return float(real.type(min(self.threshold, float(np.finfo(real).max))))

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        wiring, threshold = constants
        graph, aggregation = (
            graph_of(genome, wiring),
            cells_of(genome, wiring.aggregation, np.uint8),
        )
        marked, feeds = marks(genome, graph.edges), marks(genome, graph.edges)
        feeders, scratch = marks(genome, graph.nodes), scratch_of(genome, graph)
        mark_live_edges(graph, feeds, scratch)
        mark_removable_edges(graph, marked, scratch)
        for node in range(graph.nodes):
            feeders[node] = 0
        for edge in range(graph.edges):
            # With cycles, a hidden source may be fed only by way of this very edge.
            feeds[edge] &= graph.acyclic or graph.source[edge] < graph.inputs
            feeders[graph.target[edge]] = min(feeders[graph.target[edge]] + feeds[edge], 2)
        for edge in range(graph.edges):
            target = graph.target[edge]
            stays_fed = feeders[target] > feeds[edge] or target < graph.first_hidden
            is_silent = abs(read(genome, wiring.weight, edge)) <= threshold
            marked[edge] &= stays_fed and is_silent and aggregation[target] == SUM
        return count_marks(marked, graph.edges)
