"""Join two nodes, and keep the function."""

from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension import Encoding
from mutatis.kernels import Workspace, cells_of
from mutatis_plugins.activations.codes import SUM
from mutatis_plugins.operators.add_edge import PairOperator
from mutatis_plugins.operators.silence import silence_misfit
from mutatis_plugins.operators.structure import AT_MAX_EDGES
from mutatis_plugins.topology.moves import connect
from mutatis_plugins.topology.open_pairs import count_pairs
from mutatis_plugins.topology.wiring import edge_room, graph_of


@attrs.frozen(kw_only=True)
class SilentEdge(PairOperator):
    """Add an edge of weight 0 wherever `add_edge` could, so that the function stays the same.

    Every node of the genome must sum its inputs.
    """

    exhausted: ClassVar[str] = "no pair is left to join, or a node does not sum its inputs"

    def misfit(self, encoding: Encoding) -> str | None:
        return super().misfit(encoding) or silence_misfit(encoding)

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        wiring = constants[0]
        graph, aggregation = (
            graph_of(genome, wiring),
            cells_of(genome, wiring.aggregation, np.uint8),
        )
        if not edge_room(graph, wiring):
            return AT_MAX_EDGES
        for node in range(graph.nodes):
            if aggregation[node] != SUM:
                return 0
        return count_pairs(genome, graph, wiring.maps)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        connect(genome, constants[0], graph_of(genome, constants[0]), move, 0.0, key)
