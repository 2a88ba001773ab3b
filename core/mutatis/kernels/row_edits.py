"""The calls through which a compiled operator edits its genome. Each checks what it is given.

They are routines, so an operator is not compiled with them. Rows keep their numbers until the move
is committed: a dropped row is only flagged, and an added one waits after the last.
"""

from typing import Any

import numpy as np
from numpy import float64, int64, uint8

from mutatis.kernels import coordinates as co
from mutatis.kernels import workspace as ws
from mutatis.kernels.callbacks import call
from mutatis.kernels.compiler import helper, inline, same_bits
from mutatis.kernels.keys import NEW_ROW_BRANCH, branch_of, uniform
from mutatis.kernels.memory import clear_bytes, load, store
from mutatis.kernels.workspace import ContractError, Workspace

WAS_SET, WAS_DROPPED = 1, 2


@inline
def write(genome: Workspace, column: int, row: int, value: float) -> None:
    """Set a cell. The value is clipped to the column's bounds."""
    call(genome[ws.WRITE], genome, column, row, same_bits(float64(value), int64))


@inline
def add_row(genome: Workspace, table: int) -> int:
    """Add a row that is born now, and return its number. Its cells take their defaults."""
    return call(genome[ws.ADD_ROW], genome, table, 0, 0)


@inline
def drop_row(genome: Workspace, table: int, row: int) -> None:
    """Delete a row. The others keep their numbers until the move is over."""
    call(genome[ws.DROP_ROW], genome, table, row, 0)


@inline
def revive_row(genome: Workspace, table: int, row: int) -> None:
    """Let an old row be born again: its genes that have a domain start afresh."""
    write(genome, genome[table + ws.BORN], row, ws.generation(genome))
    if genome[ws.DRAW_GENES]:
        call(genome[ws.DRAW_GENES], genome, table, row, 0)


@helper
def flags_of(genome: Workspace, table: int) -> Any:
    """The address of a byte for each row, which says whether the move set it or dropped it."""
    if genome[table + ws.FLAGS] == 0:
        genome[table + ws.FLAGS] = ws.reserve(genome, ws.size(genome, table))
        clear_bytes(genome[table + ws.FLAGS], ws.size(genome, table))
    return genome[table + ws.FLAGS]


@inline
def _flag(genome: Workspace, table: int, row: int, flag: int) -> Any:
    """Count an old row as changed. Returns the flags that it had."""
    address, frozen = flags_of(genome, table) + row, genome[table + ws.FROZEN]
    before = load(address, uint8)
    store(address, uint8, before | flag)
    genome[ws.CHANGED] += before == 0
    if frozen and load(genome[frozen + ws.DATA] + row, uint8):
        genome[ws.SUSPECT] = 1
    return before


def write_routine(genome: Workspace, column: int, row: int, bits: int) -> Any:
    table, value = genome[column + ws.TABLE], same_bits(bits, float64)
    width, kind = genome[column + ws.WIDTH], genome[column + ws.TYPE]
    ws.require_row(genome, table, row)
    if kind == ws.OPAQUE:
        raise ContractError("it writes a column that does not hold plain numbers.")
    if row >= ws.size(genome, table):
        genome[table + ws.UNFILLED] -= genome[column + ws.DEFAULT] == 0
    elif column == genome[table + ws.MAJOR] or column == genome[table + ws.MINOR]:
        raise ContractError("it sets a column that identifies its row. Drop the row and add one.")
    else:
        _flag(genome, table, row, WAS_SET)
        if genome[ws.REPORTING]:
            ws.log(genome, ws.SET, column, row, 0)
    bounds = genome[column + ws.BOUNDS]
    if bounds:
        place = width * (row if row < bounds else bounds - 1)
        low = ws.number_at(genome[column + ws.LOW] + place, width, kind)
        high = ws.number_at(genome[column + ws.HIGH] + place, width, kind)
        value = low if value < low else high if value > high else value
    cell = ws.own_cells(genome, column) + row * width
    ws.put_number(cell, width, kind, value)
    held = ws.number_at(cell, width, kind)
    if kind != ws.REAL and (held != value or (kind == ws.FLAG and held > 1)):
        raise ContractError("it writes a number that its column cannot hold.")
    genome[table + ws.EDITS] |= ws.CELLS_SET if held else ws.CELLS_CLEARED
    labels, referred = genome[column + ws.LABELS], genome[column + ws.REFERS]
    if referred:
        ws.require_row(genome, referred, int64(held))
    if held - held != 0 or (labels and not 0 <= held < labels):
        genome[ws.SUSPECT] = 1
    return 0


