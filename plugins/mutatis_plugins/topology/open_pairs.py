"""The pairs of nodes that an edge could join, counted as bits and never listed.

Targets are taken 64 at a time, so memory grows with the nodes and not with their square.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint32, uint64

from mutatis import Population
from mutatis.extension import Candidates
from mutatis.kernels import Array, count_bits, inline, kernel
from mutatis.kernels.rows import read_only
from mutatis_plugins.topology.graphs import (
    Graph,
    Graphs,
    Scratch,
    first_edge_from,
    for_each_graph,
    graph_at,
)
from mutatis_plugins.topology.search import (
    WORD,
    ancestors,
    bit,
    is_spare,
    mark_ends,
    order_backwards,
)


class Sizes(NamedTuple):
    """Each node's size. Along an edge, neither side may grow, or shrink by `reach` or more."""

    height: Array
    width: Array
    reach: int


NO_SIZES = Sizes(read_only(np.empty(0, np.int32)), read_only(np.empty(0, np.int32)), 0)


class _Tally(NamedTuple):
    """What counting leaves for selecting, by row of the node table."""

    per_block: Array  # At a genome's first rows: its pairs in each block of targets.
    words: Array  # Shape (blocks, nodes): the first blocks' words; later ones are worked out again.


def open_pairs(population: Population, genomes: Array, sizes: Sizes) -> Candidates:
    """The pairs with no enabled edge where one would be legal. A move is (source, target) rows."""
    nodes = population.tables["nodes"]
    blocks = -(-nodes.largest // WORD)
    kept = min(blocks, 1 + len(population.tables["edges"]) // max(len(nodes), 1))
    tally = _Tally(np.empty(len(nodes), np.int64), np.empty((kept, len(nodes)), uint64))
    counts = np.empty(len(genomes), np.int64)
    for_each_graph(_count_pairs, population, genomes, 7 + blocks, sizes, tally, counts)

    def select(places: Array, ranks: Array) -> Array:
        pairs, passes = np.empty((len(places), 2), np.int32), 0.2 if kept == blocks else 6
        for_each_graph(
            _select_pairs, population, genomes[places], passes, sizes, tally, ranks, pairs
        )
        return pairs

    return Candidates(counts, select)


@kernel
def _count_pairs(
    graphs: Graphs,
    genomes: Array,
    sizes: Sizes,
    tally: _Tally,
    counts: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        _prepare(graphs, graph, scratch)
        counts[i] = 0
        for block in range((graph.nodes + WORD - 1) // WORD):
            words, count = _words(graph, tally, block, scratch)[0], 0
            _open_targets(graphs, graph, sizes, block * WORD, words, scratch)
            for source in range(graph.nodes):
                count += count_bits(words[source])
            tally.per_block[graph.node_start + block] = count
            counts[i] += count


@kernel
def _select_pairs(
    graphs: Graphs,
    genomes: Array,
    sizes: Sizes,
    tally: _Tally,
    ranks: Array,
    pairs: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    in_scratch = (-1, -1)
    for i in range(start, stop):
        graph, rank, block = graph_at(graphs, genomes[i]), ranks[i], 0
        while rank >= tally.per_block[graph.node_start + block]:
            rank, block = rank - tally.per_block[graph.node_start + block], block + 1
        words, kept = _words(graph, tally, block, scratch)
        if not kept and in_scratch != (genomes[i], block):
            in_scratch = (genomes[i], block)
            _prepare(graphs, graph, scratch)
            _open_targets(graphs, graph, sizes, block * WORD, words, scratch)
        source = 0
        while rank >= count_bits(words[source]):
            rank, source = rank - count_bits(words[source]), source + 1
        word = words[source]
        for _ in range(rank):
            word &= word - uint64(1)
        pairs[i, 0], pairs[i, 1] = source, block * WORD + count_bits(~word & (word - uint64(1)))


@inline
def _words(graph: Graph, tally: _Tally, block: Any, scratch: Scratch) -> tuple[Array, bool]:
    """Where a block's words go, and whether they are kept there."""
    if block < len(tally.words):
        return tally.words[block][graph.node_start :], True
    return scratch.words, False


@inline
def _prepare(graphs: Graphs, graph: Graph, scratch: Scratch) -> None:
    if graphs.fixed_slots:
        mark_ends(graph, scratch)
    elif graph.acyclic:
        order_backwards(graph, scratch)


@kernel
def _open_targets(
    graphs: Graphs, graph: Graph, sizes: Sizes, base: int, words: Array, scratch: Scratch
) -> None:
    """Set `words[source]` to the targets, of the 64 from `base`, that the source could join."""
    frozen = graphs.frozen[graph.edge_start :]
    start = first_edge_from(graph, 0, base) if base else 0
    stop = (
        first_edge_from(graph, 0, base + WORD) if base + WORD < graph.nodes else len(graph.source)
    )
    if graphs.fixed_slots:
        words[: graph.nodes] = 0
        for edge in range(start, stop):
            source, target = graph.source[edge], graph.target[edge]
            spare = is_spare(graph, scratch, source) | is_spare(graph, scratch, target)
            if not (graph.enabled[edge] | frozen[edge] | spare):
                words[source] |= bit(target, base)
        return

    if graph.acyclic:
        ancestors(graph, base, words, scratch)
    else:
        for node in range(graph.nodes):
            words[node] = uint64(0) if graphs.self_loops else bit(node, base)
    for edge in range(start, stop):
        row = uint32(edge)
        taken = uint64(graph.enabled[row] | frozen[row])
        words[graph.source[row]] |= taken << uint64(graph.target[row] - base)
    targets = uint64(0)
    for node in range(max(base, graph.inputs), min(base + WORD, graph.nodes)):
        targets |= bit(node, base)
    for node in range(graph.nodes):
        words[node] = targets & ~words[node]
    if graph.acyclic:
        words[graph.inputs : graph.first_hidden] = 0
    if len(sizes.height):
        for source in range(graph.nodes):
            for target in range(base, min(base + WORD, graph.nodes)):
                if not sizes_fit(sizes, graph.node_start + source, graph.node_start + target):
                    words[source] &= ~bit(target, base)


@inline
def sizes_fit(sizes: Sizes, source: Any, target: Any) -> Any:
    """Whether the size rule allows an edge between these rows of the node table."""
    down = sizes.height[source] - sizes.height[target]
    across = sizes.width[source] - sizes.width[target]
    return (min(down, across) >= 0) & (max(down, across) < sizes.reach)
