"""The edits that the structure operators are made of, on any encoding with nodes and edges."""

from typing import Any

import numpy as np

from mutatis.kernels import (
    Cells,
    Workspace,
    add_row,
    cells_of,
    drop_row,
    helper,
    inline,
    note,
    read,
    write,
)
from mutatis.kernels.lowlevel import branch_of, revive_row
from mutatis_plugins.topology.graphs import Adjacency, edge_row
from mutatis_plugins.topology.wiring import Wiring

NEW_NODE = 2**31 - 1  # Stands for a new node's row in the seed of a kernel.


@inline
def node_id(genome: Workspace, wiring: Wiring, row: Any) -> Any:
    """A node's id."""
    return np.int64(read(genome, wiring.id, row))


@inline
def ends_of(genome: Workspace, wiring: Wiring, edge: Any) -> tuple[Any, Any]:
    """The rows of an edge's source and target."""
    return np.int64(read(genome, wiring.source, edge)), np.int64(read(genome, wiring.target, edge))


@helper
def connect(
    genome: Workspace, wiring: Wiring, graph: Adjacency, ends: Any, weight: float, key: Any
) -> Any:
    """Make an edge that is born now, in its old row if it had one, and return that row.

    An edge that is enabled already gains the weight instead.
    """
    source, target = ends
    row = edge_row(graph, source, target)
    if row < 0:
        row = add_row(genome, wiring.edges)
        write(genome, wiring.source, row, source)
        write(genome, wiring.target, row, target)
    elif graph.enabled[row]:
        write(genome, wiring.weight, row, read(genome, wiring.weight, row) + weight)
        return row
    else:
        revive_row(genome, wiring.edges, row)
        write(genome, wiring.enabled, row, 1)
    write(genome, wiring.weight, row, weight)
    if wiring.maps.kernel:
        pair = (source if source < graph.nodes else NEW_NODE) << 32
        pair |= target if target < graph.nodes else NEW_NODE
        seed = branch_of(branch_of(key, 0) ^ np.uint64(pair), 0) >> np.uint64(11)
        write(genome, wiring.maps.kernel, row, seed)
    return row


@helper
def delete_nodes(
    genome: Workspace, wiring: Wiring, graph: Adjacency, doomed: Cells, chosen: int
) -> None:
    """Delete the marked nodes with their edges. All but the `chosen` one get the first note."""
    ids, found = cells_of(genome, wiring.id, np.int64), False
    for node in range(graph.first_hidden, graph.nodes):
        if doomed[node]:
            found = True
            if node != chosen:
                note(genome, 0, ids[node])
            if not graph.fixed_slots:
                drop_row(genome, wiring.nodes, node)
    for edge in range(graph.edges if found else 0):
        if doomed[graph.source[edge]] | doomed[graph.target[edge]]:
            if not graph.fixed_slots:
                drop_row(genome, wiring.edges, edge)
            elif graph.enabled[edge]:
                write(genome, wiring.enabled, edge, 0)
