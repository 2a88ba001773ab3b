"""The pairs of nodes that an edge could join, counted as bits and never listed.

Targets are taken 64 at a time, so memory grows with the nodes and not with their square.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import uint64

from mutatis import Population
from mutatis.extension import Candidates
from mutatis.kernels import Array, Cells, at, cells, count_bits, helper, inline, kernel
from mutatis.kernels.rows import read_only
from mutatis_plugins.topology.graphs import (
    Adjacency,
    Graphs,
    Scratch,
    first_edge_from,
    for_each_graph,
    graph_at,
)
from mutatis_plugins.topology.search import (
    SPAN,
    WORD,
    ancestors,
    bit,
    close_in_a_word,
    is_spare,
    mark_ends,
    order_backwards,
    trace_ancestry,
)


class Sizes(NamedTuple):
    """Each node's size. Along an edge, neither side may grow, or shrink by `reach` or more."""

    height: Array
    width: Array
    reach: int


NO_SIZES = Sizes(read_only(np.empty(0, np.int32)), read_only(np.empty(0, np.int32)), 0)


# What counting leaves for selecting, by row of the node table. At a genome's first rows, its pairs
# in each block of targets; and the words of the first blocks. Later ones are worked out again.
_Tally: TypeAlias = tuple[Array, Array]


def open_pairs(population: Population, genomes: Array, sizes: Sizes) -> Candidates:
    """The pairs with no enabled edge where one would be legal. A move is (source, target) rows."""
    nodes = population.tables["nodes"]
    blocks, rows = -(-nodes.largest // WORD), len(nodes)
    kept = min(blocks, 1 + len(population.tables["edges"]) // (rows or 1))
    tally = np.empty(rows, np.int64), np.empty((kept, rows), uint64)
    counts = np.empty(len(genomes), np.int64)
    for_each_graph(_count_pairs, population, genomes, 7 + blocks / 2, sizes, tally, counts)

    def select(places: Array, ranks: Array) -> Array:
        pairs, passes = np.empty((2, len(places)), np.int32), 0.5 if kept == blocks else 6
        arguments = sizes, tally, ranks, pairs
        for_each_graph(_select_pairs, population, genomes[places], passes, *arguments)
        return pairs.T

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
        graph, total = graph_at(graphs, genomes[i]), 0
        for block in range((graph.nodes + WORD - 1) // WORD):
            words, count = _words(graph, tally, block, scratch), 0
            _open_targets(graph, sizes, block * WORD, (block - 1) * WORD, words, scratch)
            for source in range(graph.nodes):
                count += count_bits(words[source])
            cells(tally[0], graph.node_start)[block], total = count, total + count
        counts[i] = total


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
    last_genome, last_block = -1, -1  # Whose words are in the scratch space.
    for i in range(start, stop):
        genome, rank, block, source = genomes[i], ranks[i], 0, 0
        graph = graph_at(graphs, genome)
        per_block = cells(tally[0], graph.node_start)
        while rank >= per_block[block]:
            rank, block = rank - per_block[block], block + 1
        words = _words(graph, tally, block, scratch)
        if block >= len(tally[1]) and (genome != last_genome or block != last_block):
            last_base = last_block * WORD if genome == last_genome else -1
            _open_targets(graph, sizes, block * WORD, last_base, words, scratch)
            last_genome, last_block = genome, block
        while rank >= count_bits(words[source]):
            rank, source = rank - count_bits(words[source]), source + 1
        word = words[source]
        for _ in range(rank):
            word &= word - uint64(1)
        cells(pairs, 0)[i] = source
        cells(pairs, 1)[i] = block * WORD + count_bits(~word & (word - uint64(1)))


@inline
def _words(graph: Adjacency, tally: _Tally, block: Any, scratch: Scratch) -> Cells:
    if block < len(tally[1]):
        return cells(cells(tally[1], block), graph.node_start)
    return cells(scratch.words, 0)


@helper
def _open_targets(
    graph: Adjacency, sizes: Sizes, base: int, last_base: int, words: Cells, scratch: Scratch
) -> None:
    """Set `words[source]` to the targets, of the 64 from `base`, that the source could join.

    `last_base` is that of the last call, whose work is still in the scratch space; or negative, if
    that was for another graph.
    """
    end = base + WORD if base + WORD < graph.nodes else graph.nodes
    start = first_edge_from(graph, 0, base) if base else 0
    stop = first_edge_from(graph, 0, end) if end < graph.nodes else graph.edges
    if graph.fixed_slots:
        if last_base < 0:
            mark_ends(graph, scratch)
        for node in range(graph.nodes):
            words[node] = 0
        for edge in range(start, stop):
            source, target = graph.source[edge], graph.target[edge]
            spare = is_spare(graph, scratch, source) | is_spare(graph, scratch, target)
            if not (graph.enabled[edge] | graph.frozen[edge] | spare):
                words[source] |= bit(target, base)
        return

    if graph.acyclic and close_in_a_word(graph, scratch):
        for node in range(graph.nodes):
            words[node] = cells(scratch.ancestry, 0)[node] | bit(node, base)
    elif graph.acyclic:
        if last_base < 0:
            order_backwards(graph, scratch)
        if last_base // SPAN != base // SPAN:
            trace_ancestry(graph, base - base % SPAN, scratch)
        ancestors(graph, base % SPAN // WORD, words, scratch)
    else:
        for node in range(graph.nodes):
            words[node] = uint64(0) if graph.self_loops else bit(node, base)
    for edge in range(start, stop):
        taken = uint64(graph.enabled[edge] | graph.frozen[edge])
        words[graph.source[edge]] |= taken << uint64(graph.target[edge] - base)
    # The block's nodes, less the inputs. A bit beyond the word is 0, and 0 - 1 is all ones.
    inputs = bit(graph.inputs, base) - uint64(1) if graph.inputs > base else uint64(0)
    targets = (bit(end, base) - uint64(1)) & ~inputs
    for node in range(graph.nodes):
        is_sink = graph.acyclic & (graph.inputs <= node) & (node < graph.first_hidden)
        words[node] = uint64(0) if is_sink else targets & ~words[node]
    for source in range(graph.nodes if len(sizes.height) else 0):
        for target in range(base, end):
            if not sizes_fit(sizes, graph.node_start + source, graph.node_start + target):
                words[source] &= ~bit(target, base)


@inline
def sizes_fit(sizes: Sizes, source: Any, target: Any) -> Any:
    """Whether the size rule allows an edge between these rows of the node table."""
    down = at(sizes.height, source) - at(sizes.height, target)
    across = at(sizes.width, source) - at(sizes.width, target)
    return (down >= 0) & (across >= 0) & (down < sizes.reach) & (across < sizes.reach)
