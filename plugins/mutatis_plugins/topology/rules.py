"""The rules that make a graph legal. A kernel flags rows, and Python words the few it flags."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import uint8, uint32

from mutatis import Population, Violation
from mutatis.extension import possibly_illegal
from mutatis.kernels import Array, Cells, Workspace, cells, cells_of, inline, kernel, marks
from mutatis.kernels.lowlevel import is_edited, may_have_gained
from mutatis_plugins.topology.graphs import Adjacency, Graphs, Scratch, for_each_graph, graph_at
from mutatis_plugins.topology.search import WAITING, has_cycle
from mutatis_plugins.topology.wiring import graph_of, scratch_of

LARGEST_ID = 2**53 - 1  # JSON keeps whole numbers up to here.

# A row's flags have one bit for each of these, in order.
_EDGE_RULES = (
    ("missing-node", "an end of this edge is not a node of the genome"),
    ("edge-into-input", "no edge may lead into an input; remove it"),
    ("self-loop", "self-loops need recurrent=true and self_loops=true; remove it, or set them"),
    ("duplicate-edge", "this pair has an edge already, or is out of order; keep one edge per pair"),
)
_NODE_RULES = (
    ("duplicate-node", "this id is taken already, or is out of order; give each node its own"),
    ("node-id", f"ids run from 0 to {LARGEST_ID}: first every input, then every output"),
    ("finite", "its gain must be finite"),
    ("unknown-function", "its activation or aggregation is not a known one"),
)
_ON_CYCLE = 1 << len(_NODE_RULES)


def graph_violations(population: Population, genomes: Array) -> Iterator[Violation]:
    """Every rule of structure that these genomes break."""
    encoding: Any = population.encoding
    if not len(genomes := possibly_illegal(population, genomes)):
        return
    table, columns = population.tables["nodes"], encoding.schema["nodes"].columns
    stored = table.columns
    nodes = stored["id"], stored["gain"], stored["activation"], stored["aggregation"]
    known = len(columns["activation"].labels), len(columns["aggregation"].labels)
    edge_flags = np.empty(len(population.tables["edges"]), uint8)
    flags = {"edges": edge_flags, "nodes": np.empty(len(table), uint8)}
    broken = np.empty(len(genomes), bool)
    arguments = nodes, known, *flags.values(), broken
    for_each_graph(_flag_rows, population, genomes, 4, *arguments)
    for genome in genomes[broken].tolist():
        shown, own = population[genome], {}
        if table.sizes[genome] < encoding.inputs + encoding.outputs:
            yield Violation(genome, "nodes", "node-id", "an input or an output is missing")
        for name, rules in (("nodes", _NODE_RULES), ("edges", _EDGE_RULES)):
            own[name] = flags[name][slice(*population.tables[name].offsets[genome : genome + 2])]
            for bit, (rule, message) in enumerate(rules):
                for row in np.flatnonzero(own[name] & (1 << bit)).tolist():
                    yield Violation(genome, shown.locus(name, row), rule, message)
        if (own["nodes"] & _ON_CYCLE).any():
            yield _cycle(population[[genome]], genome, own["nodes"] & _ON_CYCLE != 0)


def _cycle(alone: Population, genome: int, stuck: Array) -> Violation:
    """Each stuck node has a stuck successor, so following those must come round."""
    edges = alone.tables["edges"]
    onward = edges["enabled"] & stuck[edges["target"]]
    successor = dict(
        zip(edges["source"][onward].tolist(), edges["target"][onward].tolist(), strict=True)
    )
    path: dict[int, int] = {}
    node = int(stuck.argmax())
    while node not in path:
        path[node] = len(path)
        node = successor[node]
    ids = alone.tables["nodes"]["id"][[*list(path)[path[node] :], node]].tolist()
    shown = "→".join(map(str, ids if len(ids) <= 20 else [*ids[:10], "…", *ids[-9:]]))
    message = "enabled edges form a cycle; disable one of them, or set recurrent=true"
    return Violation(genome, f"cycle {shown}", "cycle", message)


@kernel
def _flag_rows(
    graphs: Graphs,
    genomes: Array,
    nodes: tuple[Array, ...],
    known: tuple[int, int],
    edge_flags: Array,
    node_flags: Array,
    broken: Array,
    scratch: Scratch,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        graph = graph_at(graphs, genomes[i])
        flags = cells(node_flags, graph.node_start)
        unsound = _flag_edges(graph, cells(edge_flags, graph.edge_start))
        faulty = unsound | _flag_nodes(graph, nodes, known, flags)
        # The search reads by the edges' ends and order, so it needs those to be sound.
        if graph.acyclic and not unsound and has_cycle(graph, scratch):
            faulty, waiting = True, cells(scratch.per_node, WAITING)
            for node in range(graph.nodes):
                flags[node] |= _ON_CYCLE * (waiting[node] != 0)
        broken[i] = faulty | (graph.nodes < graph.first_hidden)


@inline
def may_break_rules(genome: Workspace, constants: Any, _: int, __: int) -> Any:
    """The screen: whether `_flag_rows` would flag any row of the genome in hand."""
    wiring, real, known = constants
    graph = graph_of(genome, wiring)
    nodes = (
        cells_of(genome, wiring.id, np.int64),
        cells_of(genome, wiring.gain, real),
        cells_of(genome, wiring.activation, uint8),
        cells_of(genome, wiring.aggregation, uint8),
    )
    # The genome was legal before its last move, so only what that could break is tested.
    has_new_edges, has_set_cells = may_have_gained(genome, wiring.edges)
    return (
        graph.nodes < graph.first_hidden
        or (
            is_edited(genome, wiring.nodes)
            and _flag_nodes(graph, nodes, known, marks(genome, graph.nodes))
        )
        or (has_new_edges and _flag_edges(graph, marks(genome, graph.edges)))
        or (
            graph.acyclic & (has_new_edges | has_set_cells)
            and has_cycle(graph, scratch_of(genome, graph))
        )
    )


@inline
def _flag_edges(graph: Adjacency, flags: Cells) -> Any:
    faults, last_source, last_target = uint8(0), np.int32(-1), np.int32(-1)
    for edge in range(graph.edges):
        source, target = graph.source[edge], graph.target[edge]
        repeated = (target < last_target) | ((target == last_target) & (source <= last_source))
        flag = uint8(
            uint8((uint32(source) >= uint32(graph.nodes)) | (uint32(target) >= uint32(graph.nodes)))
            | uint8(uint32(target) < uint32(graph.inputs)) << 1
            | uint8((source == target) & (not graph.self_loops)) << 2
            | uint8(repeated & (source >= 0) & (target >= 0)) << 3
        )
        flags[edge], faults, last_source, last_target = flag, uint8(faults | flag), source, target
    return faults != 0


@inline
def _flag_nodes(graph: Adjacency, nodes: Any, known: Any, flags: Cells) -> Any:
    start, faults, previous = graph.node_start, uint8(0), -1
    ids, gains = cells(nodes[0], start), cells(nodes[1], start)
    activations, aggregations = cells(nodes[2], start), cells(nodes[3], start)
    for node in range(graph.nodes):
        misplaced = (node < graph.first_hidden) & (ids[node] != node)
        unknown = (activations[node] >= known[0]) | (aggregations[node] >= known[1])
        flag = uint8(
            uint8((node > 0) & (ids[node] <= previous))
            | uint8(misplaced | (ids[node] > LARGEST_ID)) << 1
            | uint8(gains[node] - gains[node] != 0) << 2
            | uint8(unknown) << 3
        )
        flags[node], faults, previous = flag, uint8(faults | flag), ids[node]
    return faults != 0
