"""Ids for new nodes. They are hashed from the split edge's, so equal innovations match anywhere."""

from typing import Any

import numpy as np

from mutatis.kernels import Array, Cells, cells, inline, kernel
from mutatis.kernels.keys import word


@inline
def _name(ids: Cells, count: int, source: Any, target: Any, attempt: Any) -> Any:
    edge = word(word(0, source), target)
    while True:
        name, taken = np.int64(word(edge, attempt) >> np.uint64(11)), False
        for node in range(count):
            taken |= ids[node] == name
        if not taken:
            return name
        attempt += 1


@kernel
def name_node(ids: Array, source: int, target: int, attempt: int) -> Any:
    """The first id for this edge, from `attempt` on, that is not among `ids`. It has 53 bits."""
    return _name(cells(ids, 0), len(ids), source, target, attempt)


@kernel
def name_nodes(
    ids: Array, offsets: Array, genomes: Array, sources: Array, targets: Array, names: Array
) -> None:
    """Name a node for one edge of each genome."""
    for i in range(len(genomes)):
        rows = cells(offsets, genomes[i])
        own = cells(ids, rows[0])
        names[i] = _name(own, rows[1] - rows[0], own[sources[i]], own[targets[i]], 0)
