"""Put a new node into an edge."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import attrs
import numpy as np

from mutatis.extension import Binding
from mutatis.kernels import Workspace, add_row, cells_of, count_marks, inline, marks, read, write
from mutatis.kernels.lowlevel import revive_row
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.structure import (
    AT_MAX_EDGES,
    AT_MAX_NODES,
    EdgeOperator,
    reborn_columns,
)
from mutatis_plugins.topology.free_slots import chain_free_slots, lowest_free_slot
from mutatis_plugins.topology.graphs import Adjacency
from mutatis_plugins.topology.liveness import mark_live_edges
from mutatis_plugins.topology.moves import connect, ends_of
from mutatis_plugins.topology.naming import free_name
from mutatis_plugins.topology.wiring import Wiring, edge_room, graph_of, node_room, scratch_of


@attrs.frozen(kw_only=True)
class SplitEdge(EdgeOperator):
    """Disable u→w, and add a node n with u→n of weight 1 and n→w of the old weight.

    The edge's other genes go with its weight. Any enabled edge is a candidate if the new node would
    be live.
    """

    adds: ClassVar[Mapping[str, int | None]] = {"edges": 2, "nodes": 1}
    exhausted: ClassVar[str] = "no unfrozen edge on an input→output path has room for a node"

    def own_constants(self, binding: Binding) -> Any:
        encoding = cast(Wired, binding.encoding)
        passed_on = [binding.column("edges", name) for name in encoding.further_edge_genes]
        nodes = encoding.schema["nodes"]  # A woken node's genes that have a domain are drawn.
        reset = [name for name in nodes.genes if name in nodes.defaults.keys() - nodes.domains]
        return (
            np.array(passed_on, np.int64),
            np.array([binding.column("nodes", name) for name in reset], np.int64),
            np.array([nodes.defaults[name] for name in reset if encoding.fixed_slots], np.float64),
        )

    def slot_columns(self, encoding: Wired) -> list[tuple[str, str]]:
        return reborn_columns(encoding, "nodes") + reborn_columns(encoding, "edges")

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        wiring = constants[0]
        graph = graph_of(genome, wiring)
        marked, scratch = marks(genome, graph.edges), scratch_of(genome, graph)
        if not node_room(graph, wiring, scratch):
            return AT_MAX_NODES
        if not edge_room(graph, wiring):
            return AT_MAX_EDGES
        mark_live_edges(graph, marked, scratch)
        if graph.fixed_slots:
            chain_free_slots(graph, wiring.layer, scratch)
            for edge in range(graph.edges):
                if marked[edge]:
                    ends = np.int64(graph.source[edge]), np.int64(graph.target[edge])
                    slot = lowest_free_slot(graph, wiring.layer, wiring.joined, *ends, scratch)
                    marked[edge] = slot > 0
        return count_marks(marked, graph.edges)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring, (passed_on, reset, defaults) = constants
        graph, (source, target) = graph_of(genome, wiring), ends_of(genome, wiring, move)
        if graph.fixed_slots:
            scratch = scratch_of(genome, graph)
            chain_free_slots(graph, wiring.layer, scratch)
            node = lowest_free_slot(graph, wiring.layer, wiring.joined, source, target, scratch)
            revive_row(genome, wiring.nodes, node)
            for place in range(len(defaults)):
                write(genome, reset[place], node, defaults[place])
        else:
            node = _add_node(genome, wiring, graph, source, target)
        connect(genome, wiring, graph, (source, node), 1.0, key)
        onward = connect(
            genome, wiring, graph, (node, target), read(genome, wiring.weight, move), key
        )
        for place in range(len(passed_on)):
            write(genome, passed_on[place], onward, read(genome, passed_on[place], move))
        write(genome, wiring.enabled, move, 0)


@inline
def _add_node(genome: Workspace, wiring: Wiring, graph: Adjacency, source: Any, target: Any) -> Any:
    ids, node = cells_of(genome, wiring.id, np.int64), add_row(genome, wiring.nodes)
    write(genome, wiring.id, node, free_name(ids, graph.nodes, ids[source], ids[target], 0))
    if wiring.maps.reach:
        for side in (wiring.maps.height, wiring.maps.width):
            write(
                genome,
                side,
                node,
                int(read(genome, side, source) + read(genome, side, target)) >> 1,
            )
    return node
