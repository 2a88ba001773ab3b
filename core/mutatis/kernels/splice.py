"""The row arithmetic of an edit: where added rows go, what is copied, and how rows renumber."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.kernels.compiler import Array, at, inline, kernel

_NEVER = 1 << 62


class Renumbering(NamedTuple):
    """Where a table's rows went: the parent's rows, then the added ones, for each genome.

    A row that is now row r has the rank 2r + 1. A dropped row has the even rank between its
    neighbours', so that ranks stay sorted. A genome whose rows did not move has no entries.
    """

    offsets: Array
    ranks: Array


@inline
def _rank(renumbering: Renumbering, genome: Any, row: Any) -> Any:
    start = at(renumbering.offsets, genome)
    if 0 <= row < at(renumbering.offsets, genome + 1) - start:
        return np.int64(at(renumbering.ranks, start + row))
    return 2 * np.int64(row) + 1


@kernel
def locate_rows(offsets: Array, frozen: Array, genomes: Array, rows: Array, located: Array) -> int:
    """Turn rows within genomes into rows of the table. Returns the first bad one's place, or -1."""
    for i in range(len(genomes)):
        located[i] = offsets[genomes[i]] + rows[i]
        if rows[i] < 0 or located[i] >= offsets[genomes[i] + 1]:
            return i
        if len(frozen) and frozen[located[i]]:
            return i
    return -1


@kernel
def place_rows(
    offsets: Array,
    keys: tuple[Array, Array],
    renumbering: Renumbering,
    genomes: Array,
    added: Array,
) -> None:
    """Find where added rows belong. `added` is (minor key, major key, the old row to precede)."""
    major, minor = keys
    for i in range(len(genomes)):
        genome = genomes[i]
        first = added[1, i] = _rank(renumbering, genome, added[1, i])
        second = added[0, i] = _rank(renumbering, genome, added[0, i])
        low, high = offsets[genome], offsets[genome + 1]
        while low < high:
            middle = (low + high) >> 1
            one = _rank(renumbering, genome, at(major, middle))
            if one < first or (
                one == first and _rank(renumbering, genome, at(minor, middle)) < second
            ):
                low = middle + 1
            else:
                high = middle
        added[2, i] = low


@kernel
def sort_added(genomes: Array, added: Array, starts: Array, order: Array) -> None:
    """Order added rows by genome, then by key. `starts` is zeros, two more than the genomes."""
    for genome in genomes:
        starts[genome + 2] += 1
    for genome in range(2, len(starts)):
        starts[genome] += starts[genome - 1]
    for i in range(len(genomes)):
        order[starts[genomes[i] + 1]] = i
        starts[genomes[i] + 1] += 1
    for genome in range(len(starts) - 2):
        start, stop = starts[genome], starts[genome + 1]
        gap = (stop - start) // 2  # Shell's sort: most genomes gain a row or two.
        while gap:
            for place in range(start + gap, stop):
                moving = order[place]
                while place - gap >= start and _precedes(added, moving, order[place - gap]):
                    order[place] = order[place - gap]
                    place -= gap
                order[place] = moving
            gap = 1 if gap == 2 else gap * 5 // 11


@inline
def _precedes(added: Array, one: Any, other: Any) -> Any:
    if added[1, one] != added[1, other]:
        return added[1, one] < added[1, other]
    return added[0, one] < added[0, other]


class Layout(NamedTuple):
    """An edited table: its offsets, the runs to copy, and the new row of each added one."""

    offsets: Array
    runs: Array
    added: Array


