"""Ragged rows: all genomes lie end to end, and `offsets[g]` is where genome `g` starts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array, copy_bytes, kernel
from mutatis.kernels.threads import spread

_CACHE_LINE = 64

# glibc gives freed memory back to the system until it has seen a larger block freed, and the page
# faults of taking it again cost more than a mutation. So free the largest it counts, untouched.
np.empty(31 << 20, np.uint8)


def offsets_of(sizes: Array | Sequence[int]) -> Array:
    """The offsets of genomes that have these numbers of rows."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:], dtype=np.int64)
    return offsets


def ranges(starts: Array, counts: Array) -> Array:
    """`range(start, start + count)` for each pair, end to end."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(counts)  # type: ignore[no-any-return]


def read_only(array: Array) -> Array:
    """Mark an array as read-only, and return it."""
    array.setflags(write=False)
    return array


def aligned(count: int, dtype: Any) -> Array:
    """An empty vector that starts on a cache line, so that no vector load straddles two."""
    size = count * np.dtype(dtype).itemsize
    block = np.empty(size + _CACHE_LINE, np.uint8)
    start = -block.ctypes.data % _CACHE_LINE
    return block[start : start + size].view(dtype)  # type: ignore[no-any-return]


def copy_runs(parts: Sequence[tuple[Sequence[Array], Array]], rows: int) -> list[Array]:
    """New columns of `rows` rows, from each part's columns by its runs: (old row, new row, length).

    They share one block of memory, so that one kernel fills them all, whatever their types.
    """
    places, total = [], 0
    for column in parts[0][0]:
        places.append((total, column.itemsize))
        total += -(-rows * column.itemsize // _CACHE_LINE) * _CACHE_LINE
    block = np.empty(total, np.uint8)
    for columns, runs in parts:
        sources = tuple([column.view(np.uint8) for column in columns])
        cost = total * 0.08 / len(parts) + len(runs) * len(columns) * 12
        spread(_copy_runs, len(runs), cost, sources, tuple(places), runs, block)
    return [
        np.ndarray(rows, column.dtype, block, start)
        for column, (start, _) in zip(columns, places, strict=True)
    ]


@kernel
def _copy_runs(
    sources: tuple[Array, ...],
    places: tuple[tuple[int, int], ...],
    runs: Array,
    block: Array,
    start: int,
    stop: int,
) -> None:
    for column in range(len(sources)):
        source, (base, width) = sources[column], places[column]
        for run in range(start, stop):
            old, new, length = runs[run, 0], runs[run, 1], runs[run, 2]
            copy_bytes(block, base + new * width, source, old * width, length * width)


def count_marked(marks: Array, offsets: Array, genomes: Array) -> Array:
    """How many rows of each genome are marked."""
    counts = np.empty(len(genomes), np.int64)
    _count_marked(marks.view(np.uint8), offsets, genomes, counts)
    return counts


@kernel
def _count_marked(marks: Array, offsets: Array, genomes: Array, counts: Array) -> None:
    for i in range(len(genomes)):
        own = marks[offsets[genomes[i]] : offsets[genomes[i] + 1]]
        count = np.uint32(0)
        for row in range(len(own)):
            count = np.uint32(count + own[row])
        counts[i] = count


def find_marked(marks: Array, offsets: Array, genomes: Array, ranks: Array) -> Array:
    """The row, within its genome, of each genome's `rank`-th marked row."""
    rows = np.empty(len(genomes), np.int64)
    _find_marked(marks.view(np.uint8), offsets, genomes, ranks, rows)
    return rows


@kernel
def _find_marked(marks: Array, offsets: Array, genomes: Array, ranks: Array, rows: Array) -> None:
    for i in range(len(genomes)):
        own = marks[offsets[genomes[i]] : offsets[genomes[i] + 1]]
        row, left = 0, ranks[i]
        if i > 0 and genomes[i] == genomes[i - 1] and left >= ranks[i - 1]:
            row, left = rows[i - 1], left - ranks[i - 1]  # Listing all moves stays linear.
        while row < len(own) and left >= own[np.uint64(row)]:
            left -= own[np.uint64(row)]
            row += 1
        rows[i] = row
