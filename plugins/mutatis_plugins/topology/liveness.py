"""Which nodes and edges lie on a path from an input to an output."""

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, kernel
from mutatis.kernels.rows import read_only
from mutatis_plugins.topology.graphs import (
    AHEAD,
    BEHIND,
    Graph,
    Graphs,
    Scratch,
    for_each_graph,
    graph_at,
)
from mutatis_plugins.topology.search import is_live, is_spare, mark_ends, reach_both_ways


def live_edges(population: Population, genomes: Array) -> Array:
    """Mark the enabled, unfrozen edges of these genomes that lie on such a path."""
    marks = np.empty(len(population.tables["edges"]), bool)
    for_each_graph(_mark_live_edges, population, genomes, 1.5, marks)
    return marks


@kernel
def _mark_live_edges(
    graphs: Graphs, genomes: Array, marks: Array, scratch: Scratch, start: int, stop: int
) -> None:
    for genome in genomes[start:stop]:
        graph = graph_at(graphs, genome)
        own, frozen = marks[graph.edge_start :], graphs.frozen[graph.edge_start :]
        for edge in range(len(graph.source)):
            own[edge] = graph.enabled[edge] > frozen[edge]
        if not mark_ends(graph, scratch):
            reach_both_ways(graph, scratch)
            fed, feeding = scratch.number[AHEAD], scratch.number[BEHIND]
            for edge in range(len(graph.source)):
                own[edge] &= (fed[graph.source[edge]] != 0) & (feeding[graph.target[edge]] != 0)


def spare_nodes(population: Population, genomes: Array) -> Array:
    """Mark the hidden nodes of these genomes that have no enabled edge."""
    marks = np.zeros(len(population.tables["nodes"]), bool)
    for_each_graph(_mark_spare_nodes, population, genomes, 1, marks)
    return marks


@kernel
def _mark_spare_nodes(
    graphs: Graphs, genomes: Array, marks: Array, scratch: Scratch, start: int, stop: int
) -> None:
    for genome in genomes[start:stop]:
        graph = graph_at(graphs, genome)
        mark_ends(graph, scratch)
        for node in range(graph.nodes):
            marks[graph.node_start + node] = is_spare(graph, scratch, node)


def stranded_nodes(population: Population, genomes: Array, lost_edges: Array) -> Array:
    """Mark the hidden nodes that are live now, and not without these rows of the edge table.

    Each genome may lose one edge, or the edges of one node.
    """
    remaining = population.tables["edges"]["enabled"].view(np.uint8).copy()
    remaining[lost_edges] = 0
    marks = np.zeros(len(population.tables["nodes"]), bool)
    for_each_graph(_mark_stranded_nodes, population, genomes, 5, read_only(remaining), marks)
    return marks


@kernel
def _mark_stranded_nodes(
    graphs: Graphs,
    genomes: Array,
    remaining: Array,
    marks: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for genome in genomes[start:stop]:
        before = graph_at(graphs, genome)
        enabled = remaining[before.edge_start : before.edge_start + len(before.source)]
        after = Graph(before.source, before.target, enabled, *before[3:])
        if mark_ends(after, scratch):
            continue
        own = marks[before.node_start :]
        reach_both_ways(after, scratch)
        for node in range(before.first_hidden, before.nodes):
            own[node] = not is_live(scratch, node)
        if mark_ends(before, scratch):
            for node in range(before.first_hidden, before.nodes):
                own[node] &= not is_spare(before, scratch, node)
        else:
            reach_both_ways(before, scratch)
            for node in range(before.first_hidden, before.nodes):
                own[node] &= is_live(scratch, node)
