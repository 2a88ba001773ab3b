"""Paths as neat-python judges them: a disabled connection counts towards a cycle too."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.kernels import Cells, Workspace, helper, inline, marks
from mutatis.kernels.lowlevel import cells_at, reserve
from mutatis_plugins.topology.graphs import Adjacency, first_edge_from


class Search(NamedTuple):
    """Scratch space for a search of one graph: a mark for each node, and a stack."""

    reached: Cells
    stack: Cells


@inline
def search_for(genome: Workspace, graph: Adjacency) -> Search:
    """Scratch space, which any number of searches can use in turn."""
    stack = cells_at(reserve(genome, 8 * graph.nodes), np.int64, graph.nodes)
    return Search(marks(genome, graph.nodes), stack)


@inline
def closes_cycle(graph: Adjacency, search: Search, source: Any, target: Any) -> Any:
    """Whether an edge between these nodes would close a cycle where none is allowed."""
    if not graph.acyclic:
        return False
    mark_ancestors(graph, search, np.int64(source), np.int64(source) + 1, graph.enabled, 0)
    return search.reached[target] != 0


@helper
def mark_ancestors(
    graph: Adjacency, search: Search, first: Any, stop: Any, flags: Cells, least: Any
) -> None:
    """Mark the nodes from `first` to `stop`, those that lead to them, and no others.

    Only the edges whose flags are at least `least` are followed.
    """
    (reached, stack), count = search, 0
    for node in range(graph.nodes):
        reached[node] = first <= node < stop
        if reached[node]:
            stack[count], count = node, count + 1
    while count:
        node, count = stack[count - 1], count - 1
        edge = first_edge_from(graph, 0, node)
        while edge < graph.edges and graph.target[edge] == node:
            source = graph.source[edge]
            if flags[edge] >= least and not reached[source]:
                reached[source], stack[count], count = True, source, count + 1
            edge += 1
