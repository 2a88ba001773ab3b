"""Which spare node of a masked network could go between the ends of an edge."""

from typing import Any

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, cells, helper, inline, kernel
from mutatis_plugins.topology.graphs import (
    Adjacency,
    Graphs,
    Scratch,
    edge_row,
    for_each_graph,
    graph_at,
)
from mutatis_plugins.topology.search import is_spare, mark_ends


def splittable_edges(population: Population, genomes: Array, layers: Any, marks: Array) -> None:
    """Clear the marks of the edges that no spare node fits into."""
    for_each_graph(_narrow_marks, population, genomes, 4, layers.layer, layers.joined, marks)


def lowest_free_slots(population: Population, genomes: Array, layers: Any, ends: Array) -> Array:
    """For each genome, the lowest spare node that fits between its (source, target) in `ends`."""
    slots = np.empty(len(genomes), np.int64)
    for_each_graph(
        _find_free_slots, population, genomes, 1, layers.layer, layers.joined, ends, slots
    )
    return slots


@kernel
def _narrow_marks(
    graphs: Graphs,
    genomes: Array,
    layer: Array,
    joined: Array,
    marks: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for genome in genomes[start:stop]:
        graph = graph_at(graphs, genome)
        _chain_free_slots(graph, layer, scratch)
        own = cells(marks, graph.edge_start)
        for edge in range(graph.edges):
            if own[edge]:
                source, target = graph.source[edge], graph.target[edge]
                own[edge] = _lowest(graph, layer, joined, source, target, scratch) > 0


@kernel
def _find_free_slots(
    graphs: Graphs,
    genomes: Array,
    layer: Array,
    joined: Array,
    ends: Array,
    slots: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        _chain_free_slots(graph, layer, scratch)
        slots[i] = _lowest(graph, layer, joined, ends[0, i], ends[1, i], scratch)


@helper
def _chain_free_slots(graph: Adjacency, layer: Array, scratch: Scratch) -> None:
    """Link each layer's unfrozen spare nodes, lowest first. Node 0, an input, ends a chain."""
    mark_ends(graph, scratch)
    lowest, following = cells(scratch.queue, 0), cells(scratch.queue, 1)
    for node in range(graph.nodes):
        lowest[node] = 0
    for node in range(graph.nodes - 1, graph.first_hidden - 1, -1):
        if is_spare(graph, scratch, node) and not graph.node_frozen[node]:
            following[node], lowest[layer[node]] = lowest[layer[node]], node


@inline
def _lowest(
    graph: Adjacency,
    layer: Array,
    joined: Array,
    source: Any,
    target: Any,
    scratch: Scratch,
) -> Any:
    lowest, following = cells(scratch.queue, 0), cells(scratch.queue, 1)
    for between in range(1, len(joined) - 1):
        if joined[layer[source], between] and joined[between, layer[target]]:
            node = lowest[between]
            while node:
                inward, outward = edge_row(graph, source, node), edge_row(graph, node, target)
                if not graph.frozen[inward] | graph.frozen[outward]:
                    return node
                node = following[node]
    return 0
