"""Which of a mate's edges and nodes a genome can take on."""

from typing import Any, NamedTuple

import numpy as np

from mutatis import Population
from mutatis.extension import ABSENT, UNLIKE
from mutatis.kernels import Array, Cells, cells, inline, kernel, spread
from mutatis_plugins.topology.graphs import (
    Adjacency,
    Graphs,
    Scratch,
    graph_at,
    graphs_of,
    scratch_for,
)
from mutatis_plugins.topology.search import (
    SPAN,
    WORD,
    ancestors,
    bit,
    close_in_a_word,
    find_live,
    has_cycle,
    is_live,
    is_spare,
    mark_ends,
    order_backwards,
    trace_ancestry,
)

# What becomes of a row of the mate.
SHARED, ADDED, REVIVED, SKIPPED, SWEPT = range(5)
# What a node of the union is.
_OWN, _OFFERED, _ADOPTED, _BARRED = range(4)


class Union(NamedTuple):
    """By row of the mate's tables: its fate, and its row in the genome (new nodes count on)."""

    node_fate: Array
    edge_fate: Array
    node_row: Array
    edge_row: Array


class _Merged(NamedTuple):
    """One thread's space for the union of two genomes."""

    ends: Array  # Sources and targets.
    enabled: Array
    extras: Array  # Per edge on offer: its row here, and in the mate.
    places: Array  # Each node's place in the union: the genome's nodes, then the mate's.
    state: Array


def unite(
    population: Population, mates: Population, genomes: Array, node_match: Array, room: Array
) -> Union:
    """Decide the mates' rows. `room` is (edges, nodes) for each genome."""
    nodes, edges = len(mates.tables["nodes"]), len(mates.tables["edges"])
    fates = np.zeros(nodes, np.uint8), np.zeros(edges, np.uint8)
    union = Union(*fates, np.empty(nodes, np.int32), np.empty(edges, np.int32))
    most_nodes = population.tables["nodes"].largest + mates.tables["nodes"].largest
    most_edges = population.tables["edges"].largest + mates.tables["edges"].largest

    def space() -> tuple[_Merged, Scratch]:
        ends = np.empty((2, most_edges), np.int32)
        extras = np.empty((2, mates.tables["edges"].largest), np.int32)
        places, state = np.empty((2, most_nodes), np.int32)
        merged = _Merged(ends, np.empty(most_edges, bool), extras, places, state)
        return merged, scratch_for(most_nodes, most_edges)

    ids = population.tables["nodes"]["id"], mates.tables["nodes"]["id"]
    arguments = graphs_of(population), graphs_of(mates), ids, node_match, genomes, room, union
    spread(_unite, len(genomes), 30 * edges * len(genomes) / len(mates), *arguments, scratch=space)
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
    space: tuple[_Merged, Scratch],
    start: int,
    stop: int,
) -> None:
    merged, scratch = space
    for i in range(start, stop):
        ours, theirs = graph_at(graphs, genomes[i]), graph_at(mates, genomes[i])
        if ours.fixed_slots:
            mark_ends(ours, scratch)
        nodes = _merge_nodes(ours, theirs, ids, node_match, union, merged, scratch)
        edges, extras = _merge_edges(ours, theirs, union, merged)
        if extras:
            sources, targets = cells(merged.ends, 0), cells(merged.ends, 1)
            both = Adjacency(sources, targets, cells(merged.enabled, 0), edges, nodes, *ours[5:])
            _admit(both, extras, room[0, i], room[1, i], merged, scratch)
            _sweep(both, ours, theirs, extras, union, merged, scratch)


@inline
def _merge_nodes(
    ours: Adjacency,
    theirs: Adjacency,
    ids: Any,
    match: Array,
    union: Union,
    merged: _Merged,
    scratch: Scratch,
) -> int:
    own_ids, other_ids = cells(ids[0], ours.node_start), cells(ids[1], theirs.node_start)
    places, states = cells(merged.places, 0), cells(merged.state, 0)
    one, other, count = 0, 0, 0
    while one < ours.nodes or other < theirs.nodes:
        is_ours = other == theirs.nodes or (one < ours.nodes and own_ids[one] <= other_ids[other])
        is_theirs = one == ours.nodes or (other < theirs.nodes and other_ids[other] <= own_ids[one])
        state = _OWN if is_ours else _OFFERED
        if is_ours:
            places[one] = count
            if ours.fixed_slots and is_spare(ours, scratch, one):
                state = _BARRED if ours.node_frozen[one] else _OFFERED
            state = _BARRED if cells(match, ours.node_start)[one] == UNLIKE else state
        if is_theirs:
            places[ours.nodes + other] = count
            cells(union.node_row, theirs.node_start)[other] = one if is_ours else ABSENT
        states[count] = state
        one, other, count = one + is_ours, other + is_theirs, count + 1
    return count


@inline
def _key(graph: Adjacency, places: Cells, edge: Any) -> Any:
    if edge == graph.edges:
        return 1 << 62
    return places[graph.target[edge]] << 32 | places[graph.source[edge]]


