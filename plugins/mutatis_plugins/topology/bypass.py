"""The nodes that edges could go round: each predecessor joined straight to each successor."""

from typing import Any, NamedTuple

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, Cells, cells, inline, kernel
from mutatis_plugins.functions import SUM
from mutatis_plugins.topology.graphs import (
    AHEAD,
    BEHIND,
    Adjacency,
    Graphs,
    Scratch,
    edge_row,
    first_edge_from,
    for_each_graph,
    graph_at,
    graphs_of,
)
from mutatis_plugins.topology.open_pairs import Sizes, sizes_fit
from mutatis_plugins.topology.search import is_live, is_spare, links, mark_ends, reach_both_ways

_ILLEGAL = 1 << 62


class _Terms(NamedTuple):
    bias: Array
    aggregation: Array
    sizes: Sizes
    room: Array  # For more enabled edges, per genome asked; empty if there is no cap.


def dissolvable(population: Population, genomes: Array, sizes: Sizes, room: Array | None) -> Array:
    """Mark the live hidden nodes of these genomes whose bypass is legal."""
    nodes = population.tables["nodes"]
    terms = _Terms(
        nodes["bias"], nodes["aggregation"], sizes, np.empty(0, np.int64) if room is None else room
    )
    marks = np.empty(len(nodes), bool)
    for_each_graph(_mark_dissolvable, population, genomes, 5, terms, marks)
    return marks


@kernel
def _mark_dissolvable(
    graphs: Graphs,
    genomes: Array,
    terms: _Terms,
    marks: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        own, bias = cells(marks, graph.node_start), cells(terms.bias, graph.node_start)
        aggregation = cells(terms.aggregation, graph.node_start)
        searched = not mark_ends(graph, scratch)
        if searched:
            reach_both_ways(graph, scratch)
        for node in range(graph.nodes):
            plain = (aggregation[node] == SUM) & (graph.node_frozen[node] == 0)
            live = is_live(scratch, node) if searched else not is_spare(graph, scratch, node)
            own[node] = (node >= graph.first_hidden) & plain & live

        # Most graphs allow every pair, and are spared the look at each.
        restricted = graph.fixed_slots or len(terms.sizes.height) > 0
        for edge in range(graph.edges):
            source, target = graph.source[edge], graph.target[edge]
            if graph.frozen[edge]:
                restricted = True
                if graph.enabled[edge] or not graph.fixed_slots:
                    own[source], own[target] = False, False
            # Only a sum can take one term as several, and the bias has to go somewhere.
            if aggregation[target] != SUM or (graph.node_frozen[target] and bias[source] != 0):
                own[source] &= not graph.enabled[edge]
        if not (graph.acyclic or graph.self_loops):
            _bar_short_cycles(graph, own, scratch)
        if not (restricted or len(terms.room)):
            continue
        if not searched:
            reach_both_ways(graph, scratch)
        room = terms.room[i] if len(terms.room) else _ILLEGAL - 1
        before, after = cells(scratch.first, BEHIND), cells(scratch.first, AHEAD)
        for node in range(graph.first_hidden, graph.nodes):
            pairs = (before[node + 1] - before[node]) * (after[node + 1] - after[node])
            if own[node] and (restricted or pairs > room):
                own[node] = _growth(graph, terms.sizes, node, scratch) <= room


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
def _growth(graph: Adjacency, sizes: Sizes, node: Any, scratch: Scratch) -> Any:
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
            if len(sizes.height) and not sizes_fit(
                sizes, graph.node_start + source, graph.node_start + target
            ):
                return _ILLEGAL
            growth += row < 0 or not graph.enabled[row]
    return growth


class Bypass(NamedTuple):
    """What stands in for one node of each genome."""

    places: Array  # Of each new edge's genome, among those given.
    ends: Array  # Shape (2, edges): sources and targets.
    weights: Array
    heirs: Array  # Shape (2, nodes): the genomes and rows of the nodes whose bias changes.
    biases: Array


def bypass(population: Population, genomes: Array, rows: Array) -> Bypass:
    """The edges and biases that do the work of these nodes, if each is an identity."""
    nodes, edges = population.tables["nodes"].columns, population.tables["edges"].columns
    values, sizes = (nodes["bias"], nodes["gain"], edges["weight"]), (0, 0)
    for _ in range(2):  # The first pass has no room, so it only counts.
        joins, heirs = sizes
        made = Bypass(
            np.empty(joins, np.int64),
            np.empty((2, joins), np.int32),
            np.empty(joins),
            np.empty((2, heirs), np.int64),
            np.empty(heirs),
        )
        sizes = _fill_bypass(graphs_of(population), genomes, rows, values, made)
    return made


@kernel
def _fill_bypass(
    graphs: Graphs, genomes: Array, rows: Array, values: tuple[Array, ...], made: Bypass
) -> tuple[int, int]:
    joins, heirs = 0, 0
    for i in range(len(genomes)):
        graph, node = graph_at(graphs, genomes[i]), rows[i]
        bias, gain = cells(values[0], graph.node_start), cells(values[1], graph.node_start)
        weight = cells(values[2], graph.edge_start)
        start, stop = first_edge_from(graph, 0, node), first_edge_from(graph, 0, node + 1)
        for outward in range(graph.edges):
            target = graph.target[outward]
            if graph.source[outward] != node or target == node or not graph.enabled[outward]:
                continue
            onward = np.float64(weight[outward])
            share = gain[target] * onward * bias[node]
            if share != 0 and len(made.biases):
                made.heirs[0, heirs], made.heirs[1, heirs] = genomes[i], target
                made.biases[heirs] = bias[target] + share
            heirs += share != 0
            for inward in range(start, stop):
                source = graph.source[inward]
                if source == node or not graph.enabled[inward]:
                    continue
                if len(made.weights):
                    made.places[joins], made.ends[0, joins], made.ends[1, joins] = i, source, target
                    made.weights[joins] = np.float64(weight[inward]) * gain[node] * onward
                joins += 1
    return joins, heirs
