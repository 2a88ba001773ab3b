"""neat-python's four structural mutations, as compiled operators.

Each is a blind try, which may come to nothing: the rates in a config file are those of the tries.
So a genome always has a move, or `one_of` would hand that try's share to the others.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension import Binding
from mutatis.kernels import (
    Cells,
    Workspace,
    add_row,
    below,
    context_value,
    drop_row,
    helper,
    inline,
    marks,
    read,
    size,
    write,
)
from mutatis_contrib.adapters.neat_attributes import (
    EdgeAttributes,
    NodeAttributes,
    key_of_cell,
    new_code,
    new_number,
)
from mutatis_contrib.adapters.neat_operators import NeatOperator
from mutatis_contrib.adapters.neat_paths import closes_cycle, mark_ancestors, search_for
from mutatis_plugins.topology.graphs import Adjacency, edge_row
from mutatis_plugins.topology.moves import delete_nodes, ends_of, node_id
from mutatis_plugins.topology.wiring import Wiring, graph_of

NODE_KEY = "node_key"  # In the context: the key that each genome's new node would have.
_FAILS = -1


@attrs.frozen(kw_only=True)
class _Try(NeatOperator):
    """A move is the rows of a connection's source and target, or `_FAILS` for both."""

    move_size: ClassVar[int] = 2

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        return max(size(genome, constants[0].edges), 1)

    @staticmethod
    def locate_move(genome: Workspace, constants: Any, move: Any) -> Any:
        if move[0] == _FAILS:
            return move
        return node_id(genome, constants[0], move[0]), node_id(genome, constants[0], move[1])

    def show(self, locus: list[int]) -> Any:
        return None if locus[0] == _FAILS else locus


@attrs.frozen(kw_only=True)
class AddConnection(_Try):
    """Join an input or a hidden node to any node but an input, unless they are joined already.

    edges: the attributes of the new connection.
    surer: whether to enable a connection that is there already.
    """

    adds: ClassVar[Mapping[str, int | None]] = {"edges": 1}

    edges: EdgeAttributes
    surer: bool

    def constants(self, binding: Binding) -> Any:
        return self.wiring(binding), self.edges.compiled(), self.surer

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        return _count_pairs(graph_of(genome, constants[0]))

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        return _try_pair(genome, graph_of(genome, constants[0]), rank, constants[2])

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        _connect(genome, constants[0], constants[1], move, key)


@attrs.frozen(kw_only=True)
class AddNode(_Try):
    """Disable a connection, and lead it through a new node whose bias is 0.

    nodes: the other attributes of the new node.
    edges, surer: with `surer`, a genome that has no connection tries to add one instead.
    """

    adds: ClassVar[Mapping[str, int | None]] = {"nodes": 1, "edges": 2}

    nodes: NodeAttributes
    edges: EdgeAttributes
    surer: bool

    def constants(self, binding: Binding) -> Any:
        own = self.nodes.compiled(binding), binding.context(NODE_KEY, 0)
        return self.wiring(binding), self.edges.compiled(), self.surer, own

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        graph, (source, target) = graph_of(genome, constants[0]), _try_edge(genome, constants, rank)
        if source == _FAILS or closes_cycle(graph, search_for(genome, graph), source, target):
            return _FAILS, _FAILS
        return source, target

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        wiring, edges, surer, ((numbers, options), key_slot) = constants
        graph, (source, target) = graph_of(genome, wiring), move
        if surer and not graph.edges:
            pair = _try_pair(genome, graph, below(key, 0, _count_pairs(graph)), surer)
            _connect(genome, wiring, edges, pair, key)
        if source == _FAILS:
            return
        edge, last = edge_row(graph, source, target), node_id(genome, wiring, graph.nodes - 1)
        node = add_row(genome, wiring.nodes)
        write(
            genome, wiring.id, node, max(context_value(genome, key_slot) + graph.inputs, last + 1)
        )
        for column, number in numbers:
            write(genome, column, node, new_number(number, key_of_cell(key, column, node)))
        for column, option in options:
            write(genome, column, node, new_code(option, key_of_cell(key, column, node)))
        write(genome, wiring.bias, node, 0)
        write(genome, wiring.enabled, edge, 0)
        _add_edge(genome, wiring, source, node, 1.0)
        _add_edge(genome, wiring, node, target, read(genome, wiring.weight, edge))


@attrs.frozen(kw_only=True)
class _Deletion(_Try):
    """prune: whether to delete the hidden nodes that then lead to no output."""

    notes: ClassVar[tuple[str, ...]] = ("swept",)

    prune: bool

    def constants(self, binding: Binding) -> Any:
        return self.wiring(binding), self.prune


