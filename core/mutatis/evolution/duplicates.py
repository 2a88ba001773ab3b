"""Finds the children that mutation left just as their parents were."""

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array, kernel
from mutatis.kernels.memory import load


def unchanged(children: Population, parents: Population, parent_of: Array) -> Array:
    """A mask of the children whose every cell equals the parent's."""
    alike = np.ones(len(children), bool)
    tables = [(name, children.tables[name], parents.tables[name]) for name in children.tables]
    # Values first, and the last table first: that is where nearly every child differs.
    for is_value in (True, False):
        for name, ours, theirs in reversed(tables):
            values = children.encoding.schema[name].tunables
            for column, cells in ours.columns.items():
                if (column in values) == is_value:
                    pair = cells.view(np.uint8), ours.offsets, theirs[column].view(np.uint8)
                    if not _compare(*pair, theirs.offsets, parent_of, cells.itemsize, alike):
                        return alike
    return alike


@kernel
def _compare(
    ours: Array,
    starts: Array,
    theirs: Array,
    their_starts: Array,
    parent_of: Array,
    width: int,
    alike: Array,
) -> int:
    """Unmark the children whose bytes differ. Returns how many are still marked."""
    count = 0
    for child in range(len(alike)):
        parent, rows = parent_of[child], starts[child + 1] - starts[child]
        same = alike[child] and rows == their_starts[parent + 1] - their_starts[parent]
        here = np.int64(ours.ctypes.data) + starts[child] * width
        there, place = np.int64(theirs.ctypes.data) + their_starts[parent] * width, 0
        while same and place + 8 <= rows * width:
            same, place = load(here + place, np.int64) == load(there + place, np.int64), place + 8
        while same and place < rows * width:
            same, place = load(here + place, np.uint8) == load(there + place, np.uint8), place + 1
        alike[child] = same
        count += same
    return count
