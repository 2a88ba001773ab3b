"""The genome in hand: a block of words that says where its columns lie, and how to read them.

The block is a header, and then a record for each table, followed by one for each of its columns.
A table or a column is named by the place of its record, so `genome[table + SIZE]` is a size. A
column is read from the parent until it is first written, and from then on from the children's
arrays, where the child already lies at its final place.
"""

from typing import Any, Protocol

import numpy as np
from numpy import float64, int64

from mutatis.errors import MutatisError
from mutatis.kernels.compiler import helper, inline, same_bits
from mutatis.kernels.memory import load, move_bytes, store
from mutatis.kernels.pointers import Cells, cells, cells_at


# The genome in hand, as the functions of a compiled operator take it.
class Workspace(Cells, Protocol):
    """The genome that a compiled operator is given, to read and to edit."""


(
    # The arrays of a call, with an item for each parent and then for each child.
    GENERATIONS,
    STRENGTHS,
    PARENTS,
    KEYS,
    KINDS,
    MOVES,
    # The program.
    TABLES_END,
    ARRAYS,
    ARRAY_COUNT,
    TURNS,
    TURN_COUNT,
    CHECKS,
    CHECK_COUNT,
    TRIED,
    PACKED,  # Whether children lie end to end, and not where their parents do.
    REPORTING,  # Whether edits are logged for the `apply` hook, and not committed.
    WARY,  # Whether a SUSPECT child ends the run. If not, the hooks check it afterwards.
    TAKES_MATES,  # Whether children gain all their mates' rows.
    SLACK,  # A factor on each table's GROWTH.
    # Routines.
    WRITE,
    ADD_ROW,
    DROP_ROW,
    DRAW_GENES,
    COMMIT,
    SCREEN,
    SCREEN_CONSTANTS,
    # Memory.
    SCRATCH,
    SCRATCH_SIZE,
    SCRATCH_USED,
    LOG,
    LOG_SIZE,
    LOG_USED,
    LOG_DONE,  # How much of the log is of finished children.
    # The child and its move.
    CHILD,
    PARENT,
    OPTION,
    EVENT,
    KEY,
    MOVE,
    _,
    LOCUS,
    _,
    CHANGED,
    SUSPECT,  # Set when a child may be illegal. The hooks then make it again, and say why.
    LAST_MARK,  # The place and the rank of the mark that was last found, since the last count.
    LAST_RANK,
    HEADER,
) = range(47)

(
    END,  # Of its columns' records.
    NUMBER,
    OFFSETS,
    MATE_OFFSETS,
    OUT_OFFSETS,
    GROWTH,  # The rows that the children's arrays have to spare for each child.
    FROZEN,  # These four are columns, or 0.
    BORN,
    MAJOR,
    MINOR,
    REFERRED,
    START,
    SIZE,
    MATE_START,
    MATE_SIZE,
    OUT_START,
    OUT_STOP,
    LARGEST,
    ADDED,
    UNFILLED,  # The cells of added rows that have no default, and were not written yet.
    DROPPED,
    FLAGS,  # A byte for each row that the move set or dropped; 0 until there is one.
    PLACES,  # In a table with no key, the row that each added one goes before; 0 for the end.
    RENUMBERED,  # While a move is committed, each row's new number; 0 if no row moved.
    EDITS,  # The kinds of edit that the last move made. Before any move, all of them.
    TABLE_WORDS,
) = range(26)

(
    DATA,
    WIDTH,
    TYPE,
    TABLE,
    SOURCE,
    MATE,
    OUT,
    REFERS,
    DEFAULT,  # The address of a cell, or 0.
    LABELS,
    LOW,  # The addresses of BOUNDS cells each.
    HIGH,
    BOUNDS,
    DOMAIN,  # The address of the numbers in `coordinates`, or 0.
    COLUMN_WORDS,
) = range(15)

# A column's TYPE. With its WIDTH, that says how to read it.
REAL, SIGNED, UNSIGNED, FLAG, OPAQUE = range(5)
# The bits of a table's EDITS. A cell is CLEARED if it is set to 0.
ROWS_ADDED, ROWS_DROPPED, CELLS_SET, CELLS_CLEARED = 1, 2, 4, 8
# An option of a turn: an operator's routine, and after MAY_ADD a number for each table.
FUNCTION, CONSTANTS, ROUNDS, INPUTS, EDITS_ROWS, MAY_ADD = range(6)
# An entry of the log is (event, child, value, locus, locus). An event is a turn, a round, one of
# these kinds, and an option. Kinds below MOVED count the options that had no move.
ENTRY_WORDS, KIND_SHIFT, ROUND_SHIFT, TURN_SHIFT = 5, 8, 16, 40
MOVED, NOTED, SET, DROP = 128, 129, 254, 255
MOST_OPTIONS = 64


