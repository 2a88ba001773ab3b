"""The nodes that edges could go round: each predecessor joined straight to each successor."""

from typing import Any

import numpy as np

from mutatis.kernels import Cells, Workspace, cells, cells_of, inline, read
from mutatis_plugins.activations.codes import SUM
from mutatis_plugins.topology.graphs import AHEAD, BEHIND, Adjacency, Scratch, edge_row
from mutatis_plugins.topology.search import is_live, is_spare, links, mark_ends, reach_both_ways
from mutatis_plugins.topology.wiring import NO_CAP, Maps, Wiring, edge_room, sizes_fit

_ILLEGAL = 1 << 62


@inline
def mark_dissolvable(
    genome: Workspace, wiring: Wiring, graph: Adjacency, own: Cells, scratch: Scratch
) -> None:
    """Mark the live hidden nodes whose bypass is legal."""
    aggregation, room = cells_of(genome, wiring.aggregation, np.uint8), edge_room(graph, wiring)
    searched = not mark_ends(graph, scratch)
    if searched:
        reach_both_ways(graph, scratch)
    for node in range(graph.nodes):
        plain = (aggregation[node] == SUM) & (graph.node_frozen[node] == 0)
        live = is_live(scratch, node) if searched else not is_spare(graph, scratch, node)
        own[node] = (node >= graph.first_hidden) & plain & live

    # Most graphs allow every pair, and are spared the look at each.
    restricted = graph.fixed_slots or wiring.maps.reach > 0
    for edge in range(graph.edges):
        source, target = graph.source[edge], graph.target[edge]
        if graph.frozen[edge]:
            restricted = True
            if graph.enabled[edge] or not graph.fixed_slots:
                own[source], own[target] = False, False
        # Only a sum can take one term as several, and the bias has to go somewhere.
        if aggregation[target] != SUM or (
            graph.node_frozen[target] and read(genome, wiring.bias, source) != 0
        ):
            own[source] &= not graph.enabled[edge]
    if not (graph.acyclic or graph.self_loops):
        _bar_short_cycles(graph, own, scratch)
    if not restricted and room == NO_CAP:
        return
    if not searched:
        reach_both_ways(graph, scratch)
    before, after = cells(scratch.first, BEHIND), cells(scratch.first, AHEAD)
    for node in range(graph.first_hidden, graph.nodes):
        pairs = (before[node + 1] - before[node]) * (after[node + 1] - after[node])
        if own[node] and (restricted or pairs > room):
            own[node] = _growth(genome, wiring.maps, graph, node, scratch) <= room


@inline
def _bar_short_cycles(graph: Adjacency, marks: Cells, scratch: Scratch) -> None:
    """Clear the marks of nodes that feed a predecessor: the bypass would be a self-loop."""
    (first, sources), (onward, targets) = links(scratch, BEHIND), links(scratch, AHEAD)
    feeds = cells(scratch.per_node, 0)
    for node in range(graph.nodes):
        feeds[node] = -1
    for node in range(graph.nodes):
        for link in range(first[node], first[node + 1]):
            feeds[sources[link]] = node
        for link in range(onward[node], onward[node + 1]):
            marks[node] &= feeds[targets[link]] != node


@inline
def _growth(genome: Workspace, maps: Maps, graph: Adjacency, node: Any, scratch: Scratch) -> Any:
    """How many more enabled edges the bypass leaves, or _ILLEGAL."""
    (first, sources), (onward, targets) = links(scratch, BEHIND), links(scratch, AHEAD)
    before, after = cells(first, node), cells(onward, node)
    growth = before[0] - before[1] + after[0] - after[1]
    for inward in range(before[0], before[1]):
        source = sources[inward]
        growth += source == node  # A self-loop is on both lists.
        for outward in range(after[0], after[1]):
            target = targets[outward]
            if source == node or target == node:
                continue
            row = edge_row(graph, source, target)
            if row >= 0 and graph.frozen[row]:
                return _ILLEGAL
            if row < 0 and graph.fixed_slots:
                return _ILLEGAL
            if maps.reach and not sizes_fit(genome, maps, source, target):
                return _ILLEGAL
            growth += row < 0 or not graph.enabled[row]
    return growth