@attrs.frozen(kw_only=True)
class DeleteConnection(_Deletion):
    """Delete a connection."""

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        return _try_edge(genome, constants, rank)

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        if move[0] != _FAILS:
            edge = edge_row(graph_of(genome, constants[0]), move[0], move[1])
            _delete(genome, constants[0], np.int64(-1), edge, constants[1])


@attrs.frozen(kw_only=True)
class DeleteNode(_Deletion):
    """Delete a hidden node with its connections. A move has the node's row twice."""

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        graph = graph_of(genome, constants[0])
        return max(graph.nodes - graph.first_hidden, 1)

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        graph = graph_of(genome, constants[0])
        node = graph.first_hidden + rank
        if node == graph.nodes or _held_nodes(genome, graph)[node]:
            return _FAILS, _FAILS
        return node, node

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        if move[0] != _FAILS:
            _delete(genome, constants[0], move[0], np.int64(-1), constants[1])

    def show(self, locus: list[int]) -> Any:
        return None if locus[0] == _FAILS else locus[0]


@inline
def _try_edge(genome: Workspace, constants: Any, rank: int) -> tuple[Any, Any]:
    """Any connection is tried, whether or not it is enabled."""
    wiring = constants[0]
    if rank == size(genome, wiring.edges) or read(genome, wiring.frozen, rank):
        return _FAILS, _FAILS
    return ends_of(genome, wiring, rank)


@inline
def _count_pairs(graph: Adjacency) -> Any:
    return (graph.nodes - graph.first_hidden + graph.inputs) * (graph.nodes - graph.inputs)


@helper
def _try_pair(genome: Workspace, graph: Adjacency, rank: int, surer: bool) -> tuple[Any, Any]:
    targets = graph.nodes - graph.inputs
    source, target = rank // targets, graph.inputs + rank % targets
    if source >= graph.inputs:
        source += graph.first_hidden - graph.inputs
    edge = edge_row(graph, source, target)
    is_taken = edge >= 0 and (not surer or (graph.enabled[edge] | graph.frozen[edge]) != 0)
    if is_taken or closes_cycle(graph, search_for(genome, graph), source, target):
        return _FAILS, _FAILS
    return source, target


@helper
def _connect(genome: Workspace, wiring: Wiring, edges: EdgeAttributes, ends: Any, key: Any) -> None:
    source, target = ends
    if source == _FAILS:
        return
    edge = edge_row(graph_of(genome, wiring), source, target)
    if edge >= 0:
        write(genome, wiring.enabled, edge, 1)
        return
    weight = new_number(edges.weight, key_of_cell(key, wiring.weight, 0))
    edge = _add_edge(genome, wiring, source, target, weight)
    write(
        genome, wiring.enabled, edge, new_code(edges.enabled, key_of_cell(key, wiring.enabled, 0))
    )


@helper
def _add_edge(genome: Workspace, wiring: Wiring, source: Any, target: Any, weight: float) -> Any:
    edge = add_row(genome, wiring.edges)
    write(genome, wiring.source, edge, source)
    write(genome, wiring.target, edge, target)
    write(genome, wiring.weight, edge, weight)
    return edge


@helper
def _held_nodes(genome: Workspace, graph: Adjacency) -> Cells:
    """Mark the nodes that are frozen, or at which a frozen edge starts or ends."""
    held = marks(genome, graph.nodes)
    for node in range(graph.nodes):
        held[node] = graph.node_frozen[node]
    for edge in range(graph.edges):
        if graph.frozen[edge]:
            held[graph.source[edge]] = held[graph.target[edge]] = 1
    return held


@helper
def _delete(genome: Workspace, wiring: Wiring, node: Any, edge: Any, prune: bool) -> None:
    """Delete a node or an edge. The other is -1."""
    graph = graph_of(genome, wiring)
    doomed, held = marks(genome, graph.nodes), _held_nodes(genome, graph)
    usable, search = marks(genome, graph.edges), search_for(genome, graph)
    if prune:
        for row in range(graph.edges):
            usable[row] = graph.enabled[row] != 0 and row != edge and graph.source[row] != node
        mark_ancestors(graph, search, np.int64(0), graph.first_hidden, usable, 1)
    for row in range(graph.nodes):
        doomed[row] = row == node or (prune and not search.reached[row] | held[row])
    if edge >= 0:
        drop_row(genome, wiring.edges, edge)
    delete_nodes(genome, wiring, graph, doomed, node)
