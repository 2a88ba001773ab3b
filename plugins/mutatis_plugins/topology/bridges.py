"""The edges and nodes that a genome can lose.

An output must stay fed, and a live node that carries a frozen gene must stay live, or the sweep
would delete that gene. A node is vital if every path to such a node passes through it, and an edge
is a bridge if it is the only way into a vital node. Dominators give all of them at once.
"""

from typing import Any

import numpy as np

from mutatis.kernels import Cells, cells, helper, inline
from mutatis_plugins.topology.graphs import AHEAD, BEHIND, Adjacency, Scratch
from mutatis_plugins.topology.search import is_live, links, order_backwards, reach_both_ways, roots

# Rows of `Scratch.per_node`. _VITAL and _SOLE_ENTRY have one for each direction.
_DOMINATOR, _SEEN, _PINNED, _VITAL, _SOLE_ENTRY = 0, 1, 2, 3, 5
_NONE = -1


@inline
def mark_removable_edges(graph: Adjacency, marked: Cells, scratch: Scratch) -> None:
    """Mark the edges that the genome can lose."""
    _find_needs(graph, scratch)
    sole_ahead = cells(scratch.per_node, _SOLE_ENTRY + AHEAD)
    sole_behind = cells(scratch.per_node, _SOLE_ENTRY + BEHIND)
    for edge in range(graph.edges):
        source, target = graph.source[edge], graph.target[edge]
        bridge = (sole_ahead[target] == source) | (sole_behind[source] == target)
        marked[edge] = graph.enabled[edge] > (graph.frozen[edge] | bridge)


@inline
def mark_removable_nodes(graph: Adjacency, marked: Cells, scratch: Scratch) -> None:
    """Mark the hidden nodes that the genome can lose."""
    _find_needs(graph, scratch)
    rows = scratch.per_node
    vital_ahead, vital_behind = cells(rows, _VITAL + AHEAD), cells(rows, _VITAL + BEHIND)
    for node in range(graph.nodes):
        needed = cells(rows, _PINNED)[node] | vital_ahead[node] | vital_behind[node]
        marked[node] = (node >= graph.first_hidden) & (needed == 0)


@helper
def _find_needs(graph: Adjacency, scratch: Scratch) -> None:
    """Fill the rows _PINNED, _VITAL and _SOLE_ENTRY."""
    rows = scratch.per_node
    pinned = cells(rows, _PINNED)
    vital_ahead, vital_behind = cells(rows, _VITAL + AHEAD), cells(rows, _VITAL + BEHIND)
    sole_ahead, sole_behind = cells(rows, _SOLE_ENTRY + AHEAD), cells(rows, _SOLE_ENTRY + BEHIND)
    directions = 2 if _pin(graph, pinned) else 1
    if directions == 1 and _has_spare_paths(graph, scratch):
        for node in range(graph.nodes):
            vital_ahead[node], vital_behind[node] = 0, 0
            sole_ahead[node], sole_behind[node] = _NONE, _NONE
        return
    in_order = graph.acyclic and directions == 1
    if in_order:
        _number_in_order(graph, scratch)
    reached = (graph.nodes, 0) if in_order else reach_both_ways(graph, scratch)
    for node in range(graph.nodes):
        hidden = node >= graph.first_hidden
        vital_behind[node] = kept = hidden & (pinned[node] != 0) & is_live(scratch, node)
        vital_ahead[node] = kept | ((node >= graph.inputs) & (not hidden))
        sole_ahead[node], sole_behind[node] = _NONE, _NONE
    for direction in range(directions):
        _find_dominators(graph, direction, reached[direction], in_order, scratch)
        _find_vital(graph, direction, reached[direction], scratch)


@inline
def _has_spare_paths(graph: Adjacency, scratch: Scratch) -> bool:
    """Whether walking back from each output finds two ways to the inputs that share no node.

    Then nothing is vital. A well-connected graph shows that in a few steps, with no search.
    """
    first, walked = cells(scratch.first, BEHIND), cells(scratch.per_node, _SEEN)
    for node in range(graph.nodes):
        first[node], walked[node] = graph.edges, _NONE
    for edge in range(graph.edges - 1, -1, -1):
        first[graph.target[edge]] = edge
    for output in range(graph.inputs, graph.first_hidden):
        walked[output], onward = output, first[output]
        for _ in range(2):
            node, edge = output, onward
            while node >= graph.inputs:
                if edge == graph.edges or graph.target[edge] != node:
                    return False
                source, edge = int(graph.source[edge]), edge + 1
                if graph.enabled[edge - 1] and (source < graph.inputs or walked[source] != output):
                    onward = edge if node == output else onward
                    node, edge, walked[source] = source, first[source], output
    return True


