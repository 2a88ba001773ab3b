"""How graph kernels see a population, and the scratch space that they work in.

A genome's nodes are sorted by id, so inputs come first and outputs next. Its edges are sorted by
target and then source, so each node's incoming edges lie together.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, inline, spread

# The two ways to follow an edge.
AHEAD, BEHIND = 0, 1

# Each thread keeps scratch space for graphs up to this size.
_USUAL_NODES, _USUAL_EDGES = 1100, 11_000
_thread = threading.local()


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
    return population.derived(_view)


def _view(population: Population) -> Graphs:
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
    kernel: Callable[..., Any],
    population: Population,
    genomes: Array,
    passes: float,
    *arguments: Any,
) -> list[Any]:
    """Run `kernel(graphs, genomes, *arguments, scratch, start, stop)`, on threads if that pays.

    `passes` is roughly how many times the kernel goes over each edge.
    """
    edges, nodes = population.tables["edges"], population.tables["nodes"]

    cost = passes * len(edges["source"]) * len(genomes) / max(len(population), 1)
    scratch = partial(scratch_for, nodes.largest, edges.largest)
    return spread(
        kernel, len(genomes), cost, graphs_of(population), genomes, *arguments, scratch=scratch
    )


def scratch_for(nodes: int, edges: int) -> Scratch:
    """Scratch space for the calling thread, for graphs up to this size."""
    if nodes > _USUAL_NODES or edges > _USUAL_EDGES:
        return _allocate(nodes, edges)
    if not hasattr(_thread, "scratch"):
        _thread.scratch = _allocate(_USUAL_NODES, _USUAL_EDGES)
    return _thread.scratch  # type: ignore[no-any-return]


def _allocate(nodes: int, edges: int) -> Scratch:
    rows = np.empty((13, nodes + 2), np.uint32)
    neighbours = np.empty((2, edges + 1), np.uint32)
    return Scratch(rows[:2], neighbours, rows[2:4], rows[4:6], rows[6:], np.empty(nodes, np.uint64))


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
    low: Any
    low, left, key = 0, len(graph.source), np.int64(target) << 32 | source
    while left > 0:
        half = left >> 1
        middle = np.uint32(low + half)
        low += (left - half) & -np.int64(
            (np.int64(graph.target[middle]) << 32 | graph.source[middle]) < key
        )
        left = half
    return low


@inline
def edge_row(graph: Graph, source: Any, target: Any) -> Any:
    """The row of the edge source→target, or -1."""
    row = first_edge_from(graph, source, target)
    if row < len(graph.source) and graph.source[row] == source and graph.target[row] == target:
        return row
    return -1
