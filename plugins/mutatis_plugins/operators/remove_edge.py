"""Disable an edge."""

from typing import Any, ClassVar

import attrs

from mutatis.kernels import Workspace, count_marks, marks, write
from mutatis_plugins.operators.structure import EdgeOperator
from mutatis_plugins.topology.bridges import mark_removable_edges
from mutatis_plugins.topology.liveness import stranded_nodes
from mutatis_plugins.topology.moves import delete_nodes
from mutatis_plugins.topology.wiring import graph_of, scratch_of


@attrs.frozen(kw_only=True)
class RemoveEdge(EdgeOperator):
    """Disable an edge whose loss keeps the outputs fed, and sweep the nodes that it strands."""

    notes: ClassVar[tuple[str, ...]] = ("swept",)
    exhausted: ClassVar[str] = (
        "every enabled edge is frozen, or needed by an output or a frozen gene"
    )

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        graph = graph_of(genome, constants[0])
        marked = marks(genome, graph.edges)
        mark_removable_edges(graph, marked, scratch_of(genome, graph))
        return count_marks(marked, graph.edges)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring = constants[0]
        graph = graph_of(genome, wiring)
        delete_nodes(genome, wiring, graph, stranded_nodes(genome, graph, move, -1), -1)
        write(genome, wiring.enabled, move, 0)