class ContractError(MutatisError):
    """A compiled operator did what it may not."""


class ScratchFullError(Exception):
    """The driver needs more scratch space. It is given more, and goes on."""


class LogFullError(Exception):
    """The same for the log."""


class RowsFullError(Exception):
    """The same for the children's arrays."""


@inline
def size(genome: Workspace, table: int) -> int:
    """How many rows a table had when the move began."""
    return genome[table + SIZE]  # type: ignore[no-any-return]


@inline
def may_have_gained(genome: Workspace, table: int) -> tuple[Any, Any]:
    """For a screen: whether the last move added rows, and whether it set a cell to other than 0."""
    return genome[table + EDITS] & ROWS_ADDED != 0, genome[table + EDITS] & CELLS_SET != 0


@inline
def is_edited(genome: Workspace, table: int) -> Any:
    """For a screen: whether the last move edited a table at all."""
    return genome[table + EDITS] != 0


@inline
def generation(genome: Workspace) -> int:
    """The child's generation."""
    return int(int64(load(genome[GENERATIONS] + 4 * genome[PARENT], np.int32)))


@inline
def strength(genome: Workspace) -> float:
    """The child's factor on the size of parameter steps."""
    return load(genome[STRENGTHS] + 8 * genome[PARENT], float64)  # type: ignore[no-any-return]


@inline
def input_at(genome: Workspace, slot: int) -> Any:
    """The address of one of the operator's inputs, or 0 if that is None."""
    return genome[genome[genome[OPTION] + INPUTS] + slot]


@inline
def input_rows(genome: Workspace, slot: int, table: int, kind: Any) -> tuple[Any, Cells]:
    """Whether an input by row is given, and its items for the genome in hand."""
    address = input_at(genome, slot)
    rows = cells_at(address, kind, genome[table + START] + size(genome, table))
    return address != 0, cells(rows, genome[table + START])


@inline
def context_value(genome: Workspace, slot: int) -> float:
    """The child's number in a context that `Binding.context` named."""
    return load(input_at(genome, slot) + 8 * genome[PARENT], float64)  # type: ignore[no-any-return]


@inline
def cells_of(genome: Workspace, column: int, kind: Any) -> Cells:
    """A column's cells, to be read, given their type. An edit of the column ends the view."""
    return cells_at(genome[column + DATA], kind, size(genome, genome[column + TABLE]))


@inline
def reserve(genome: Workspace, count: int) -> Any:
    """The address of this many bytes of scratch space, on a cache line of their own."""
    start = genome[SCRATCH_USED]
    genome[SCRATCH_USED] = stop = start + ((count + 63) & -64)
    if stop > genome[SCRATCH_SIZE]:
        raise ScratchFullError
    return genome[SCRATCH] + start


@inline
def marks(genome: Workspace, count: int) -> Cells:
    """Bytes of scratch space. `select_move` finds what `count_moves` left, if it asks alike."""
    return cells_at(reserve(genome, count), np.uint8, count)


@helper
def count_marks(marked: Cells, count: int) -> int:
    """How many of the first `count` marks are set. Each is 0 or 1; or this is their sum."""
    total = np.uint32(0)
    for row in range(count):
        total = np.uint32(total + marked[row])
    return int(int64(total))


@inline
def find_mark(marked: Cells, rank: int) -> int:
    """The place of the `rank`-th mark that is set."""
    row = 0
    while rank >= marked[row]:
        row, rank = row + 1, rank - marked[row]
    return row


@inline
def find_next_mark(genome: Workspace, marked: Cells, rank: int) -> Any:
    """`find_mark`, which goes on from the last one found, so that listing all moves is linear."""
    row, passed = (genome[LAST_MARK], genome[LAST_RANK]) if rank >= genome[LAST_RANK] else (0, 0)
    row += find_mark(cells(marked, row), rank - passed)
    genome[LAST_MARK], genome[LAST_RANK] = row, rank
    return row


@helper
def whole_at(address: int, width: int, kind: int) -> Any:
    """The whole number in a cell."""
    if width == 4:
        number = int64(load(address, np.int32))
    elif width == 8:
        return load(address, int64)
    else:
        number = int64(load(address, np.int8)) if width == 1 else int64(load(address, np.int16))
    return number if kind == SIGNED else number & ((1 << 8 * width) - 1)


@helper
def number_at(address: int, width: int, kind: int) -> Any:
    """The number in a cell."""
    if kind == REAL:
        return float64(load(address, np.float32)) if width == 4 else load(address, float64)
    if kind == OPAQUE:
        raise ContractError("it reads a column that does not hold plain numbers.")
    return float64(whole_at(address, width, kind))


