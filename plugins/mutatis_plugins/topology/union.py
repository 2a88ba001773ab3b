"""Which of a mate's edges and nodes a genome can take on."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint32

from mutatis import Population
from mutatis.genome.matching import ABSENT, UNLIKE
from mutatis.kernels import Array, inline, kernel, spread
from mutatis.kernels.rows import read_only
from mutatis_plugins.topology.graphs import (
    Graph,
    Graphs,
    Scratch,
    graph_at,
    graphs_of,
    scratch_for,
)
from mutatis_plugins.topology.search import (
    WORD,
    ancestors,
    bit,
    is_live,
    is_spare,
    mark_ends,
    order_backwards,
    reach_both_ways,
)

# What becomes of a row of the mate.
SHARED, TAKEN, SKIPPED, SWEPT = range(4)
# What a node of the union is.
_OWN, _OFFERED, _ADOPTED, _BARRED = range(4)


class Union(NamedTuple):
    """By row of the mate's tables: its fate, and its row in the genome (new nodes count on)."""

    node_fate: Array
    edge_fate: Array
    node_row: Array
    edge_row: Array


class _Merged(NamedTuple):
    """One thread's space for the union of two genomes. `sealed` views its edges as read-only."""

    source: Array
    target: Array
    enabled: Array
    sealed: tuple[Array, Array, Array]
    extras: Array  # Per edge on offer: its row here, and in the mate.
    places: Array  # Each node's place in the union: the genome's nodes, then the mate's.
    state: Array
    scratch: Scratch


def unite(
    population: Population, mates: Population, genomes: Array, node_match: Array, room: Array
) -> Union:
    """Decide the mates' rows. `room` is (edges, nodes) for each genome."""
    nodes, edges = (len(mates.tables[name]) for name in ("nodes", "edges"))
    fates = np.zeros(nodes, np.uint8), np.zeros(edges, np.uint8)
    union = Union(*fates, np.empty(nodes, np.int32), np.empty(edges, np.int32))
    most_nodes, most_edges = (
        population.tables[n].largest + mates.tables[n].largest for n in ("nodes", "edges")
    )

    def merged() -> _Merged:
        columns = (
            np.empty(most_edges, uint32),
            np.empty(most_edges, uint32),
            np.empty(most_edges, np.uint8),
        )
        source, target, enabled = (read_only(column[:]) for column in columns)
        lists = (
            np.empty((2, most_edges), np.int64),
            np.empty(most_nodes, uint32),
            np.empty(most_nodes, np.uint8),
        )
        return _Merged(
            *columns, (source, target, enabled), *lists, scratch_for(most_nodes, most_edges)
        )

    ids = population.tables["nodes"]["id"], mates.tables["nodes"]["id"]
    arguments = graphs_of(population), graphs_of(mates), ids, node_match, genomes, room, union
    spread(_unite, len(genomes), 15 * edges * len(genomes) / len(mates), *arguments, scratch=merged)
    return union


