"""The one place where rows move: it closes the gaps of dropped rows, and sorts in the added ones.

It works in place, on a child that already lies in the children's arrays. References follow their
rows, and one to a dropped row becomes -1.
"""

from typing import Any

import numpy as np
from numpy import int32, int64

from mutatis.kernels import workspace as ws
from mutatis.kernels.compiler import helper, inline
from mutatis.kernels.memory import load, move_bytes
from mutatis.kernels.pointers import Cells, cells_at
from mutatis.kernels.row_edits import WAS_DROPPED
from mutatis.kernels.workspace import Workspace

_ROWS_A_MOVE = 12  # So many rows are copied one by one in the time that one run takes to move.


def commit_routine(genome: Workspace, _: int, __: int, ___: int) -> Any:
    table = ws.HEADER
    while table < genome[ws.TABLES_END]:
        added, kept = genome[table + ws.ADDED], ws.size(genome, table) - genome[table + ws.DROPPED]
        genome[table + ws.RENUMBERED] = 0
        if genome[table + ws.DROPPED]:
            _close_gaps(genome, table)
        # Keys may be references, so those to earlier tables come first.
        _follow(genome, table, kept + added, ws.HEADER, table)
        if added or genome[table + ws.DROPPED]:
            order = cells_at(ws.reserve(genome, 8 * added), int64, added)
            before = cells_at(ws.reserve(genome, 8 * added), int64, added)
            if added:
                _place(genome, table, kept, order, before)
                if added > 2 and added * _ROWS_A_MOVE > kept:
                    _permute(genome, table, kept, order, before)
                else:
                    _sort_in(genome, table, kept, order, before)
            if genome[table + ws.REFERRED]:
                _renumber(genome, table, order, before)
                _follow(genome, table, kept + added, table, table + 1)
        table = genome[table + ws.END]
    table = ws.HEADER
    while table < genome[ws.TABLES_END]:
        genome[table + ws.SIZE] += genome[table + ws.ADDED] - genome[table + ws.DROPPED]
        genome[table + ws.ADDED], genome[table + ws.DROPPED], genome[table + ws.FLAGS] = 0, 0, 0
        table = genome[table + ws.END]
    return 0


@inline
def _close_gaps(genome: Workspace, table: int) -> None:
    size = ws.size(genome, table)
    flags, end = cells_at(genome[table + ws.FLAGS], np.uint8, size), size + genome[table + ws.ADDED]
    start, filled = 0, 0
    while start < end:
        stop = start
        while stop < size and flags[stop] < WAS_DROPPED:
            stop += 1
        stop = end if stop >= size else stop
        column = table + ws.TABLE_WORDS
        while stop > start and column < genome[table + ws.END]:
            width, out = genome[column + ws.WIDTH], ws.out_of(genome, column)
            source = genome[column + ws.DATA] + start * width
            if source != out + filled * width:
                move_bytes(out + filled * width, source, (stop - start) * width)
            column += ws.COLUMN_WORDS
        start, filled = stop + 1, filled + stop - start
    column = table + ws.TABLE_WORDS
    while column < genome[table + ws.END]:
        genome[column + ws.DATA] = ws.out_of(genome, column)
        column += ws.COLUMN_WORDS


@helper
def _follow(genome: Workspace, table: int, rows: int, first: int, last: int) -> None:
    """Renumber a table's references to the tables from `first` up to `last`."""
    column = table + ws.TABLE_WORDS
    while column < genome[table + ws.END]:
        referred = genome[column + ws.REFERS]
        if first <= referred < last and genome[referred + ws.RENUMBERED]:
            count = ws.size(genome, referred) + genome[referred + ws.ADDED]
            numbers = cells_at(genome[referred + ws.RENUMBERED], int32, count)
            data, width = ws.own_cells(genome, column), genome[column + ws.WIDTH]
            if width == 4 and genome[column + ws.TYPE] == ws.SIGNED:  # It is the usual type.
                genome[ws.SUSPECT] |= _look_up(data, rows, 4, ws.SIGNED, numbers, count)
            else:
                kind = genome[column + ws.TYPE]
                genome[ws.SUSPECT] |= _look_up(data, rows, width, kind, numbers, count)
        column += ws.COLUMN_WORDS


@inline
def _look_up(data: int, rows: int, width: int, kind: int, numbers: Cells, count: int) -> bool:
    """Replace each reference with its number. Returns whether any is to a dropped row."""
    signs = 0
    for row in range(rows):
        old = ws.whole_at(data + row * width, width, kind)
        new: Any = int64(numbers[old]) if np.uint64(old) < np.uint64(count) else old
        ws.put_whole(data + row * width, width, new)
        signs |= new
    return signs < 0


@inline
def _place_given(genome: Workspace, table: int, row: int) -> Any:
    """In a table with no key, the kept row that an added one goes before."""
    kept, places = ws.size(genome, table) - genome[table + ws.DROPPED], genome[table + ws.PLACES]
    return load(places + 8 * (row - kept), int64) if places else kept