@kernel
def lay_out(
    offsets: Array, drops: Array, starts: Array, order: Array, before: Array, layout: Layout
) -> int:
    """Fill the layout from sorted `drops` and from what `sort_added` left. Returns the runs."""
    runs, copied, shift, drop = 0, 0, 0, 0
    layout.offsets[0] = 0
    for genome in range(len(offsets) - 1):
        add, stop = starts[genome], offsets[genome + 1]
        while True:
            next_add = before[order[add]] if add < starts[genome + 1] else _NEVER
            next_drop = drops[drop] if drop < len(drops) and drops[drop] < stop else _NEVER
            row = min(next_add, next_drop)
            if row == _NEVER:
                break
            if row > copied:
                _write_run(layout.runs, runs, copied, shift, row)
                runs, copied = runs + 1, row
            if next_add <= next_drop:
                layout.added[order[add]] = copied + shift
                add, shift = add + 1, shift + 1
            else:
                if row == copied:  # Else it is named twice.
                    copied, shift = copied + 1, shift - 1
                drop += 1
        layout.offsets[genome + 1] = stop + shift
    _write_run(layout.runs, runs, copied, shift, offsets[-1])
    return runs + 1


@inline
def _write_run(runs: Array, run: Any, start: Any, shift: Any, stop: Any) -> None:
    runs[run, 0], runs[run, 1], runs[run, 2] = start, start + shift, stop - start


@kernel
def follow_rows(runs: Array, rows: Array) -> bool:
    """Replace each old row with its new one, or with -1 if it was dropped. Returns if any was."""
    run, dropped = 0, False
    for i in range(len(rows)):
        run = run if runs[run, 0] <= rows[i] else 0
        stride = 1
        while stride:  # Rows mostly rise, so gallop on from the last run.
            ahead = run + stride < len(runs) and runs[run + stride, 0] <= rows[i]
            run, stride = (run + stride, 2 * stride) if ahead else (run, stride >> 1)
        within = rows[i] - runs[run, 0]
        rows[i] = runs[run, 1] + within if 0 <= within < runs[run, 2] else -1
        dropped |= rows[i] < 0
    return dropped


@kernel
def trace_rows(
    offsets: Array, genomes: Array, starts: Array, layout: Layout, renumbering: Renumbering
) -> None:
    """Fill the renumbering for a layout. Uses up `starts`, as `sort_added` left it."""
    runs, ranks = layout.runs, renumbering.ranks
    run, filled = 0, 0
    for genome in range(len(offsets) - 1):
        start, stop, new_start = offsets[genome], offsets[genome + 1], layout.offsets[genome]
        adds = starts[genome + 1] - starts[genome]
        renumbering.offsets[genome] = filled
        if adds == 0 and layout.offsets[genome + 1] - new_start == stop - start:
            continue
        rank, row = 0, start
        while row < stop:
            while run + 1 < len(runs) and runs[run + 1, 0] <= row:
                run += 1
            kept = min(runs[run, 0] + runs[run, 2], stop) - row if runs[run, 0] <= row else 0
            if kept > 0:
                rank = 2 * (runs[run, 1] + row - runs[run, 0] - new_start)
                for step in range(kept):
                    ranks[np.uint64(filled + step)] = rank + 2 * step + 1
                rank, row, filled = rank + 2 * kept, row + kept, filled + kept
            else:
                ranks[filled] = rank
                row, filled = row + 1, filled + 1
        starts[genome] = filled
        filled += adds
    renumbering.offsets[-1] = filled
    for i in range(len(genomes)):
        genome = genomes[i]
        ranks[starts[genome]] = 2 * (layout.added[i] - layout.offsets[genome]) + 1
        starts[genome] += 1


@kernel
def renumber(
    columns: tuple[Array, ...], offsets: Array, renumbering: Renumbering, start: int, stop: int
) -> None:
    """Point columns of references at the new rows. One to a dropped row becomes -1."""
    for genome in range(start, stop):
        ranks = renumbering.ranks[renumbering.offsets[genome] : renumbering.offsets[genome + 1]]
        for column in range(len(columns) if len(ranks) else 0):
            own = columns[column][offsets[genome] : offsets[genome + 1]]
            for row in range(len(own)):
                if np.uint32(own[row]) < len(ranks):
                    rank = ranks[np.uint32(own[row])]
                    own[row] = rank >> 1 | (rank & 1) - 1
