"""The populations that every contender works on, and the work of row 1."""

from functools import cache
from typing import NamedTuple

import numpy as np

import mutatis as mt


class Size(NamedTuple):
    inputs: int
    outputs: int
    nodes: int
    edges: int
    genomes: int
    for_python_peers: int  # They take a genome at a time, so fewer give the same figure.


SIZES = {
    "S": Size(4, 2, 20, 50, 1000, 200),
    "M": Size(10, 5, 100, 500, 1000, 40),
    "L": Size(32, 8, 500, 5000, 100, 6),
}
GRAPH_CHILD = mt.Mutator(
    mt.operator("gaussian", rate=0.8), mt.one_of(["add_edge", "split_edge", "remove_edge"])
)


def flat_population():
    return mt.encoding("flat", genes=1000).create(1000, np.random.default_rng(1))


def random_genome(size, rng):
    """A plain genome with every node on an input→output path, and ids in no helpful order."""
    ports, first_output = size.inputs + size.outputs, size.nodes - size.outputs
    hidden = ports + rng.permutation(size.nodes - ports)
    ids = [*range(size.inputs), *hidden.tolist(), *range(size.inputs, ports)]
    pairs = {}
    for place in range(size.nodes):
        if place >= size.inputs:
            pairs[int(rng.integers(min(place, first_output))), place] = None
        if place < first_output:
            pairs[place, int(rng.integers(max(place + 1, size.inputs), size.nodes))] = None
    while len(pairs) < size.edges:
        for source, target in rng.integers(size.nodes, size=(size.edges, 2)).tolist():
            if source < min(target, first_output) and target >= size.inputs:
                pairs[source, target] = None
    weights = rng.uniform(-1, 1, size.edges).tolist()
    return {
        "nodes": [{"id": node, "bias": rng.uniform(-1, 1)} for node in ids[size.inputs :]],
        "edges": [
            {"source": ids[source], "target": ids[target], "weight": weight}
            for (source, target), weight in zip(pairs, weights, strict=False)
        ],
    }


@cache
def population(name):
    size, rng = SIZES[name], np.random.default_rng(1)
    encoding = mt.encoding("graph", inputs=size.inputs, outputs=size.outputs)
    return encoding.encode([random_genome(size, rng) for _ in range(size.genomes)])
