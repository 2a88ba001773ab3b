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
from mutatis_plugins.topology.wiring import Wiring, graph_of, scratch_of

LARGEST_ID = 2**53 - 1  # JSON keeps whole numbers up to here.

# A row's flags have one bit for each of these, in order.
_EDGE_RULES = (
    ("edge-into-input", "no edge may lead into an input; remove it"),
    ("self-loop", "self-loops need recurrent=true and self_loops=true; remove it, or set them"),
)
_NODE_RULES = (
    ("node-id", f"ids run from 0 to {LARGEST_ID}: first every input, then every output"),
)
_ON_CYCLE, _UNSEARCHABLE = 1 << len(_NODE_RULES), 1 << len(_EDGE_RULES)


def graph_violations(population: Population, genomes: Array) -> Iterator[Violation]:
    """Every rule of graphs that these genomes break. The core has checked keys and references."""
    encoding: Any = population.encoding
    if not len(genomes := possibly_illegal(population, genomes)):
        return
    table = population.tables["nodes"]
    edge_flags = np.empty(len(population.tables["edges"]), uint8)
    flags = {"edges": edge_flags, "nodes": np.empty(len(table), uint8)}
    broken = np.empty(len(genomes), bool)
    arguments = table["id"], *flags.values(), broken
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
    ids: Array,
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
        faulty = unsound | _flag_nodes(graph, cells(ids, graph.node_start), flags)
        if graph.acyclic and not unsound and has_cycle(graph, scratch):
            faulty, waiting = True, cells(scratch.per_node, WAITING)
            for node in range(graph.nodes):
                flags[node] |= _ON_CYCLE * (waiting[node] != 0)
        broken[i] = faulty | (graph.nodes < graph.first_hidden)


@inline
def may_break_rules(genome: Workspace, wiring: Wiring, _: int, __: int) -> Any:
    """The screen: whether `_flag_rows` would flag any row of the genome in hand."""
    graph, ids = graph_of(genome, wiring), cells_of(genome, wiring.id, np.int64)
    # The genome was legal before its last move, so only what that could break is tested.
    has_new_edges, has_set_cells = may_have_gained(genome, wiring.edges)
    may_close_cycle = graph.acyclic & (has_new_edges | has_set_cells)
    return (
        graph.nodes < graph.first_hidden
        or (is_edited(genome, wiring.nodes) and _flag_nodes(graph, ids, marks(genome, graph.nodes)))
        or (has_new_edges and _flag_edges(graph, marks(genome, graph.edges)))
        or (may_close_cycle and has_cycle(graph, scratch_of(genome, graph)))
    )


@inline
def _flag_edges(graph: Adjacency, flags: Cells) -> Any:
    faults, nodes = uint8(0), uint32(graph.nodes)
    for edge in range(graph.edges):
        source, target = uint32(graph.source[edge]), uint32(graph.target[edge])
        flag = uint8(
            uint8(target < uint32(graph.inputs))
            | uint8((source == target) & (not graph.self_loops)) << 1
            # Whoever calls `violations` directly must not send the search outside its memory.
            | uint8((source >= nodes) | (target >= nodes)) * _UNSEARCHABLE
        )
        flags[edge], faults = flag, uint8(faults | flag)
    return faults != 0


@inline
def _flag_nodes(graph: Adjacency, ids: Cells, flags: Cells) -> Any:
    faults = uint8(0)
    for node in range(graph.nodes):
        misplaced = (node < graph.first_hidden) & (ids[node] != node)
        flags[node] = flag = uint8(misplaced | (ids[node] > LARGEST_ID))
        faults = uint8(faults | flag)
    return faults != 0
