"""Which nodes and edges lie on a path from an input to an output."""

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, Cells, Workspace, cells, helper, inline, kernel, marks
from mutatis_plugins.topology.graphs import (
    AHEAD,
    BEHIND,
    Adjacency,
    Graphs,
    Scratch,
    for_each_graph,
    graph_at,
)
from mutatis_plugins.topology.search import find_live, is_live, is_spare, mark_ends
from mutatis_plugins.topology.wiring import scratch_of


@inline
def mark_live_edges(graph: Adjacency, marked: Cells, scratch: Scratch) -> None:
    """Mark the enabled, unfrozen edges that lie on such a path."""
    fed, feeding = cells(scratch.number, AHEAD), cells(scratch.number, BEHIND)
    for edge in range(graph.edges):
        marked[edge] = graph.enabled[edge] > graph.frozen[edge]
    if not mark_ends(graph, scratch):
        find_live(graph, scratch)
        for edge in range(graph.edges):
            marked[edge] &= (fed[graph.source[edge]] != 0) & (feeding[graph.target[edge]] != 0)


def spare_nodes(population: Population, genomes: Array) -> Array:
    """Mark the hidden nodes of these genomes that have no enabled edge."""
    spare = np.zeros(len(population.tables["nodes"]), bool)
    for_each_graph(_mark_spare_nodes, population, genomes, 1, spare)
    return spare


@kernel
def _mark_spare_nodes(
    graphs: Graphs, genomes: Array, spare: Array, scratch: Scratch, start: int, stop: int
) -> None:
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        mark_ends(graph, scratch)
        for node in range(graph.nodes):
            cells(spare, graph.node_start)[node] = is_spare(graph, scratch, node)


@helper
def stranded_nodes(genome: Workspace, before: Adjacency, lost_edge: int, lost_node: int) -> Cells:
    """Mark the hidden nodes that are live now, and not once an edge or a node is lost.

    The other of the two is -1. A lost node is marked too, if it was live.
    """
    left, stranded = marks(genome, before.edges), marks(genome, before.nodes)
    scratch, gone = scratch_of(genome, before), np.int32(lost_node)
    for edge in range(before.edges):
        stays = (before.source[edge] != gone) & (before.target[edge] != gone)
        left[edge] = before.enabled[edge] & stays
    for node in range(before.nodes):
        stranded[node] = 0
    if lost_edge >= 0:
        left[lost_edge] = 0
    after = Adjacency(before.source, before.target, left, *before[3:])
    if mark_ends(after, scratch):
        return stranded
    find_live(after, scratch)
    for node in range(before.first_hidden, before.nodes):
        stranded[node] = not is_live(scratch, node)
    if mark_ends(before, scratch):
        for node in range(before.first_hidden, before.nodes):
            stranded[node] &= not is_spare(before, scratch, node)
    else:
        find_live(before, scratch)
        for node in range(before.first_hidden, before.nodes):
            stranded[node] &= is_live(scratch, node)
    return stranded
