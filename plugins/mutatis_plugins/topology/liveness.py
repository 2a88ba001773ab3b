"""Which nodes and edges lie on a path from an input to an output."""

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, cells, kernel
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


def live_edges(population: Population, genomes: Array) -> Array:
    """Mark the enabled, unfrozen edges of these genomes that lie on such a path."""
    marks = np.empty(len(population.tables["edges"]), bool)
    for_each_graph(_mark_live_edges, population, genomes, 1.5, marks)
    return marks


@kernel
def _mark_live_edges(
    graphs: Graphs, genomes: Array, marks: Array, scratch: Scratch, start: int, stop: int
) -> None:
    fed, feeding = cells(scratch.number, AHEAD), cells(scratch.number, BEHIND)
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        own = cells(marks, graph.edge_start)
        for edge in range(graph.edges):
            own[edge] = graph.enabled[edge] > graph.frozen[edge]
        if not mark_ends(graph, scratch):
            find_live(graph, scratch)
            for edge in range(graph.edges):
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
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        mark_ends(graph, scratch)
        for node in range(graph.nodes):
            cells(marks, graph.node_start)[node] = is_spare(graph, scratch, node)


def stranded_nodes(population: Population, genomes: Array, lost: Array, table: str) -> Array:
    """Mark the hidden nodes that are live now, and not once each genome has lost one row.

    The `lost` rows are of "edges" or of "nodes". A lost node is marked too, if it was live.
    """
    tables = population.tables
    remaining, marks = np.empty(len(tables["edges"]), bool), np.zeros(len(tables["nodes"]), bool)
    arguments = lost, table == "nodes", remaining, marks
    for_each_graph(_mark_stranded_nodes, population, genomes, 4, *arguments)
    return marks


@kernel
def _mark_stranded_nodes(
    graphs: Graphs,
    genomes: Array,
    lost: Array,
    are_nodes: bool,
    remaining: Array,
    marks: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        before = graph_at(graphs, genomes[i])
        left, gone = cells(remaining, before.edge_start), np.int32(lost[i] if are_nodes else -1)
        for edge in range(before.edges):
            stays = (before.source[edge] != gone) & (before.target[edge] != gone)
            left[edge] = before.enabled[edge] & stays
        if not are_nodes:
            left[lost[i]] = 0
        after = Adjacency(before.source, before.target, left, *before[3:])
        if mark_ends(after, scratch):
            continue
        own = cells(marks, before.node_start)
        find_live(after, scratch)
        for node in range(before.first_hidden, before.nodes):
            own[node] = not is_live(scratch, node)
        if mark_ends(before, scratch):
            for node in range(before.first_hidden, before.nodes):
                own[node] &= not is_spare(before, scratch, node)
        else:
            find_live(before, scratch)
            for node in range(before.first_hidden, before.nodes):
                own[node] &= is_live(scratch, node)
