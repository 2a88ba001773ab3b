"""Delete a hidden node."""

from typing import Any, ClassVar

import attrs

from mutatis.kernels import Workspace, count_marks, marks
from mutatis_plugins.operators.structure import NodeOperator
from mutatis_plugins.topology.bridges import mark_removable_nodes
from mutatis_plugins.topology.liveness import stranded_nodes
from mutatis_plugins.topology.moves import delete_nodes
from mutatis_plugins.topology.search import is_spare, mark_ends
from mutatis_plugins.topology.wiring import graph_of, scratch_of


@attrs.frozen(kw_only=True)
class RemoveNode(NodeOperator):
    """Delete a hidden node whose loss keeps the outputs fed, and sweep the nodes it strands."""

    notes: ClassVar[tuple[str, ...]] = ("swept",)
    exhausted: ClassVar[str] = (
        "there is no hidden node that outputs and frozen genes can do without"
    )

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        graph = graph_of(genome, constants[0])
        marked, scratch = marks(genome, graph.nodes), scratch_of(genome, graph)
        mark_removable_nodes(graph, marked, scratch)
        if graph.fixed_slots:
            mark_ends(graph, scratch)
            for node in range(graph.nodes):
                marked[node] &= not is_spare(graph, scratch, node)
        return count_marks(marked, graph.nodes)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        graph = graph_of(genome, constants[0])
        doomed = stranded_nodes(genome, graph, -1, move)
        doomed[move] = 1
        delete_nodes(genome, constants[0], graph, doomed, move)
