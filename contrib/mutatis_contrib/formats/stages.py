"""One graph as a few matrix operations, for libraries that compute with tensors."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from mutatis import Population
from mutatis.extension import Activation, Aggregation
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import ranges
from mutatis_plugins.activations.codes import SUM, functions_of

# A stage is one dense matrix, so a sparse one is halved until its size follows its edges.
_MOST_CELLS_AN_EDGE = 64


class Stage(NamedTuple):
    """Nodes that one operation computes: any number that sum, or one that does not."""

    nodes: Array  # Their rows.
    activation: Activation
    aggregation: Aggregation
    sources: Array  # The places of the values that they read.
    cells: Array  # Shape (3, edges): each edge's row, and its index in `sources` and in `nodes`.


def levels(genome: Population) -> Iterator[list[int]]:
    """The rows of the nodes but the inputs, in groups that depend only on earlier groups."""
    encoding: Any = genome.encoding
    edges, nodes = genome.tables["edges"], range(len(genome.tables["nodes"]))
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(nodes, ()))
    if not encoding.recurrent:  # Or they all read the last step's values, and wait for none.
        ends = (edges[end][edges["enabled"]].tolist() for end in ("target", "source"))
        for target, source in zip(*ends, strict=True):
            sorter.add(target, source)
    sorter.prepare()
    while ready := sorter.get_ready():
        sorter.done(*ready)
        if level := sorted(node for node in ready if node >= encoding.inputs):
            yield level


def stages_of(genome: Population) -> tuple[list[Stage], Array]:
    """The stages, and each node's place in a vector of the inputs and then each stage's results."""
    encoding: Any = genome.encoding
    nodes, edges = genome.tables["nodes"], genome.tables["edges"]
    groups: dict[tuple[int, ...], list[int]] = {}
    for depth, level in enumerate(levels(genome)):
        for node in level:
            activation, aggregation = (nodes[c].item(node) for c in ("activation", "aggregation"))
            alone = 0 if aggregation == SUM else node
            groups.setdefault((activation, aggregation, depth, alone), []).append(node)
    order = np.concatenate([np.arange(encoding.inputs), *groups.values()])
    places, stages, functions = order.argsort(), [], functions_of(genome)
    starts = edges["target"].searchsorted(np.arange(len(nodes) + 1))  # Edges are sorted by target.
    fan_in = np.diff(starts)
    waiting = [(key, members) for key, members in reversed(groups.items())]
    while waiting:
        key, members = waiting.pop()
        rows = ranges(starts[members], fan_in[members])
        rows = rows[edges["enabled"][rows]]
        sources, reads = np.unique(places[edges["source"][rows]], return_inverse=True)
        if len(sources) * len(members) > _MOST_CELLS_AN_EDGE * len(rows):
            waiting += [(key, members[len(members) // 2 :]), (key, members[: len(members) // 2])]
            continue
        cells = np.array([rows, reads, np.searchsorted(members, edges["target"][rows])])
        own = functions.activation(key[0]), functions.aggregation(key[1])
        stages.append(Stage(np.array(members), *own, sources, cells))
    return stages, places