@kernel
def _unite(
    graphs: Graphs,
    mates: Graphs,
    ids: tuple[Array, Array],
    node_match: Array,
    genomes: Array,
    room: Array,
    union: Union,
    merged: _Merged,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        ours, theirs = graph_at(graphs, genomes[i]), graph_at(mates, genomes[i])
        nodes = _merge_nodes(graphs, ours, theirs, ids, node_match, union, merged)
        edges, extras = _merge_edges(graphs, ours, theirs, union, merged)
        if extras:
            sealed = merged.sealed
            both = Graph(sealed[0][:edges], sealed[1][:edges], sealed[2][:edges], nodes, *ours[4:])
            _admit(
                both, extras, room[0, i], room[1, i], union.edge_fate[theirs.edge_start :], merged
            )
            _sweep(graphs, both, ours, theirs, extras, union, merged)


@kernel
def _merge_nodes(
    graphs: Graphs,
    ours: Graph,
    theirs: Graph,
    ids: Any,
    match: Array,
    union: Union,
    merged: _Merged,
) -> int:
    own_ids, other_ids = ids[0][ours.node_start :], ids[1][theirs.node_start :]
    if graphs.fixed_slots:
        mark_ends(ours, merged.scratch)
    one, other, count = 0, 0, 0
    while one < ours.nodes or other < theirs.nodes:
        is_ours = other == theirs.nodes or (one < ours.nodes and own_ids[one] <= other_ids[other])
        is_theirs = one == ours.nodes or (other < theirs.nodes and other_ids[other] <= own_ids[one])
        state = _OWN if is_ours else _OFFERED
        if is_ours:
            merged.places[one] = count
            if graphs.fixed_slots and is_spare(ours, merged.scratch, one):
                state = _BARRED if graphs.node_frozen[ours.node_start + one] else _OFFERED
            state = _BARRED if match[ours.node_start + one] == UNLIKE else state
        if is_theirs:
            merged.places[ours.nodes + other] = count
            union.node_row[theirs.node_start + other] = one if is_ours else ABSENT
        merged.state[count] = state
        one, other, count = one + is_ours, other + is_theirs, count + 1
    return count


@inline
def _key(graph: Graph, places: Array, edge: Any) -> Any:
    if edge == len(graph.source):
        return 1 << 62
    return np.int64(places[graph.target[uint32(edge)]]) << 32 | places[graph.source[uint32(edge)]]


@kernel
def _merge_edges(
    graphs: Graphs, ours: Graph, theirs: Graph, union: Union, merged: _Merged
) -> tuple[int, int]:
    """Lay out the edges of both, with all that the mate offers enabled for now."""
    one, other, count, extras = 0, 0, 0, 0
    while one < len(ours.source) or other < len(theirs.source):
        own_key, other_key = (
            _key(ours, merged.places, one),
            _key(theirs, merged.places[ours.nodes :], other),
        )
        key, is_ours, is_theirs = (
            min(own_key, other_key),
            own_key <= other_key,
            other_key <= own_key,
        )
        source, target = key & 0xFFFFFFFF, key >> 32
        enabled = is_ours and ours.enabled[uint32(one)] != 0
        if is_theirs and not enabled and theirs.enabled[other]:
            union.edge_row[theirs.edge_start + other] = one if is_ours else ABSENT
            union.edge_fate[theirs.edge_start + other] = SKIPPED
            barred = merged.state[source] == _BARRED or merged.state[target] == _BARRED
            if not (barred or (is_ours and graphs.frozen[ours.edge_start + one])):
                merged.extras[0, extras], merged.extras[1, extras] = count, other
                enabled, extras = True, extras + 1
        row = uint32(count)
        merged.source[row], merged.target[row], merged.enabled[row] = source, target, enabled
        one, other, count = one + is_ours, other + is_theirs, count + 1
    return count, extras


@kernel
def _admit(
    both: Graph, extras: int, edge_room: int, node_room: int, fate: Array, merged: _Merged
) -> None:
    """Take the edges on offer in order of target and source id, if each fits with those before."""
    scratch, state, words = merged.scratch, merged.state, merged.scratch.words
    # Close relatives can mostly be joined whole, which one ordering shows.
    tangled = both.acyclic and order_backwards(both, scratch) < both.nodes
    for extra in range(extras):
        merged.enabled[merged.extras[0, extra]] = 0
    base: Any
    last_target: Any
    base, last_target, gained = -WORD, 0, np.uint64(0)
    for extra in range(extras):
        edge = merged.extras[0, extra]
        source, target = both.source[edge], both.target[edge]
        if tangled and target >= base + WORD:
            base, gained = np.int64(target), np.uint64(0)
            order_backwards(both, scratch)
            ancestors(both, base, words, scratch)
        elif gained and target != last_target:
            # What now reaches the last target reaches all that it does.
            shift = np.uint64(last_target - base)
            for node in range(both.nodes):
                words[node] |= gained * ((words[node] >> shift) & np.uint64(1))
            gained = np.uint64(0)
        new_nodes = (state[source] == _OFFERED) + (state[target] == _OFFERED and source != target)
        if (
            edge_room < 1
            or node_room < new_nodes
            or (tangled and words[source] & bit(target, base))
        ):
            continue
        merged.enabled[edge], fate[merged.extras[1, extra]] = 1, TAKEN
        edge_room, node_room = edge_room - 1, node_room - new_nodes
        if tangled:
            last_target, gained = np.int64(target), gained | (words[source] & ~words[target])
        for node in (source, target):
            state[node] = _ADOPTED if state[node] == _OFFERED else state[node]


@kernel
def _sweep(
    graphs: Graphs,
    both: Graph,
    ours: Graph,
    theirs: Graph,
    extras: int,
    union: Union,
    merged: _Merged,
) -> None:
    """Leave out the adopted nodes that are not live, with their edges, and number the rest."""
    all_live = mark_ends(both, merged.scratch)
    if not all_live:
        reach_both_ways(both, merged.scratch)
    row = ours.nodes
    for node in range(theirs.nodes):
        place, own = merged.places[ours.nodes + node], theirs.node_start + node
        if merged.state[place] != _ADOPTED:
            continue
        if not (all_live or is_live(merged.scratch, place)):
            union.node_fate[own], merged.state[place] = SWEPT, _BARRED
            continue
        union.node_fate[own] = TAKEN
        if not graphs.fixed_slots:
            union.node_row[own], row = row, row + 1
    for extra in range(extras):
        edge, own = merged.extras[0, extra], theirs.edge_start + merged.extras[1, extra]
        if both.enabled[edge] and _BARRED in (
            merged.state[both.source[edge]],
            merged.state[both.target[edge]],
        ):
            union.edge_fate[own] = SWEPT
