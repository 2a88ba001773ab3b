"""Ids for new nodes. They are hashed from the split edge's, so equal innovations match anywhere."""

from typing import Any

import numpy as np

from mutatis.kernels import Array, Cells, cells, inline, kernel
from mutatis.kernels.lowlevel import word


@inline
def free_name(ids: Cells, count: int, source: Any, target: Any, attempt: Any) -> Any:
    """`name_node`, for kernels."""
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
    return free_name(cells(ids, 0), len(ids), source, target, attempt)
