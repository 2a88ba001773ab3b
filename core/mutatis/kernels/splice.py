"""The row arithmetic of an edit: where added rows go, what is copied, and how rows renumber.

A renumbering is a pair (offsets, ranks). For each genome it has a rank for each of the parent's
rows, and then for each added one; or none at all, if no row moved. A row that is now row r has the
rank 2r + 1. A dropped row has the even rank between its neighbours', so that ranks stay sorted.
"""

from typing import Any, TypeAlias

import numpy as np

from mutatis.kernels.cells import Cells, cells
from mutatis.kernels.compiler import Array, at, inline, kernel

Renumbering: TypeAlias = tuple[Array, Array]
NOTHING_MOVED: Renumbering = np.empty(0, np.int64), np.empty(0, np.int32)

# What is known of the added rows. The caller gives each one's genome and key. ORDER lists them by
# genome and key, and BEFORE has the old row that each of that list precedes. ROW is the result.
GENOME, MAJOR, MINOR, ORDER, BEFORE, ROW = range(6)
_NEVER = 1 << 62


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


@inline
def _ranks_of(renumbering: Renumbering, genome: Any) -> tuple[Cells, Any]:
    """A genome's ranks, and how many it has."""
    offsets, ranks = renumbering
    if len(offsets) == 0:
        return cells(ranks, 0), 0
    return cells(ranks, at(offsets, genome)), at(offsets, genome + 1) - at(offsets, genome)


@inline
def _rank(own: tuple[Cells, Any], row: Any) -> Any:
    return own[0][row] if np.uint64(row) < np.uint64(own[1]) else 2 * row + 1


@kernel
def order_added(added: Array, renumbering: Renumbering, starts: Array) -> None:
    """Fill ORDER, and each genome's start in it. `starts` is zeros, two more than the genomes.

    Keys become ranks, because one may refer to a row that is itself being added.
    """
    genomes, order, ends = cells(added, GENOME), cells(added, ORDER), cells(starts, 1)
    keys = major, minor = cells(added, MAJOR), cells(added, MINOR)
    for i in range(added.shape[1]):
        own = _ranks_of(renumbering, genomes[i])
        major[i], minor[i] = _rank(own, major[i]), _rank(own, minor[i])
        ends[genomes[i] + 1] += 1
    for genome in range(len(starts) - 2):
        ends[genome + 1] += ends[genome]
    for i in range(added.shape[1]):
        order[ends[genomes[i]]] = i
        ends[genomes[i]] += 1
    for genome in range(len(starts) - 2):
        start, stop, gap = at(starts, genome), ends[genome], 0
        for place in range(start + 1, stop):
            gap = (stop - start) >> 1 if _precedes(keys, order[place], order[place - 1]) else gap
        while gap:  # Shell's sort: most genomes gain a row or two.
            for place in range(start + gap, stop):
                moving = order[place]
                while place - gap >= start and _precedes(keys, moving, order[place - gap]):
                    order[place], place = order[place - gap], place - gap
                order[place] = moving
            gap = 1 if gap == 2 else gap * 5 // 11


@inline
def _precedes(keys: tuple[Cells, Cells], one: Any, other: Any) -> Any:
    major, minor = keys
    return major[one] < major[other] if major[one] != major[other] else minor[one] < minor[other]


@kernel
def place_added(
    added: Array,
    renumbering: Renumbering,
    starts: Array,
    offsets: Array,
    keys: Any,
    first: int,
    last: int,
) -> None:
    """Fill BEFORE, by a search of the table's (major, minor) `keys`."""
    for genome in range(first, last):
        start, stop = at(starts, genome), at(starts, genome + 1)
        if start == stop:
            continue
        low, end, own = at(offsets, genome), at(offsets, genome + 1), _ranks_of(renumbering, genome)
        # Hwang and Lin's merge: strides of the mean gap between added rows, then halves of one.
        stride = (end - low) // (stop - start)
        for place in range(start, stop):
            row, high = cells(added, ORDER)[place], end
            major, minor = cells(added, MAJOR)[row], cells(added, MINOR)[row]
            while low < high:
                middle = low + stride if high == end and low + stride < end else (low + high) >> 1
                first, second = _rank(own, at(keys[0], middle)), _rank(own, at(keys[1], middle))
                earlier = np.int64((first < major) | ((first == major) & (second < minor)))
                low += (middle + 1 - low) & -earlier
                high += (middle - high) & (earlier - 1)
            cells(added, BEFORE)[place] = low


