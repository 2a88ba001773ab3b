"""How graph kernels see a population, and the scratch space that they work in.

A genome's nodes are sorted by id, so inputs come first and outputs next. Its edges are sorted by
target and then source, so each node's incoming edges lie together.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, inline, spread

# The two ways to follow an edge.
AHEAD, BEHIND = 0, 1


class Graphs(NamedTuple):
    """The structure of every genome. Ends are unsigned, which spares a test at every look-up."""

    edge_offsets: Array
    node_offsets: Array
    source: Array
    target: Array
    enabled: Array
    frozen: Array
    node_frozen: Array
    inputs: int
    first_hidden: int
    acyclic: bool
    self_loops: bool
    fixed_slots: bool


class Graph(NamedTuple):
    """The structure of one genome, and where its rows start in the tables."""

    source: Array
    target: Array
    enabled: Array
    nodes: int
    inputs: int
    first_hidden: int
    acyclic: bool
    edge_start: int
    node_start: int


class Scratch(NamedTuple):
    """One thread's working memory. Two-dimensional arrays have a row per direction."""

    first: Array  # Node v's neighbours are neighbours[first[v] : first[v + 1]].
    neighbours: Array
    queue: Array  # Nodes in the order of a search.
    number: Array  # Each node's place in the queue, from 1; 0 if it was not reached.
    per_node: Array  # For each algorithm's own use.
    words: Array


def graphs_of(population: Population) -> Graphs:
    """The kernels' view of a population of graphs."""
    encoding: Any = population.encoding
    edges, nodes = population.tables["edges"], population.tables["nodes"]
    return Graphs(
        edges.offsets,
        nodes.offsets,
        edges["source"].view(np.uint32),
        edges["target"].view(np.uint32),
        edges["enabled"].view(np.uint8),
        edges["frozen"].view(np.uint8),
        nodes["frozen"].view(np.uint8),
        encoding.inputs,
        encoding.inputs + encoding.outputs,
        not encoding.recurrent,
        encoding.self_loops,
        encoding.fixed_slots,
    )


def for_each_graph(
    kernel: Callable[..., Any], population: Population, genomes: Array, passes: float, *arguments: Any
) -> list[Any]:
    """Run `kernel(graphs, genomes, *arguments, scratch, start, stop)`, on threads if that pays.

    `passes` is roughly how many times the kernel goes over each edge.
    """
    edges, nodes = population.tables["edges"], population.tables["nodes"]

    def scratch() -> Scratch:
        rows = np.empty((13, nodes.largest + 18), np.uint32)
        neighbours = np.empty((2, edges.largest + 1), np.uint32)
        words = np.empty(nodes.largest, np.uint64)
        return Scratch(rows[:2], neighbours, rows[2:4], rows[4:6], rows[6:], words)

    cost = passes * (len(edges) + len(nodes)) * len(genomes) / max(len(population), 1)
    graphs = graphs_of(population)
    return spread(kernel, len(genomes), cost, graphs, genomes, *arguments, scratch=scratch)


@inline
def graph_at(graphs: Graphs, genome: Any) -> Graph:
    """One genome's structure."""
    start, stop = graphs.edge_offsets[genome], graphs.edge_offsets[genome + 1]
    node_start = graphs.node_offsets[genome]
    return Graph(
        graphs.source[start:stop],
        graphs.target[start:stop],
        graphs.enabled[start:stop],
        graphs.node_offsets[genome + 1] - node_start,
        graphs.inputs,
        graphs.first_hidden,
        graphs.acyclic,
        start,
        node_start,
    )


@inline
def first_edge_from(graph: Graph, source: Any, target: Any) -> Any:
    """The row where the edge source→target is, or would be."""
    low, high = 0, len(graph.source)
    while low < high:
        middle = np.uint32((low + high) >> 1)
        found = graph.target[middle]
        before = (found < target) | ((found == target) & (graph.source[middle] < source))
        low, high = (middle + 1 if before else low), (high if before else middle)
    return low


@inline
def edge_row(graph: Graph, source: Any, target: Any) -> Any:
    """The row of the edge source→target, or -1."""
    row = first_edge_from(graph, source, target)
    if row < len(graph.source) and graph.source[row] == source and graph.target[row] == target:
        return row
    return -1
