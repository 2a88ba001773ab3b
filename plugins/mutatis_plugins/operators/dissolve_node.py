"""Delete a hidden node, and join its neighbours."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.kernels import Workspace, count_marks, marks, read, write
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.structure import NodeOperator, reborn_columns
from mutatis_plugins.topology.bypass import mark_dissolvable
from mutatis_plugins.topology.graphs import first_edge_from
from mutatis_plugins.topology.moves import connect, delete_nodes
from mutatis_plugins.topology.wiring import graph_of, scratch_of


@attrs.frozen(kw_only=True)
class DissolveNode(NodeOperator):
    """Delete a live hidden node, and join each predecessor to each successor in its place.

    The new weight is the product of the two, added to an edge that is enabled already, and the
    bias passes to the successors. So an identity node dissolves with no change in function. The
    node and its successors must sum their inputs.
    """

    adds: ClassVar[Mapping[str, int | None]] = {"edges": None}
    exhausted: ClassVar[str] = "no live hidden node has a legal bypass"

    def slot_columns(self, encoding: Wired) -> list[tuple[str, str]]:
        return [("nodes", "bias"), *reborn_columns(encoding, "edges")]

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        graph = graph_of(genome, constants[0])
        marked = marks(genome, graph.nodes)
        mark_dissolvable(genome, constants[0], graph, marked, scratch_of(genome, graph))
        return count_marks(marked, graph.nodes)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring, node = constants[0], move
        graph, gain = graph_of(genome, wiring), read(genome, wiring.gain, node)
        start, stop = first_edge_from(graph, 0, node), first_edge_from(graph, 0, node + 1)
        for outward in range(graph.edges):
            if graph.source[outward] != node or not graph.enabled[outward]:
                continue
            target: Any = np.int64(graph.target[outward])
            onward = read(genome, wiring.weight, outward)
            if target == node:
                continue
            share = read(genome, wiring.gain, target) * onward * read(genome, wiring.bias, node)
            if share != 0:
                write(genome, wiring.bias, target, read(genome, wiring.bias, target) + share)
            for inward in range(start, stop):
                if graph.source[inward] != node and graph.enabled[inward]:
                    weight = read(genome, wiring.weight, inward) * gain * onward
                    ends = np.int64(graph.source[inward]), target
                    connect(genome, wiring, graph, ends, weight, key)
        doomed = marks(genome, graph.nodes)
        for row in range(graph.nodes):
            doomed[row] = row == node
        delete_nodes(genome, wiring, graph, doomed, node)
