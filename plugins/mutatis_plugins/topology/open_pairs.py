"""The pairs of nodes that an edge could join, counted as bits and never listed.

Targets are taken 64 at a time, so memory grows with the nodes and not with their square.
"""

from typing import Any

from numpy import int64, uint64

from mutatis.kernels import Cells, Workspace, cells, count_bits, helper, inline
from mutatis.kernels.lowlevel import cells_at, reserve
from mutatis_plugins.topology.graphs import Adjacency, Scratch, first_edge_from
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
from mutatis_plugins.topology.wiring import Maps, scratch_of, sizes_fit


@inline
def count_pairs(genome: Workspace, graph: Adjacency, maps: Maps) -> Any:
    """How many pairs have no enabled edge where one would be legal."""
    scratch, counts, kept, blocks = _tally(genome, graph)
    total = 0
    for block in range(blocks):
        words, count = _words(graph, kept, block, scratch), 0
        _open_targets(graph, block * WORD, (block - 1) * WORD, words, scratch)
        _fit_sizes(genome, graph, maps, block * WORD, words)
        for source in range(graph.nodes):
            count += count_bits(words[source])
        counts[block], total = count, total + count
    counts[blocks] = blocks - 1
    return total


@inline
def select_pair(genome: Workspace, graph: Adjacency, maps: Maps, rank: Any) -> tuple[Any, Any]:
    """After `count_pairs`: the rows of one pair's source and target."""
    scratch, counts, kept, blocks = _tally(genome, graph)
    block, source = 0, 0
    while rank >= counts[block]:
        rank, block = rank - counts[block], block + 1
    words = _words(graph, kept, block, scratch)
    if block >= _blocks_kept(graph) and block != counts[blocks]:
        _open_targets(graph, block * WORD, counts[blocks] * WORD, words, scratch)
        _fit_sizes(genome, graph, maps, block * WORD, words)
        counts[blocks] = block
    while rank >= count_bits(words[source]):
        rank, source = rank - count_bits(words[source]), source + 1
    word = words[source]
    for _ in range(rank):
        word &= word - uint64(1)
    return source, block * WORD + count_bits(~word & (word - uint64(1)))


@inline
def _tally(genome: Workspace, graph: Adjacency) -> tuple[Scratch, Cells, Cells, Any]:
    """What counting leaves for selecting.

    That is the pairs in each block of targets, followed by the block that was worked out last; and
    the words of the first blocks. Later ones are worked out again.
    """
    blocks, words = (graph.nodes + WORD - 1) // WORD, _blocks_kept(graph) * graph.nodes
    counts = cells_at(reserve(genome, 8 * blocks + 8), int64, blocks + 1)
    kept = cells_at(reserve(genome, 8 * words), uint64, words)
    return scratch_of(genome, graph), counts, kept, blocks


@inline
def _blocks_kept(graph: Adjacency) -> Any:
    return 1 if graph.nodes <= WORD else 1 + graph.edges // graph.nodes


@inline
def _words(graph: Adjacency, kept: Cells, block: Any, scratch: Scratch) -> Cells:
    if block < _blocks_kept(graph):
        return cells(kept, block * graph.nodes)
    return cells(scratch.words, 0)


@inline
def _fit_sizes(genome: Workspace, graph: Adjacency, maps: Maps, base: Any, words: Cells) -> None:
    if maps.reach:
        _bar_misfits(genome, graph.nodes, maps, base, words)


@helper
def _bar_misfits(genome: Workspace, nodes: int, maps: Maps, base: Any, words: Cells) -> None:
    for source in range(nodes):
        for target in range(base, min(base + WORD, nodes)):
            if not sizes_fit(genome, maps, source, target):
                words[source] &= ~bit(target, base)


@helper
def _open_targets(
    graph: Adjacency, base: int, last_base: int, words: Cells, scratch: Scratch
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