@kernel
def lay_out(
    added: Array, starts: Array, drops: Array, offsets: Array, new_offsets: Array, runs: Array
) -> tuple[int, int]:
    """Fill ROW, the new offsets and the runs to copy, given sorted `drops`.

    Returns the number of runs, and the most rows that a genome now has.
    """
    old, new, lengths = cells(runs, 0), cells(runs, 1), cells(runs, 2)
    order, before, rows = cells(added, ORDER), cells(added, BEFORE), cells(added, ROW)
    run, copied, shift, add, drop, stop, new_stop, largest = 0, 0, 0, 0, 0, 0, 0, 0
    for genome in range(len(offsets)):  # Each turn deals with the genome before.
        stop = at(offsets, genome)
        while True:
            next_add = before[add] if add < at(starts, genome) else _NEVER
            next_drop = at(drops, drop) if drop < len(drops) else _NEVER
            is_add = next_add <= next_drop or next_drop >= stop
            row = next_add if is_add else next_drop
            if row == _NEVER:
                break
            if row > copied:
                old[run], new[run], lengths[run] = copied, copied + shift, row - copied
                run, copied = run + 1, row
            if is_add:
                rows[order[add]], add, shift = copied + shift, add + 1, shift + 1
            else:
                fresh = row == copied  # Else it is named twice.
                copied, shift, drop = copied + fresh, shift - fresh, drop + 1
        largest = stop + shift - new_stop if stop + shift - new_stop > largest else largest
        cells(new_offsets, 0)[genome] = new_stop = stop + shift
    old[run], new[run], lengths[run] = copied, copied + shift, stop - copied
    return run + 1, largest


@kernel
def follow_rows(runs: Array, count: int, rows: Array) -> bool:
    """Replace each old row with its new one, or with -1 if it was dropped. Returns if any was."""
    old, new, lengths = cells(runs, 0), cells(runs, 1), cells(runs, 2)
    own, run, dropped = cells(rows, 0), 0, False
    for i in range(len(rows)):
        run, stride = (run if old[run] <= own[i] else 0), 1
        while stride:  # Rows mostly rise, so gallop on from the last run.
            ahead = run + stride < count and old[run + stride] <= own[i]
            run, stride = (run + stride, 2 * stride) if ahead else (run, stride >> 1)
        within = own[i] - old[run]
        own[i] = new[run] + within if 0 <= within < lengths[run] else -1
        dropped |= own[i] < 0
    return dropped


@kernel
def trace_rows(
    added: Array,
    starts: Array,
    drops: Array,
    offsets: Array,
    new_offsets: Array,
    renumbering: Renumbering,
) -> None:
    """Fill the renumbering of a table that is laid out. It uses up `starts`."""
    firsts, ranks = cells(renumbering[0], 0), cells(renumbering[1], 0)
    adds, before, filled, drop = cells(starts, 0), cells(added, BEFORE), 0, 0
    for genome in range(len(offsets) - 1):
        start, stop = at(offsets, genome), at(offsets, genome + 1)
        add, end, rank, firsts[genome] = adds[genome], adds[genome + 1], 0, filled
        if add == end and (drop == len(drops) or at(drops, drop) >= stop):
            continue
        for row in range(start, stop):
            while add < end and before[add] <= row:
                add, rank = add + 1, rank + 2
            kept = 1
            while drop < len(drops) and at(drops, drop) == row:
                drop, kept = drop + 1, 0
            ranks[filled], filled, rank = rank + kept, filled + 1, rank + 2 * kept
        adds[genome], filled = filled, filled + end - adds[genome]
    firsts[len(offsets) - 1] = filled
    for i in range(added.shape[1]):
        genome = cells(added, GENOME)[i]
        ranks[adds[genome]] = 2 * (cells(added, ROW)[i] - at(new_offsets, genome)) + 1
        adds[genome] += 1


@kernel
def renumber(
    columns: tuple[Array, ...], offsets: Array, renumbering: Renumbering, start: int, stop: int
) -> None:
    """Point columns of references at the new rows. One to a dropped row becomes -1."""
    for genome in range(start, stop):
        ranks, count = _ranks_of(renumbering, genome)
        for place in range(len(columns) if count else 0):
            column = cells(columns[place], 0)
            for row in range(at(offsets, genome), at(offsets, genome + 1)):
                if np.uint64(column[row]) < np.uint64(count):
                    rank = ranks[column[row]]
                    column[row] = rank >> 1 | (rank & 1) - 1
