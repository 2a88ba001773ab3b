"""Order and reachability over enabled edges.

The inner loops add a condition instead of branching on it: in a random graph the processor cannot
guess a branch, and a wrong guess costs more than an edge.
"""

from typing import Any

import numpy as np
from numpy import uint32, uint64

from mutatis.kernels import Array, inline, kernel
from mutatis_plugins.topology.graphs import AHEAD, BEHIND, Graph, Scratch

# The rows of `Scratch.per_node` that this module uses.
WAITING, HAS_IN, HAS_OUT = 0, 1, 2
WORD = 64


@kernel
def link_behind(graph: Graph, scratch: Scratch) -> None:
    """List each node's predecessors, and count the successors that it has WAITING."""
    first, neighbours = scratch.first[BEHIND], scratch.neighbours[BEHIND]
    waiting = scratch.per_node[WAITING]
    for node in range(graph.nodes + 1):
        first[node], waiting[node] = 0, 0
    count = uint32(0)
    for edge in range(len(graph.source)):
        source, enabled = graph.source[edge], graph.enabled[edge]
        neighbours[count] = source
        waiting[source] += enabled
        count = uint32(count + enabled)
        first[graph.target[edge] + uint32(1)] = count
    count = uint32(0)
    for node in range(graph.nodes + 1):
        count = max(count, first[node])
        first[node] = count


@kernel
def link_ahead(graph: Graph, scratch: Scratch) -> None:
    """List each node's successors."""
    first, neighbours = scratch.first[AHEAD], scratch.neighbours[AHEAD]
    for node in range(graph.nodes + 2):
        first[node] = 0
    for edge in range(len(graph.source)):
        first[graph.source[edge] + uint32(2)] += graph.enabled[edge]
    count = uint32(0)
    for node in range(graph.nodes + 2):
        count = uint32(count + first[node])
        first[node] = count
    for edge in range(len(graph.source)):
        if graph.enabled[edge]:
            slot = graph.source[edge] + uint32(1)
            neighbours[first[slot]] = graph.target[edge]
            first[slot] += 1


@kernel
def order_backwards(graph: Graph, scratch: Scratch) -> int:
    """Queue nodes so that each comes after all its successors. Returns how many could be.

    The rest lie on a cycle or lead to one, and still have successors WAITING.
    """
    link_behind(graph, scratch)
    first, neighbours = scratch.first[BEHIND], scratch.neighbours[BEHIND]
    queue, waiting = scratch.queue[BEHIND], scratch.per_node[WAITING]
    head, tail = uint32(0), uint32(0)
    for node in range(graph.nodes):
        queue[tail] = node
        tail = uint32(tail + (waiting[node] == 0))
    while head < tail:
        link, stop = first[queue[head]], first[queue[head] + uint32(1)]
        head = uint32(head + 1)
        while link < stop:
            source = neighbours[link]
            left = uint32(waiting[source] - 1)
            waiting[source] = left
            queue[tail] = source
            tail, link = uint32(tail + (left == 0)), uint32(link + 1)
    return np.int64(tail)  # type: ignore[return-value]


@inline
def bit(node: Any, base: Any) -> Any:
    """A node's bit in the word for the 64 nodes from `base`; 0 if it is not among them."""
    place = uint64(node - base)
    return uint64(place < uint64(WORD)) << (place & uint64(WORD - 1))


@kernel
def ancestors(graph: Graph, base: int, words: Array, scratch: Scratch) -> None:
    """After `order_backwards`: set each node's word to itself and the nodes that reach it."""
    first, neighbours = scratch.first[BEHIND], scratch.neighbours[BEHIND]
    for place in range(graph.nodes):
        node = scratch.queue[BEHIND, uint32(graph.nodes - 1 - place)]
        word, link, stop = bit(node, base), first[node], first[node + uint32(1)]
        while link < stop:
            word |= words[neighbours[link]]
            link = uint32(link + 1)
        words[node] = word


@inline
def roots(graph: Graph, direction: Any) -> tuple[Any, Any]:
    """Where a search starts: ahead from the inputs, or behind from the outputs."""
    return (0, graph.inputs) if direction == AHEAD else (graph.inputs, graph.first_hidden)


@kernel
def reach(graph: Graph, direction: Any, scratch: Scratch) -> int:
    """Number the nodes that the roots reach, breadth first, over links already listed."""
    first, neighbours = scratch.first[direction], scratch.neighbours[direction]
    queue, number = scratch.queue[direction], scratch.number[direction]
    for node in range(graph.nodes):
        number[node] = 0
    head, tail = uint32(0), uint32(0)
    start, stop = roots(graph, direction)
    for node in range(start, stop):
        queue[tail] = node
        tail = uint32(tail + 1)
        number[node] = tail
    while head < tail:
        link, end = first[queue[head]], first[queue[head] + uint32(1)]
        head = uint32(head + 1)
        while link < end:
            neighbour = neighbours[link]
            new = uint32(number[neighbour] == 0)
            queue[tail] = neighbour
            tail, link = uint32(tail + new), uint32(link + 1)
            number[neighbour] += tail * new
    return np.int64(tail)  # type: ignore[return-value]


@kernel
def reach_both_ways(graph: Graph, scratch: Scratch) -> tuple[int, int]:
    """Number the nodes that inputs reach (AHEAD), and those that reach an output (BEHIND)."""
    link_ahead(graph, scratch)
    link_behind(graph, scratch)
    return reach(graph, np.int64(AHEAD), scratch), reach(graph, np.int64(BEHIND), scratch)


@inline
def is_live(scratch: Scratch, node: Any) -> Any:
    """After `reach_both_ways`: whether an input reaches the node and it reaches an output."""
    return (scratch.number[AHEAD, node] != 0) & (scratch.number[BEHIND, node] != 0)


@kernel
def mark_ends(graph: Graph, scratch: Scratch) -> bool:
    """Set HAS_IN and HAS_OUT. Returns true only if all edges surely lie on input→output paths.

    Without cycles, that holds where no path stops short, which takes no search to see.
    """
    has_in, has_out = scratch.per_node[HAS_IN], scratch.per_node[HAS_OUT]
    for node in range(graph.nodes):
        has_in[node], has_out[node] = 0, 0
    for edge in range(len(graph.source)):
        if graph.enabled[edge]:
            has_in[graph.target[edge]], has_out[graph.source[edge]] = 1, 1
    stops_short = False
    for node in range(graph.inputs, graph.first_hidden):
        stops_short |= has_out[uint32(node)] > has_in[uint32(node)]
    for node in range(graph.first_hidden, graph.nodes):
        stops_short |= has_out[uint32(node)] != has_in[uint32(node)]
    return graph.acyclic and not stops_short


@inline
def is_spare(graph: Graph, scratch: Scratch, node: Any) -> Any:
    """After `mark_ends`: whether this is a hidden node with no enabled edge."""
    touched = scratch.per_node[HAS_IN, node] | scratch.per_node[HAS_OUT, node]
    return (node >= graph.first_hidden) & (touched == 0)