@helper
def _compare(genome: Workspace, table: int, one: int, other: int) -> Any:
    """Below 0 if the row `one` has the lower key, and 0 if the two have the same."""
    if genome[table + ws.MAJOR] == 0:  # Added rows for one place keep their order.
        apart = _place_given(genome, table, one) - _place_given(genome, table, other)
        return apart if apart else one - other
    order: Any = 0  # With no early return, a search has no branch to guess.
    for key in range(ws.MAJOR, ws.MINOR + 1):
        column = genome[table + key]
        data, width = genome[column + ws.DATA], genome[column + ws.WIDTH]
        first = ws.whole_at(data + one * width, width, genome[column + ws.TYPE])
        second = ws.whole_at(data + other * width, width, genome[column + ws.TYPE])
        order = 2 * order + int64(first > second) - int64(first < second)
    return order


@inline
def _place(genome: Workspace, table: int, kept: int, order: Cells, before: Cells) -> None:
    """List the added rows in their final order, each with the kept row that it goes before."""
    added, is_rising = genome[table + ws.ADDED], True
    for i in range(added):
        order[i] = i
        is_rising = is_rising and (i == 0 or _compare(genome, table, kept + i, kept + i - 1) > 0)
    gap = 0 if is_rising else added >> 1
    while gap:  # Shell's sort: most genomes gain a row or two.
        for place in range(gap, added):
            moving = order[place]
            while (
                place >= gap
                and _compare(genome, table, kept + moving, kept + order[place - gap]) < 0
            ):
                order[place], place = order[place - gap], place - gap
            order[place] = moving
        gap = 1 if gap == 2 else gap * 5 // 11
    # Hwang and Lin's merge: strides of the mean gap between added rows, then halves of one.
    low, stride = 0, kept // added
    for i in range(added):
        row, high = kept + order[i], kept
        if genome[table + ws.MAJOR] == 0:
            low = high = _place_given(genome, table, row)
        while low < high:
            middle = low + stride if high == kept and low + stride < kept else (low + high) >> 1
            found = _compare(genome, table, middle, row)
            genome[ws.SUSPECT] |= found == 0
            low, high = (middle + 1, high) if found < 0 else (low, middle)
        before[i] = low
        if i and not is_rising and _compare(genome, table, row, kept + order[i - 1]) == 0:
            genome[ws.SUSPECT] = 1


@inline
def _sort_in(genome: Workspace, table: int, kept: int, order: Cells, before: Cells) -> None:
    added, column = genome[table + ws.ADDED], table + ws.TABLE_WORDS
    while column < genome[table + ws.END]:
        data, width, used = (
            genome[column + ws.DATA],
            genome[column + ws.WIDTH],
            genome[ws.SCRATCH_USED],
        )
        waiting, stop, i = ws.reserve(genome, added * width), kept, added
        move_bytes(waiting, data + kept * width, added * width)
        while i:
            i -= 1
            start = data + before[i] * width
            if before[i] < stop:
                move_bytes(start + (i + 1) * width, start, (stop - before[i]) * width)
            ws.copy_cell(start + i * width, waiting + order[i] * width, width)
            stop = before[i]
        genome[ws.SCRATCH_USED] = used
        column += ws.COLUMN_WORDS


@inline
def _permute(genome: Workspace, table: int, kept: int, order: Cells, before: Cells) -> None:
    """`_sort_in`, for added rows that lie so close that the runs between them are short."""
    added, column = genome[table + ws.ADDED], table + ws.TABLE_WORDS
    rows, start = kept + added, genome[ws.SCRATCH_USED]
    origins = cells_at(ws.reserve(genome, 4 * rows), int32, rows)
    for row in range(rows):
        origins[row] = -1
    for i in range(added):
        origins[before[i] + i] = kept + order[i]
    old = 0
    for row in range(rows):
        is_old = origins[row] < 0
        origins[row], old = origins[row] + is_old * (old + 1), old + is_old
    used = genome[ws.SCRATCH_USED]
    while column < genome[table + ws.END]:
        data, width = genome[column + ws.DATA], genome[column + ws.WIDTH]
        waiting, genome[ws.SCRATCH_USED] = ws.reserve(genome, rows * width), used
        move_bytes(waiting, data, rows * width)
        for row in range(before[0], rows):
            ws.copy_cell(data + row * width, waiting + origins[row] * width, width)
        column += ws.COLUMN_WORDS
    genome[ws.SCRATCH_USED] = start


@inline
def _renumber(genome: Workspace, table: int, order: Cells, before: Cells) -> None:
    size, added = ws.size(genome, table), genome[table + ws.ADDED]
    genome[table + ws.RENUMBERED] = address = ws.reserve(genome, 4 * (size + added))
    numbers = cells_at(address, int32, size + added)
    flags, kept, passed = cells_at(genome[table + ws.FLAGS], np.uint8, size), 0, 0
    for row in range(size):
        while passed < added and before[passed] <= kept:
            passed += 1
        stays = genome[table + ws.DROPPED] == 0 or flags[row] < WAS_DROPPED
        numbers[row], kept = (kept + passed if stays else -1), kept + stays
    for i in range(added):
        numbers[size + order[i]] = before[i] + i
