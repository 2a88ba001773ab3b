"""Paths as neat-python judges them: a disabled connection counts towards a cycle too."""

from typing import Any

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, cells, helper, kernel
from mutatis_plugins.topology.graphs import Adjacency, Graphs, first_edge_from, graph_at, graphs_of


def closes_cycle(population: Population, genomes: Array, sources: Array, targets: Array) -> Array:
    """Whether each edge, given by its ends' rows, would close a cycle where none is allowed."""
    found = np.zeros(len(genomes), bool)
    if len(genomes) and not population.encoding.recurrent:  # type: ignore[attr-defined]
        size, ends = population.tables["nodes"].largest, np.array((sources, targets), np.int64)
        every = np.ones(len(population.tables["edges"]), bool)
        scratch = np.empty(size, bool), np.empty(size, np.int64)
        _find_cycles(graphs_of(population), genomes, ends, every, *scratch, found)
    return found


def on_cycle(population: Population, genomes: Array, rows: Array) -> Array:
    """Which of these edges lie on such a cycle, as a disabled edge of an imported graph may."""
    edges = population.tables["edges"]
    rows = edges.offsets[genomes] + rows
    return closes_cycle(population, genomes, edges["source"][rows], edges["target"][rows])


def dangling(population: Population, genomes: Array, usable: Array) -> Array:
    """Mark these genomes' hidden nodes from which no path of `usable` edges leads to an output."""
    nodes = population.tables["nodes"]
    kept, stack = np.ones(len(nodes), bool), np.empty(nodes.largest, np.int64)
    _find_needed(graphs_of(population), genomes, usable, stack, kept)
    return ~kept


@helper
def _mark_ancestors(
    graph: Adjacency, usable: Any, first: Any, stop: Any, marks: Any, stack: Any
) -> None:
    """Mark the nodes from `first` to `stop`, those that lead to them, and no others."""
    count = 0
    for node in range(graph.nodes):
        marks[node] = first <= node < stop
        if marks[node]:
            stack[count], count = node, count + 1
    while count:
        node, count = stack[count - 1], count - 1
        edge = first_edge_from(graph, 0, node)
        while edge < graph.edges and graph.target[edge] == node:
            source = graph.source[edge]
            if usable[edge] and not marks[source]:
                marks[source], stack[count], count = True, source, count + 1
            edge += 1


@kernel
def _find_cycles(
    graphs: Graphs,
    genomes: Array,
    ends: Array,
    every: Array,
    marks: Array,
    stack: Array,
    found: Array,
) -> None:
    for i in range(len(genomes)):
        graph, source = graph_at(graphs, genomes[i]), ends[0, i]
        _mark_ancestors(
            graph, cells(every, 0), source, source + 1, cells(marks, 0), cells(stack, 0)
        )
        found[i] = marks[ends[1, i]]


@kernel
def _find_needed(graphs: Graphs, genomes: Array, usable: Array, stack: Array, kept: Array) -> None:
    for genome in genomes:
        graph = graph_at(graphs, genome)
        own = cells(usable, graph.edge_start), cells(kept, graph.node_start)
        _mark_ancestors(graph, own[0], np.int64(0), graph.first_hidden, own[1], cells(stack, 0))
