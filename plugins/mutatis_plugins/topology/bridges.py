"""The edges and nodes that a genome can lose.

An output must stay fed, and a live node that carries a frozen gene must stay live, or the sweep
would delete that gene. A node is vital if every path to such a node passes through it, and an edge
is a bridge if it is the only way into a vital node. Dominators give all of them at once.
"""

from typing import Any

import numpy as np
from numpy import uint32

from mutatis import Population
from mutatis.kernels import Array, inline, kernel
from mutatis_plugins.topology.graphs import (
    AHEAD,
    BEHIND,
    Graph,
    Graphs,
    Scratch,
    for_each_graph,
    graph_at,
)
from mutatis_plugins.topology.search import is_live, order_backwards, reach_both_ways, roots

# Rows of `Scratch.per_node`. _VITAL and _SOLE_ENTRY have one for each direction.
_DOMINATOR, _SEEN, _PINNED, _VITAL, _SOLE_ENTRY = 0, 1, 2, 3, 5
_NONE = uint32(0xFFFFFFFF)


def removable(population: Population, genomes: Array) -> tuple[Array, Array]:
    """Mark the edges, and the hidden nodes, that these genomes can lose."""
    edges, nodes = (np.empty(len(population.tables[name]), bool) for name in ("edges", "nodes"))
    for_each_graph(_mark_removable, population, genomes, 12, edges, nodes)
    return edges, nodes


@kernel
def _mark_removable(
    graphs: Graphs,
    genomes: Array,
    edges: Array,
    nodes: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    pinned = scratch.per_node[_PINNED]
    vital, sole = scratch.per_node[_VITAL:], scratch.per_node[_SOLE_ENTRY:]
    for genome in genomes[start:stop]:
        graph = graph_at(graphs, genome)
        directions = 2 if _pin(graphs, graph, pinned) else 1
        in_order = graph.acyclic and directions == 1
        if in_order:
            _number_in_order(graph, scratch)
        reached = (graph.nodes, 0) if in_order else reach_both_ways(graph, scratch)
        for node in range(graph.nodes):
            kept = node >= graph.first_hidden and pinned[node] != 0 and is_live(scratch, node)
            vital[AHEAD, node] = kept | (graph.inputs <= node < graph.first_hidden)
            vital[BEHIND, node] = kept
            sole[AHEAD, node], sole[BEHIND, node] = _NONE, _NONE
        for direction in range(directions):
            _find_dominators(graph, direction, reached[direction], in_order, scratch)
            _find_vital(graph, direction, reached[direction], scratch)

        own, frozen = edges[graph.edge_start :], graphs.frozen[graph.edge_start :]
        for edge in range(len(graph.source)):
            source, target = graph.source[edge], graph.target[edge]
            bridge = (sole[AHEAD, target] == source) | (sole[BEHIND, source] == target)
            own[edge] = graph.enabled[edge] > (frozen[edge] | bridge)
        own = nodes[graph.node_start :]
        for node in range(graph.nodes):
            needed = pinned[node] | vital[AHEAD, node] | vital[BEHIND, node]
            own[node] = (node >= graph.first_hidden) & (needed == 0)


@inline
def _pin(graphs: Graphs, graph: Graph, pinned: Array) -> Any:
    """Mark the nodes whose loss would change a frozen gene. Returns whether there are any."""
    frozen, node_frozen = graphs.frozen[graph.edge_start :], graphs.node_frozen[graph.node_start :]
    found = np.uint8(0)
    for node in range(graph.nodes):
        pinned[node] = node_frozen[node]
        found |= node_frozen[node]
    for edge in range(len(graph.source)):
        found |= frozen[edge]
    for edge in range(len(graph.source) if found else 0):
        if frozen[edge] and (graph.enabled[edge] or not graphs.fixed_slots):
            pinned[graph.source[edge]], pinned[graph.target[edge]] = 1, 1
    return found != 0


@inline
def _number_in_order(graph: Graph, scratch: Scratch) -> None:
    """Number all the nodes so that every edge leads to a higher number."""
    order_backwards(graph, scratch)
    backwards, queue, number = scratch.queue[BEHIND], scratch.queue[AHEAD], scratch.number[AHEAD]
    count = uint32(graph.inputs)
    for place in range(graph.nodes):
        queue[count] = node = backwards[uint32(graph.nodes - 1 - place)]
        count = uint32(count + (node >= graph.inputs))
        number[node] = count
    for node in range(graph.inputs):
        queue[node], number[node] = node, node + 1


@kernel
def _find_dominators(
    graph: Graph, direction: int, reached: int, in_order: bool, scratch: Scratch
) -> None:
    """Each reached node's nearest dominator, by search number; 0 stands for all the roots.

    This is Cooper, Harvey and Kennedy's iteration. With the nodes `in_order`, one pass settles it.
    A node that the roots do not reach keeps _NONE.
    """
    first, entries = scratch.first[1 - direction], scratch.neighbours[1 - direction]
    queue, number = scratch.queue[direction], scratch.number[direction]
    dominator, seen = scratch.per_node[_DOMINATOR], scratch.per_node[_SEEN]
    start, stop = roots(graph, direction)
    for place in range(reached + 1):
        dominator[place], seen[place] = (0 if place <= stop - start else _NONE), 0
    visit, changed = uint32(0), True
    while changed:
        changed = False
        for place in range(stop - start + 1, reached + 1):
            if dominator[uint32(place)] == 0:
                continue
            node, common, visit = queue[uint32(place - 1)], _NONE, uint32(visit + 1)
            link, end = first[node], first[node + uint32(1)]
            while link < end and common != 0:
                other, link = number[entries[link]], uint32(link + 1)
                if other == 0 or dominator[other] == _NONE:
                    continue
                common = other if common == _NONE else common
                # A node seen on this visit lies under `common`, so no chain is climbed twice.
                while other != common and seen[other] != visit:
                    if other > common:
                        seen[other], other = visit, dominator[other]
                    else:
                        common = dominator[common]
            changed |= common != dominator[uint32(place)] and not in_order
            dominator[uint32(place)] = common


@kernel
def _find_vital(graph: Graph, direction: int, reached: int, scratch: Scratch) -> None:
    """Pass the vital mark up to dominators, and note each vital node's only way in, if so."""
    first, entries = scratch.first[1 - direction], scratch.neighbours[1 - direction]
    queue, number = scratch.queue[direction], scratch.number[direction]
    dominator, vital = scratch.per_node[_DOMINATOR], scratch.per_node[_VITAL + direction]
    for place in range(reached, 0, -1):
        node = queue[place - 1]
        if (vital[node] == 0) | (dominator[place] == 0) | (dominator[place] == _NONE):
            continue
        above = queue[dominator[place] - 1]
        vital[above] = 1
        ways_in = 0
        for link in range(first[node], first[node + 1]):
            other = number[entries[link]]
            if other != 0 and dominator[other] != _NONE:
                while other > place and not graph.acyclic:
                    other = dominator[other]
                ways_in += other != place  # A way back from below is no way in.
        if ways_in == 1:
            scratch.per_node[_SOLE_ENTRY + direction, node] = above
