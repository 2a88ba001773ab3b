"""How the compiled operators see the genome in hand as a graph."""

from typing import Any, NamedTuple

from numpy import int32, uint8, uint64

from mutatis.kernels import Array, Workspace, cells_of, count_marks, helper, inline, size
from mutatis.kernels.lowlevel import cells_at, reserve
from mutatis_plugins.topology.graphs import Adjacency, Scratch
from mutatis_plugins.topology.search import is_spare, mark_ends

NO_CAP = 1 << 40


class Maps(NamedTuple):
    """The columns of a convolutional graph, or zeros.

    Along an edge, neither side of a map may grow, or shrink by `reach` or more.
    """

    height: int = 0
    width: int = 0
    kernel: int = 0
    reach: int = 0


class Wiring(NamedTuple):
    """An encoding's tables and columns by their numbers, and its settings for structure."""

    nodes: int
    id: int
    bias: int
    gain: int
    activation: int
    aggregation: int
    node_frozen: int
    edges: int
    source: int
    target: int
    weight: int
    enabled: int
    frozen: int
    traits: tuple[int, int, bool, bool, bool]  # The last fields of an `Adjacency`.
    max_edges: int
    max_nodes: int
    maps: Maps
    layer: Array  # With fixed slots: each node's layer, and which layers have slots between them.
    joined: Array


@inline
def graph_of(genome: Workspace, wiring: Wiring) -> Adjacency:
    """The genome's structure. It shows the old rows, and may miss later edits."""
    return Adjacency(
        cells_of(genome, wiring.source, int32),
        cells_of(genome, wiring.target, int32),
        cells_of(genome, wiring.enabled, uint8),
        size(genome, wiring.edges),
        size(genome, wiring.nodes),
        cells_of(genome, wiring.frozen, uint8),
        cells_of(genome, wiring.node_frozen, uint8),
        0,
        0,
        *wiring.traits,
    )


@inline
def scratch_of(genome: Workspace, graph: Adjacency) -> Scratch:
    """Working memory for searches of this graph, in the shapes of `scratch_for`."""
    nodes, edges = (graph.nodes + 5) & -4, graph.edges + 1
    words = reserve(genome, 116 * nodes + 8 * edges)
    rows = words + 64 * nodes
    return Scratch(
        (cells_at(rows, int32, 2 * nodes), nodes),
        (cells_at(rows + 52 * nodes, int32, 2 * edges), edges),
        (cells_at(rows + 8 * nodes, int32, 2 * nodes), nodes),
        (cells_at(rows + 16 * nodes, int32, 2 * nodes), nodes),
        (cells_at(rows + 24 * nodes, int32, 7 * nodes), nodes),
        cells_at(words, uint64, 4 * nodes),
        (cells_at(words + 32 * nodes, uint64, 4 * nodes), nodes),
    )


@inline
def edge_room(graph: Adjacency, wiring: Wiring) -> Any:
    """How many more enabled edges the genome may have."""
    if wiring.max_edges == NO_CAP:
        return NO_CAP
    return max(wiring.max_edges - count_marks(graph.enabled, graph.edges), 0)


@inline
def node_room(graph: Adjacency, wiring: Wiring, scratch: Scratch) -> Any:
    """How many more nodes the genome may have. Spare slots do not count."""
    room = wiring.max_nodes - graph.nodes
    if graph.fixed_slots and wiring.max_nodes != NO_CAP:
        room += _count_spare(graph, scratch)
    return max(room, 0)


@helper
def _count_spare(graph: Adjacency, scratch: Scratch) -> Any:
    mark_ends(graph, scratch)
    count = 0
    for node in range(graph.nodes):
        count += is_spare(graph, scratch, node)
    return count


@inline
def sizes_fit(genome: Workspace, maps: Maps, source: Any, target: Any) -> Any:
    """Whether the size rule allows an edge between these nodes."""
    height, width = cells_of(genome, maps.height, int32), cells_of(genome, maps.width, int32)
    down, across = height[source] - height[target], width[source] - width[target]
    return (down >= 0) & (across >= 0) & (down < maps.reach) & (across < maps.reach)
