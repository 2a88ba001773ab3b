"""Ids for new nodes. They are hashed from the split edge's, so equal innovations match anywhere."""

import numpy as np

from mutatis.kernels import Array, kernel
from mutatis.kernels.keys import word


@kernel
def name_node(ids: Array, source: int, target: int, attempt: int) -> int:
    """The first id for this edge, from `attempt` on, that is not among `ids`. It has 53 bits."""
    edge = word(word(0, source), target)
    while True:
        name, taken = np.int64(word(edge, attempt) >> np.uint64(11)), False
        for node in range(len(ids)):
            taken |= ids[node] == name
        if not taken:
            return name  # type: ignore[return-value]
        attempt += 1


@kernel
def name_nodes(
    ids: Array, offsets: Array, genomes: Array, sources: Array, targets: Array, names: Array
) -> None:
    """Name a node for one edge of each genome."""
    for i in range(len(genomes)):
        own = ids[offsets[genomes[i]] : offsets[genomes[i] + 1]]
        names[i] = name_node(own, own[sources[i]], own[targets[i]], np.int64(0))  # type: ignore[arg-type]
