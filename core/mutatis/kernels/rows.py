"""Ragged rows: all genomes lie end to end, and `offsets[g]` is where genome `g` starts."""

from collections.abc import Sequence

import numpy as np

from mutatis.kernels.compiler import Array, copy_bytes, kernel
from mutatis.kernels.threads import spread

_CACHE_LINE = 64


def offsets_of(sizes: Array | Sequence[int]) -> Array:
    """The offsets of genomes that have these numbers of rows."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:], dtype=np.int64)
    return offsets


def read_only(array: Array) -> Array:
    """Mark an array as read-only, and return it."""
    array.setflags(write=False)
    return array


def copy_runs(columns: Sequence[Array], runs: Array, rows: int) -> list[Array]:
    """New columns of `rows` rows, filled by `runs`: (old row, new row, length) each.

    They share one block of memory. The allocator reuses a large block, where it would hand several
    smaller ones back to the system and pay for their page faults on every call.
    """
    places, total = [], 0
    for column in columns:
        places.append((total, column.itemsize))
        total += -(-rows * column.itemsize // _CACHE_LINE) * _CACHE_LINE
    block = np.empty(total, np.uint8)
    sources = tuple([column.view(np.uint8) for column in columns])
    cost = total * 0.06 + len(runs) * len(columns) * 8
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
        while row < len(own) and left >= own[row]:
            left -= own[row]
            row += 1
        rows[i] = row
