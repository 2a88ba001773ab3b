"""Which spare node of a masked network could go between the ends of an edge."""

from typing import Any

from mutatis.kernels import Array, cells, helper
from mutatis_plugins.topology.graphs import Adjacency, Scratch, edge_row
from mutatis_plugins.topology.search import is_spare, mark_ends


@helper
def chain_free_slots(graph: Adjacency, layer: Array, scratch: Scratch) -> None:
    """Link each layer's unfrozen spare nodes, lowest first. Node 0, an input, ends a chain."""
    mark_ends(graph, scratch)
    lowest, following = cells(scratch.queue, 0), cells(scratch.queue, 1)
    for node in range(graph.nodes):
        lowest[node] = 0
    for node in range(graph.nodes - 1, graph.first_hidden - 1, -1):
        if is_spare(graph, scratch, node) and not graph.node_frozen[node]:
            following[node], lowest[layer[node]] = lowest[layer[node]], node


@helper
def lowest_free_slot(
    graph: Adjacency,
    layer: Array,
    joined: Array,
    source: Any,
    target: Any,
    scratch: Scratch,
) -> Any:
    """After `chain_free_slots`: the lowest spare node that fits between these two, or 0."""
    lowest, following = cells(scratch.queue, 0), cells(scratch.queue, 1)
    for between in range(1, len(joined) - 1):
        if joined[layer[source], between] and joined[between, layer[target]]:
            node = lowest[between]
            while node:
                inward, outward = edge_row(graph, source, node), edge_row(graph, node, target)
                if not graph.frozen[inward] | graph.frozen[outward]:
                    return node
                node = following[node]
    return 0
