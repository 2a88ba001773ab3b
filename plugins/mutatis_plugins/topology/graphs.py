"""How graph kernels see a population, and the scratch space that they work in.

A genome's nodes are sorted by id, so inputs come first and outputs next. Its edges are sorted by
target and then source, so each node's incoming edges lie together.
"""

import threading
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, Cells, cells, inline, spread

# The two ways to follow an edge.
AHEAD, BEHIND = 0, 1

# Each thread keeps scratch space for graphs up to this size.
_USUAL_NODES, _USUAL_EDGES = 1100, 11_000
_thread = threading.local()
_edge_columns = itemgetter("source", "target", "enabled", "frozen")

# The structure of every genome, for `graph_at`. Numba recognises a plain tuple soonest.
type Graphs = tuple[Any, ...]


class Adjacency(NamedTuple):
    """The structure of one genome, and where its rows start in the tables."""

    source: Cells
    target: Cells
    enabled: Cells
    edges: int
    nodes: int
    frozen: Cells
    node_frozen: Cells
    edge_start: int
    node_start: int
    inputs: int
    first_hidden: int
    acyclic: bool
    self_loops: bool
    fixed_slots: bool


class Scratch(NamedTuple):
    """One thread's working memory. The first four have a row for each direction.

    They are arrays, or in the driver what stands for those in `cells`.
    """

    first: Any  # Node v's neighbours are neighbours[first[v] : first[v + 1]].
    neighbours: Any
    queue: Any  # Nodes in the order of a search.
    number: Any  # Each node's place in the queue, from 1; 0 if it was not reached.
    per_node: Any  # Rows for each algorithm's own use.
    ancestry: Any  # Four words of bits for each node, side by side.
    words: Any  # Four rows of the same, for each algorithm's own use.


def graphs_of(population: Population) -> Graphs:
    """The kernels' view of a population of graphs."""
    return population.derived(_working_set)[0]


@inline
def graph_at(graphs: Graphs, genome: Any) -> Adjacency:
    """One genome's structure."""
    edge_offsets, node_offsets, source, target, enabled, frozen, node_frozen, traits = graphs
    edge_rows, node_rows = cells(edge_offsets, genome), cells(node_offsets, genome)
    edge_start, node_start = edge_rows[0], node_rows[0]
    return Adjacency(
        cells(source, edge_start),
        cells(target, edge_start),
        cells(enabled, edge_start),
        edge_rows[1] - edge_start,
        node_rows[1] - node_start,
        cells(frozen, edge_start),
        cells(node_frozen, node_start),
        edge_start,
        node_start,
        *traits,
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
    graphs, scratch, size = population.derived(_working_set)
    count = len(genomes)
    return spread(
        kernel, count, passes * size * count, graphs, genomes, *arguments, scratch=scratch
    )


def _working_set(population: Population) -> tuple[Graphs, Callable[[], Scratch], float]:
    encoding: Any = population.encoding
    edges, nodes = population.tables["edges"], population.tables["nodes"]
    columns, frozen = _edge_columns(edges.columns), nodes.columns["frozen"]
    graphs = edges.offsets, nodes.offsets, *columns, frozen, encoding.traits
    size = (0.6 * len(columns[0]) + 2 * len(frozen)) / (len(population.generation) or 1)
    return graphs, partial(scratch_for, nodes.largest, edges.largest), size


def scratch_for(nodes: int, edges: int) -> Scratch:
    """Scratch space for the calling thread, for graphs up to this size."""
    if nodes > _USUAL_NODES or edges > _USUAL_EDGES:
        return _allocate(nodes, edges)
    if not hasattr(_thread, "scratch"):
        _thread.scratch = _allocate(_USUAL_NODES, _USUAL_EDGES)
    scratch: Scratch = _thread.scratch
    return scratch


def _allocate(nodes: int, edges: int) -> Scratch:
    rows = np.empty((13, nodes + 2), np.int32)
    neighbours = np.empty((2, edges + 1), np.int32)
    ancestry, words = np.empty(4 * nodes, np.uint64), np.empty((4, nodes + 1), np.uint64)
    return Scratch(rows[:2], neighbours, rows[2:4], rows[4:6], rows[6:], ancestry, words)


@inline
def first_edge_from(graph: Adjacency, source: Any, target: Any) -> Any:
    """The row where the edge source→target is, or would be."""
    low: Any
    low, left, key = 0, graph.edges, target << 32 | source
    while left > 0:
        half = left >> 1
        found = graph.target[low + half] << 32 | graph.source[low + half]
        low, left = low + ((left - half) & -np.int64(found < key)), half
    return low


@inline
def edge_row(graph: Adjacency, source: Any, target: Any) -> Any:
    """The row of the edge source→target, or -1."""
    row = first_edge_from(graph, np.int64(source), np.int64(target))
    if row < graph.edges and graph.source[row] == source and graph.target[row] == target:
        return row
    return -1
