"""Ragged rows: all genomes lie end to end, and `offsets[g]` is where genome `g` starts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array, at, kernel
from mutatis.kernels.pointers import cells

_CACHE_LINE = 64


def offsets_of(sizes: Array | Sequence[int]) -> Array:
    """The offsets of genomes that have these numbers of rows."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:], dtype=np.int64)
    return offsets


def ranges(starts: Array, counts: Array) -> Array:
    """`range(start, start + count)` for each pair, end to end."""
    offsets = offsets_of(counts)
    rows: Array = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(counts)
    return rows


def nth_of_equals(rising: Array) -> Array:
    """For each of these sorted numbers, how many equal ones stand before it."""
    return np.arange(len(rising)) - rising.searchsorted(rising)


def read_only(array: Array) -> Array:
    """Mark an array as read-only, and return it."""
    array.setflags(write=False)
    return array


def aligned(count: int, dtype: Any) -> Array:
    """An empty vector that starts on a cache line, so that no vector load straddles two."""
    block = np.empty(count * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(count, dtype, block, -block.ctypes.data % _CACHE_LINE)


def locate(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The genomes that these rows belong to, and the rows within them."""
    genomes, within = np.empty(len(rows), np.int64), rows.astype(np.int64)
    _locate(offsets, within, genomes)
    return genomes, within


@kernel
def _locate(offsets: Array, rows: Array, genomes: Array) -> None:
    genome, start, stop = 0, 0, 0
    for i in range(len(rows)):
        if not start <= rows[i] < stop:
            genome, left = 0, len(offsets) - 1
            while left > 1:
                half = left >> 1
                genome, left = genome + half * (at(offsets, genome + half) <= rows[i]), left - half
            start, stop = at(offsets, genome), at(offsets, genome + 1)
        genomes[i] = genome
        rows[i] -= start


@kernel
def all_among(some: Array, genomes: Array, marks: Array) -> bool:
    """Whether each of `some` is one of the `genomes`. `marks` is zeros, one for every genome."""
    for i in range(len(genomes)):
        marks[genomes[i]] = 1
    for i in range(len(some)):  # noqa: SIM110
        if not (0 <= some[i] < len(marks) and marks[some[i]]):
            return False
    return True


@kernel
def locate_rows(offsets: Array, frozen: Array, genomes: Array, rows: Array, located: Array) -> int:
    """Turn rows within genomes into rows of the table. Returns the first bad one's place, or -1."""
    for i in range(len(genomes)):
        located[i] = row = at(offsets, genomes[i]) + rows[i]
        if rows[i] < 0 or row >= at(offsets, genomes[i] + 1) or (len(frozen) and at(frozen, row)):
            return i
    return -1


def count_marked(marks: Array, offsets: Array, genomes: Array) -> Array:
    """How many rows of each genome are marked."""
    counts = np.empty(len(genomes), np.int64)
    # Marks are always passed as read-only, so that one compilation serves all.
    _count_marked(read_only(marks[:]), offsets, genomes, counts)
    return counts


@kernel
def _count_marked(marks: Array, offsets: Array, genomes: Array, counts: Array) -> None:
    for i in range(len(genomes)):
        rows, count = cells(offsets, genomes[i]), np.uint32(0)
        for row in range(rows[0], rows[1]):
            count = np.uint32(count + cells(marks, 0)[row])
        counts[i] = count


def find_marked(marks: Array, offsets: Array, genomes: Array, ranks: Array) -> Array:
    """The row, within its genome, of each genome's `rank`-th marked row."""
    rows = np.empty(len(genomes), np.int64)
    _find_marked(read_only(marks[:]), offsets, genomes, ranks, rows)
    return rows


@kernel
def _find_marked(marks: Array, offsets: Array, genomes: Array, ranks: Array, rows: Array) -> None:
    flags, genome, row, rank = cells(marks, 0), -1, 0, 0
    for i in range(len(genomes)):
        start, stop = at(offsets, genomes[i]), at(offsets, genomes[i] + 1)
        if genomes[i] != genome or ranks[i] < rank:  # Else go on, so that listing stays linear.
            genome, row, rank = genomes[i], start, 0
        while row < stop and rank + flags[row] <= ranks[i]:
            row, rank = row + 1, rank + flags[row]
        rows[i] = row - start