@helper
def put_whole(address: int, width: int, number: Any) -> None:
    """Put a whole number, or the bits of any other, in a cell of 1, 2, 4 or 8 bytes."""
    if width == 4:
        store(address, np.int32, number)
    elif width == 8:
        store(address, int64, number)
    elif width == 1:
        store(address, np.int8, number)
    else:
        store(address, np.int16, number)


@inline
def put_number(address: int, width: int, kind: int, number: float) -> None:
    """Put a number in a cell."""
    bits = (
        int64(same_bits(np.float32(number), np.int32)) if width == 4 else same_bits(number, int64)
    )
    put_whole(address, width, bits if kind == REAL else int64(number))


@inline
def copy_cell(target: int, source: int, width: int) -> None:
    """Copy a cell of any type."""
    if width == 4:
        store(target, np.int32, load(source, np.int32))
    elif width == 1:
        store(target, np.int8, load(source, np.int8))
    else:
        move_bytes(target, source, width)


@inline
def require_row(genome: Workspace, table: int, row: Any) -> None:
    """Refuse a row that the table neither has nor is gaining."""
    if row < 0 or row >= genome[table + SIZE] + genome[table + ADDED]:
        raise ContractError("it names a row that the genome does not have.")


@helper
def read(genome: Workspace, column: int, row: int) -> float:
    """A cell, as a float. That holds whole numbers of up to 53 bits exactly."""
    require_row(genome, genome[column + TABLE], row)
    return peek(genome, column, row)  # type: ignore[no-any-return]


@inline
def peek(genome: Workspace, column: int, row: int) -> Any:
    """`read`, with no check of the row."""
    width = genome[column + WIDTH]
    return number_at(genome[column + DATA] + row * width, width, genome[column + TYPE])


@inline
def read_mate(genome: Workspace, column: int, row: int, expressed: int) -> Any:
    """A cell of the mate; NaN if it has no such row, or the input `expressed` does not flag it."""
    table, width, flags = (
        genome[column + TABLE],
        genome[column + WIDTH],
        input_at(genome, expressed),
    )
    place = genome[table + MATE_START] + row
    if not 0 <= row < genome[table + MATE_SIZE] or (flags and not load(flags + place, np.uint8)):
        return np.nan
    return number_at(genome[column + MATE] + place * width, width, genome[column + TYPE])


@inline
def tally(genome: Workspace, changed: int) -> Any:
    """Count genes that were rewritten towards the move's record. Returns the count so far."""
    genome[CHANGED] += changed
    return genome[CHANGED]


@inline
def out_of(genome: Workspace, column: int) -> Any:
    """The address of the child's own cells of a column."""
    if genome[column + OUT] == 0:
        raise ContractError("it writes a column that it did not state.")
    start = genome[genome[column + TABLE] + OUT_START]
    return genome[column + OUT] + start * genome[column + WIDTH]


@inline
def own_cells(genome: Workspace, column: int) -> Any:
    """The same, once they hold the column. From then on they may be written."""
    out = out_of(genome, column)
    if genome[column + DATA] != out:
        count = size(genome, genome[column + TABLE]) * genome[column + WIDTH]
        move_bytes(out, genome[column + DATA], count)
        genome[column + DATA] = out
    return out


@inline
def put(genome: Workspace, column: int, row: int, value: float) -> None:
    """Set a cell of a column that the operator `rewrites`, with no check."""
    width = genome[column + WIDTH]
    put_number(own_cells(genome, column) + row * width, width, genome[column + TYPE], value)


@inline
def overwrite(genome: Workspace, column: int) -> tuple[Any, Any]:
    """The addresses of a column as it is, and of other cells, which the caller must all write."""
    old, out = genome[column + DATA], out_of(genome, column)
    if old == out:  # A loop that wrote where it reads would not vectorise.
        count = size(genome, genome[column + TABLE]) * genome[column + WIDTH]
        old = reserve(genome, count)
        move_bytes(old, out, count)
    genome[column + DATA] = out
    return old, out


@helper
def log(genome: Workspace, kind: int, value: int, first: int, second: int) -> None:
    """Append an entry for the move in hand."""
    used = genome[LOG_USED]
    if used == genome[LOG_SIZE]:
        raise LogFullError
    entry = cells_at(genome[LOG] + 8 * ENTRY_WORDS * used, int64, ENTRY_WORDS)
    entry[0], entry[1], entry[2] = genome[EVENT] | kind << KIND_SHIFT, genome[CHILD], value
    entry[3], entry[4], genome[LOG_USED] = first, second, used + 1


@inline
def note(genome: Workspace, name: int, value: int) -> None:
    """Add a whole number to a list in the child's record. `name` is a place in `notes`."""
    log(genome, NOTED + name, value, 0, 0)