@inline
def _merge_edges(
    ours: Adjacency, theirs: Adjacency, union: Union, merged: _Merged
) -> tuple[int, int]:
    """Lay out the edges of both, with all that the mate offers enabled for now."""
    sources, targets = cells(merged.ends, 0), cells(merged.ends, 1)
    own_places, other_places = cells(merged.places, 0), cells(merged.places, ours.nodes)
    rows, fates = (
        cells(union.edge_row, theirs.edge_start),
        cells(union.edge_fate, theirs.edge_start),
    )
    states = cells(merged.state, 0)
    one, other, count, extras = 0, 0, 0, 0
    while one < ours.edges or other < theirs.edges:
        own_key, other_key = _key(ours, own_places, one), _key(theirs, other_places, other)
        is_ours, is_theirs = own_key <= other_key, other_key <= own_key
        key = own_key if is_ours else other_key
        sources[count], targets[count] = source, target = key & 0xFFFFFFFF, key >> 32
        enabled = is_ours and ours.enabled[one] != 0
        if is_theirs and not enabled and theirs.enabled[other]:
            rows[other], fates[other] = (one if is_ours else ABSENT), SKIPPED
            barred = states[source] == _BARRED or states[target] == _BARRED
            if not (barred or (is_ours and ours.frozen[one])):
                cells(merged.extras, 0)[extras], cells(merged.extras, 1)[extras] = count, other
                enabled, extras = True, extras + 1
        cells(merged.enabled, 0)[count] = enabled
        one, other, count = one + is_ours, other + is_theirs, count + 1
    return count, extras


@inline
def _admit(
    both: Adjacency, extras: int, edge_room: int, node_room: int, merged: _Merged, scratch: Scratch
) -> None:
    """Enable the edges on offer, by target and source id, if each fits with those before."""
    offers, state = cells(merged.extras, 0), cells(merged.state, 0)
    # Close relatives can mostly be joined whole, which one check shows.
    tangled = both.acyclic and has_cycle(both, scratch)
    for extra in range(extras):
        both.enabled[offers[extra]] = 0
    base, last_target, words = -SPAN, 0, 0
    for extra in range(extras):
        source, target = both.source[offers[extra]], both.target[offers[extra]]
        if tangled and target >= base + SPAN:
            base, words = target, _trace(both, target, scratch)
        elif tangled and target != last_target:
            _pass_on(both, last_target - base, words, scratch)
        word, last_target = (target - base) // WORD, target
        own_bit = bit(target, base + word * WORD)
        closes_cycle = tangled and cells(scratch.words, word)[source] & own_bit != 0
        new_nodes = (state[source] == _OFFERED) + (state[target] == _OFFERED and source != target)
        if edge_room < 1 or node_room < new_nodes or closes_cycle:
            continue
        both.enabled[offers[extra]] = 1
        edge_room, node_room = edge_room - 1, node_room - new_nodes
        for later in range(word, words):
            own = cells(scratch.words, later)
            own[both.nodes] |= own[source] & ~own[target]
        for node in (source, target):
            state[node] = _ADOPTED if state[node] == _OFFERED else state[node]


@inline
def _trace(both: Adjacency, base: Any, scratch: Scratch) -> Any:
    """Fill `scratch.words` with the ancestors from `base` on. Returns how many rows that takes.

    After each row's nodes stand the ancestors that the current target has gained.
    """
    if close_in_a_word(both, scratch):
        own, above = cells(scratch.words, 0), cells(scratch.ancestry, 0)
        for node in range(both.nodes):
            own[node] = above[node] >> np.uint64(base) | bit(node, base)
        own[both.nodes] = 0
        return 1
    order_backwards(both, scratch)
    trace_ancestry(both, base, scratch)
    words = (SPAN if both.nodes - base > SPAN else both.nodes - base + WORD - 1) // WORD
    for word in range(words):
        ancestors(both, word, cells(scratch.words, word), scratch)
        cells(scratch.words, word)[both.nodes] = 0
    return words


@inline
def _pass_on(both: Adjacency, place: Any, words: Any, scratch: Scratch) -> None:
    """What now reaches the target at this place of the span reaches all that the target does."""
    own, shift = cells(scratch.words, place // WORD), np.uint64(place % WORD)
    _gain(own, own, shift, both.nodes)
    for word in range(place // WORD + 1, words):
        _gain(cells(scratch.words, word), own, shift, both.nodes)


@inline
def _gain(words: Cells, reached: Cells, shift: Any, nodes: Any) -> None:
    gained, words[nodes] = words[nodes], 0
    for node in range(nodes if gained else 0):
        words[node] |= gained if (reached[node] >> shift) & np.uint64(1) else np.uint64(0)


@inline
def _sweep(
    both: Adjacency,
    ours: Adjacency,
    theirs: Adjacency,
    extras: int,
    union: Union,
    merged: _Merged,
    scratch: Scratch,
) -> None:
    """Leave out the adopted nodes that are not live, with their edges. Set the others' fates."""
    all_live = mark_ends(both, scratch)
    if not all_live:
        find_live(both, scratch)
    places, state, row = cells(merged.places, ours.nodes), cells(merged.state, 0), ours.nodes
    rows, fates = (
        cells(union.node_row, theirs.node_start),
        cells(union.node_fate, theirs.node_start),
    )
    for node in range(theirs.nodes):
        if state[places[node]] != _ADOPTED:
            continue
        if not (all_live or is_live(scratch, places[node])):
            fates[node], state[places[node]] = SWEPT, _BARRED
        elif both.fixed_slots:
            fates[node] = REVIVED
        else:
            fates[node], rows[node], row = ADDED, row, row + 1
    rows, fates = (
        cells(union.edge_row, theirs.edge_start),
        cells(union.edge_fate, theirs.edge_start),
    )
    for extra in range(extras):
        edge, own = cells(merged.extras, 0)[extra], cells(merged.extras, 1)[extra]
        if both.enabled[edge]:
            swept = state[both.source[edge]] == _BARRED or state[both.target[edge]] == _BARRED
            fates[own] = SWEPT if swept else ADDED if rows[own] == ABSENT else REVIVED