@inline
def _pin(graph: Adjacency, pinned: Cells) -> Any:
    """Mark the nodes whose loss would change a frozen gene. Returns whether there are any."""
    found = np.uint8(0)
    for node in range(graph.nodes):
        pinned[node] = graph.node_frozen[node]
        found = np.uint8(found | graph.node_frozen[node])
    for edge in range(graph.edges):
        found = np.uint8(found | graph.frozen[edge])
    for edge in range(graph.edges if found else 0):
        if graph.frozen[edge] and (graph.enabled[edge] or not graph.fixed_slots):
            pinned[graph.source[edge]], pinned[graph.target[edge]] = 1, 1
    return found != 0


@inline
def _number_in_order(graph: Adjacency, scratch: Scratch) -> None:
    """Number all the nodes so that every edge leads to a higher number."""
    order_backwards(graph, scratch)
    backwards, count = cells(scratch.queue, BEHIND), graph.inputs
    queue, number = cells(scratch.queue, AHEAD), cells(scratch.number, AHEAD)
    for place in range(graph.nodes):
        queue[count] = node = backwards[graph.nodes - 1 - place]
        number[node] = count = count + (node >= graph.inputs)
    for node in range(graph.inputs):
        queue[node], number[node] = node, node + 1


@helper
def _find_dominators(
    graph: Adjacency, direction: int, reached: int, in_order: bool, scratch: Scratch
) -> None:
    """Each reached node's nearest dominator, by search number; 0 stands for all the roots.

    This is Cooper, Harvey and Kennedy's iteration. With the nodes `in_order`, one pass settles it.
    A node that the roots do not reach keeps _NONE.
    """
    first, entries = links(scratch, 1 - direction)
    queue, number = cells(scratch.queue, direction), cells(scratch.number, direction)
    dominator, seen = cells(scratch.per_node, _DOMINATOR), cells(scratch.per_node, _SEEN)
    start, stop = roots(graph, direction)
    for place in range(reached + 1):
        dominator[place], seen[place] = (0 if place <= stop - start else _NONE), 0
    visit, changed = np.int32(0), True
    while changed:
        changed = False
        for place in range(stop - start + 1, reached + 1):
            if dominator[place] == 0:
                continue
            node, common, visit = queue[place - 1], _NONE, np.int32(visit + 1)
            link, end = first[node], first[node + 1]
            while link < end and common != 0:
                other, link = number[entries[link]], link + 1
                if other == 0 or dominator[other] == _NONE:
                    continue
                common = other if common == _NONE else common
                # A node seen on this visit lies under `common`, so no chain is climbed twice.
                while other != common and seen[other] != visit:
                    if other > common:
                        seen[other], other = visit, dominator[other]
                    else:
                        common = dominator[common]
            changed |= common != dominator[place] and not in_order
            dominator[place] = common


@helper
def _find_vital(graph: Adjacency, direction: int, reached: int, scratch: Scratch) -> None:
    """Pass the vital mark up to dominators, and note each vital node's only way in, if so."""
    first, entries = links(scratch, 1 - direction)
    queue, number = cells(scratch.queue, direction), cells(scratch.number, direction)
    dominator = cells(scratch.per_node, _DOMINATOR)
    vital = cells(scratch.per_node, _VITAL + direction)
    for place in range(reached, 0, -1):
        node = queue[place - 1]
        if (vital[node] == 0) | (dominator[place] <= 0):
            continue
        above, ways_in = queue[dominator[place] - 1], 0
        vital[above] = 1
        for link in range(first[node], first[node + 1]):
            other = number[entries[link]]
            if other != 0 and dominator[other] != _NONE:
                while other > place and not graph.acyclic:
                    other = dominator[other]
                ways_in += other != place  # A way back from below is no way in.
        if ways_in == 1:
            cells(scratch.per_node, _SOLE_ENTRY + direction)[node] = above