def add_routine(genome: Workspace, table: int, _: int, __: int) -> Any:
    added = genome[table + ws.ADDED]
    row = ws.size(genome, table) + added
    if added >= genome[genome[ws.OPTION] + ws.MAY_ADD + genome[table + ws.NUMBER]]:
        raise ContractError("it adds more rows than its `adds` states. Raise that.")
    if genome[table + ws.OUT_START] + row >= genome[table + ws.OUT_STOP]:
        raise ws.RowsFullError
    column = table + ws.TABLE_WORDS
    while column < genome[table + ws.END]:
        width = genome[column + ws.WIDTH]
        cell = ws.own_cells(genome, column) + row * width
        if column == genome[table + ws.BORN]:
            ws.put_whole(cell, width, ws.generation(genome))
        elif genome[column + ws.DEFAULT]:
            ws.copy_cell(cell, genome[column + ws.DEFAULT], width)
        else:
            clear_bytes(cell, width)
            genome[table + ws.UNFILLED] += 1
        column += ws.COLUMN_WORDS
    genome[table + ws.ADDED] += 1
    genome[table + ws.EDITS] |= ws.ROWS_ADDED
    genome[ws.CHANGED] += 1
    if genome[ws.DRAW_GENES]:
        call(genome[ws.DRAW_GENES], genome, table, row, 0)
    return row


def drop_routine(genome: Workspace, table: int, row: int, _: int) -> Any:
    if row < 0 or row >= ws.size(genome, table):
        raise ContractError("it drops a row that the parent does not have.")
    if not genome[ws.PACKED]:
        raise ContractError("it drops a row, but states that it only sets cells.")
    genome[table + ws.DROPPED] += _flag(genome, table, row, WAS_DROPPED) < WAS_DROPPED
    genome[table + ws.EDITS] |= ws.ROWS_DROPPED
    if genome[ws.REPORTING]:
        ws.log(genome, ws.DROP, table, row, 0)
    return 0


def draw_routine(genome: Workspace, table: int, row: int, _: int) -> Any:
    """Give a new or revived row the genes that `genome.new_rows` would."""
    is_old = row < ws.size(genome, table)
    key = branch_of(
        np.uint64(genome[ws.KEY]), NEW_ROW_BRANCH + 2 * genome[table + ws.NUMBER] + is_old
    )
    key += np.uint64(row if is_old else row - ws.size(genome, table))
    column, place = table + ws.TABLE_WORDS, 0
    while column < genome[table + ws.END]:
        domain = co.domain_of(genome, column)
        if genome[column + ws.DOMAIN] and domain[co.DRAWN] >= 0:
            if domain[co.DRAWN]:
                share = uniform(key, -2 - place)
                spread = domain[co.INIT_LOW] * (1 - share) + domain[co.INIT_HIGH] * share
                value = co.value_at(domain, spread * domain[co.SCALE] + domain[co.CENTRE])
            else:
                default = genome[column + ws.DEFAULT]
                value = ws.number_at(default, genome[column + ws.WIDTH], genome[column + ws.TYPE])
            write(genome, column, row, value)
            place += 1
        column += ws.COLUMN_WORDS
    return 0
