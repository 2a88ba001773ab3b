"""The driver: it takes each genome through a program, writes the child once, and logs its moves.

A program is data in the workspace: turns, each a choice among operators, which are routines. So
the driver is compiled once, for every plan and every encoding.
"""

from typing import Any

from numpy import float64, int64, uint8, uint64

from mutatis.kernels import workspace as ws
from mutatis.kernels.callbacks import call
from mutatis.kernels.compiler import Array, helper, inline, kernel, same_bits
from mutatis.kernels.keys import CHANCE_BRANCH, branch_of, draw_at, draw_first, pick, uniform
from mutatis.kernels.memory import clear_bytes, load, move_bytes, vector_in
from mutatis.kernels.pointers import cells, cells_at
from mutatis.kernels.workspace import ContractError, Workspace

# What an operator's routine is asked to do.
COUNT, SELECT, LOCATE, MAKE = range(4)
# A turn. OPTIONS, WEIGHTS and PATH are addresses. PATH lists the branches that lead to its key.
OPTIONS, WEIGHTS, OPTION_COUNT, PROBABILITY, CHANCES, PATH, DEPTH, TURN_WORDS = range(8)
# A move that was drawn for a brood.
RANK, FRESH_KEY, FIRST, _, DRAWN_WORDS = range(5)


class UnusualArrayError(Exception):
    """An array is strided, or is not of its column's type. Once converted, it will do."""


@helper
def _attach(genome: Workspace, arrays: int, scratch: Array) -> None:
    """Note the address of each vector in a tuple, where the program says.

    The program has four words for each: that place, its width, its kind, and whether an empty one
    stands for None.
    """
    for i in range(genome[ws.ARRAY_COUNT]):
        place, (address, length, stride, kind) = genome[ws.ARRAYS] + 4 * i, vector_in(arrays, i)
        if length and (kind != genome[place + 2] or stride != genome[place + 1]):
            raise UnusualArrayError
        genome[genome[place]] = 0 if genome[place + 3] and not length else address
    genome[ws.TRIED] = start = int64(scratch.ctypes.data)
    genome[ws.SCRATCH] = start + ws.MOST_OPTIONS
    genome[ws.SCRATCH_SIZE] = len(scratch) - ws.MOST_OPTIONS


@inline
def _item(address: int, index: int) -> Any:
    return load(address + 8 * index, int64)


@inline
def _parent_of(genome: Workspace, child: int) -> Any:
    return _item(genome[ws.PARENTS], child) if genome[ws.PARENTS] else child


@helper
def _take_up(genome: Workspace, child: int) -> None:
    """Point the workspace at a child's parent."""
    parent, table = _parent_of(genome, child), ws.HEADER
    genome[ws.CHILD], genome[ws.PARENT] = child, parent
    while table < genome[ws.TABLES_END]:
        genome[table + ws.START] = start = _item(genome[table + ws.OFFSETS], parent)
        genome[table + ws.SIZE] = _item(genome[table + ws.OFFSETS], parent + 1) - start
        genome[table + ws.ADDED], genome[table + ws.DROPPED] = 0, 0
        genome[table + ws.FLAGS], genome[table + ws.UNFILLED] = 0, 0
        genome[table + ws.EDITS] = -1
        if not genome[ws.PACKED]:
            genome[table + ws.OUT_START] = start
        elif genome[table + ws.OUT_START] + genome[table + ws.SIZE] > genome[table + ws.OUT_STOP]:
            raise ws.RowsFullError
        mates = genome[table + ws.MATE_OFFSETS]
        if mates:
            genome[table + ws.MATE_START] = _item(mates, parent)
            genome[table + ws.MATE_SIZE] = _item(mates, parent + 1) - _item(mates, parent)
        column = table + ws.TABLE_WORDS
        while column < genome[table + ws.END]:
            genome[column + ws.DATA] = (
                genome[column + ws.SOURCE] + start * genome[column + ws.WIDTH]
            )
            column += ws.COLUMN_WORDS
        table = column


@helper
def _first_row(genome: Workspace, table: int, child: int) -> Any:
    """Where a child would start if all before it took the room that they have."""
    offsets, rows = genome[table + ws.OFFSETS], child * genome[table + ws.GROWTH] * genome[ws.SLACK]
    if genome[ws.TAKES_MATES]:
        rows += _item(genome[table + ws.MATE_OFFSETS], child)
    if not genome[ws.PARENTS]:
        return rows + _item(offsets, child)
    for earlier in range(child):
        parent = _parent_of(genome, earlier)
        rows += _item(offsets, parent + 1) - _item(offsets, parent)
    return rows


@inline
def _run(genome: Workspace, phase: int, rank: int) -> Any:
    option, genome[ws.SCRATCH_USED] = genome[ws.OPTION], 0
    if phase == COUNT:
        genome[ws.LAST_MARK], genome[ws.LAST_RANK] = 0, 0
    return call(genome[option + ws.FUNCTION], genome, genome[option + ws.CONSTANTS], phase, rank)


@helper
def _make(genome: Workspace) -> None:
    """Make the move in hand, log it, and commit and screen the child."""
    genome[ws.CHANGED], table = 0, ws.HEADER
    while table < genome[ws.TABLES_END]:
        genome[table + ws.EDITS], table = 0, genome[table + ws.END]
    _run(genome, MAKE, 0)
    ws.log(genome, ws.MOVED, genome[ws.CHANGED], genome[ws.LOCUS], genome[ws.LOCUS + 1])
    if genome[genome[ws.OPTION] + ws.EDITS_ROWS]:
        table = ws.HEADER
        while table < genome[ws.TABLES_END]:
            if genome[table + ws.UNFILLED] > 0:
                raise ContractError("it adds a row, and leaves out a cell that has no default.")
            genome[table + ws.UNFILLED] = 0
            table = genome[table + ws.END]
        if not genome[ws.REPORTING]:
            call(genome[ws.COMMIT], genome, 0, 0, 0)
            if genome[ws.SCREEN] and not genome[ws.SUSPECT]:  # It may trust keys and references.
                genome[ws.SCRATCH_USED] = 0
                genome[ws.SUSPECT] |= call(
                    genome[ws.SCREEN], genome, genome[ws.SCREEN_CONSTANTS], 0, 0
                )


@helper
def _attempt(genome: Workspace, key: Any, tries: int) -> Any:
    """Draw one of the operator's moves and make it. Returns whether there was one."""
    count = _run(genome, COUNT, 0)
    if count <= 0:
        ws.log(genome, tries, -count, 0, 0)
        return False
    rank, genome[ws.KEY] = draw_first(key, count)
    _run(genome, SELECT, rank)
    _make(genome)
    return True


@inline
def _take_turn(genome: Workspace, number: int, key: Any) -> None:
    turn = genome[ws.TURNS] + number * TURN_WORDS
    options, moved = genome[turn + OPTION_COUNT], False
    if genome[ws.MOVES] and options:  # The first move is given.
        genome[ws.OPTION], genome[ws.EVENT] = (
            _item(genome[turn + OPTIONS], 0),
            number << ws.TURN_SHIFT,
        )
        _take_move(genome)
        genome[ws.KEY], moved = key, True
        _make(genome)
    else:
        for depth in range(genome[turn + DEPTH]):
            key = branch_of(key, _item(genome[turn + PATH], depth))
        if genome[turn + CHANCES]:
            chance = load(genome[genome[turn + CHANCES]] + 8 * genome[ws.PARENT], float64)
            options *= uniform(key, -2 - CHANCE_BRANCH) < chance
        clear_bytes(genome[ws.TRIED], ws.MOST_OPTIONS)
        tried = cells_at(genome[ws.TRIED], uint8, ws.MOST_OPTIONS)
        probability = same_bits(genome[turn + PROBABILITY], float64)
        weights = cells_at(genome[turn + WEIGHTS], float64, options)
        for tries in range(options):
            choice = 0
            if options > 1 or probability < 1:
                choice = pick(key, weights, options, probability, tried)
            if choice < 0:
                break
            genome[ws.OPTION] = _item(genome[turn + OPTIONS], choice)
            genome[ws.EVENT] = number << ws.TURN_SHIFT | choice
            moved = _attempt(genome, key, tries)
            if moved:
                break
    again = 1
    while moved and again < genome[genome[ws.OPTION] + ws.ROUNDS] and not genome[ws.SUSPECT]:
        genome[ws.EVENT] += 1 << ws.ROUND_SHIFT
        moved, again = _attempt(genome, branch_of(key, again), 0), again + 1


@inline
def _take_move(genome: Workspace) -> None:
    for half in range(2):
        genome[ws.MOVE + half] = _item(genome[ws.MOVES], 2 * genome[ws.CHILD] + half)


@inline
def _put_down(genome: Workspace) -> None:
    """Check the child's values, and copy the columns that no move wrote."""
    for i in range(genome[ws.CHECK_COUNT]):
        check = genome[ws.CHECKS] + 2 * i
        genome[ws.SUSPECT] |= call(genome[check], genome, genome[check + 1], 0, 0)
    table = ws.HEADER
    while table < genome[ws.TABLES_END]:
        column = table + ws.TABLE_WORDS
        while column < genome[table + ws.END]:
            if genome[column + ws.OUT] and not (genome[ws.REPORTING] and genome[ws.PACKED]):
                ws.own_cells(genome, column)
            column += ws.COLUMN_WORDS
        if genome[ws.PACKED]:
            rows = genome[table + ws.SIZE] + genome[table + ws.ADDED]
            genome[table + ws.OUT_START] += rows
            ends = cells_at(genome[table + ws.OUT_OFFSETS] + 8, int64, genome[ws.CHILD] + 1)
            ends[genome[ws.CHILD]] = genome[table + ws.OUT_START]
            if rows > genome[table + ws.LARGEST]:
                genome[table + ws.LARGEST] = rows
        table = column


@kernel
def drive(
    workspace: Array, arrays: int, scratch: Array, log: Array, first: int, start: int, stop: int
) -> bool:
    """Make the children from `start`, in the range from `first`. Returns whether all are legal."""
    genome, table = cells(workspace, 0), ws.HEADER
    _attach(genome, arrays, scratch)
    genome[ws.LOG], genome[ws.LOG_SIZE], genome[ws.LOG_USED] = (
        log.ctypes.data,
        len(log),
        genome[ws.LOG_DONE],
    )
    while genome[ws.PACKED] and start == first and table < genome[ws.TABLES_END]:
        genome[table + ws.OUT_START] = _first_row(genome, table, first)
        genome[table + ws.OUT_STOP] = _first_row(genome, table, stop)
        table = genome[table + ws.END]
    for child in range(start, stop):
        _take_up(genome, child)
        turn, end = 0, genome[ws.TURN_COUNT]
        if genome[ws.KINDS]:
            turn = _item(genome[ws.KINDS], child)
            end = turn + 1
        while turn < end and not genome[ws.SUSPECT] & genome[ws.WARY]:
            _take_turn(genome, turn, uint64(_item(genome[ws.KEYS], child)))
            turn += 1
        _put_down(genome)
        if genome[ws.SUSPECT] & genome[ws.WARY]:
            return False
        genome[ws.LOG_DONE] = genome[ws.LOG_USED]
    return True


@kernel
def close_up(workspace: Array, first: int, stop: int) -> None:
    """Move the children of one thread's range down to those of the range before."""
    genome, table = cells(workspace, 0), ws.HEADER
    while table < genome[ws.TABLES_END]:
        offsets = cells_at(genome[table + ws.OUT_OFFSETS], int64, stop + 1)
        old, new = _first_row(genome, table, first), offsets[first]
        column = table + ws.TABLE_WORDS
        while old > new and column < genome[table + ws.END]:
            out, width = genome[column + ws.OUT], genome[column + ws.WIDTH]
            move_bytes(out + new * width, out + old * width, (offsets[stop] - old) * width)
            column += ws.COLUMN_WORDS
        for child in range(first, stop):
            offsets[child + 1] -= old - new
        table = genome[table + ws.END]


@kernel
def ask(
    workspace: Array, arrays: int, scratch: Array, phase: int, answers: Array, start: int, stop: int
) -> None:
    """For the hooks: put one operator's COUNT, SELECT or LOCATE to some genomes.

    MOVES has the ranks to select, or the moves to locate.
    """
    genome, counted, count = cells(workspace, 0), -1, 0
    _attach(genome, arrays, scratch)
    for child in range(start, stop):
        genome[ws.CHILD] = child
        if _parent_of(genome, child) != counted:  # Listing a genome's moves counts them once.
            _take_up(genome, child)
            count = _run(genome, COUNT, 0) if phase != LOCATE else 0
            counted = genome[ws.PARENT]
        answer, place = cells(answers, child), ws.MOVE if phase == SELECT else ws.LOCUS
        if phase == COUNT:
            answer[0] = count
            continue
        if phase == SELECT and not 0 <= _item(genome[ws.MOVES], child) < count:
            raise ContractError("it is asked for a move past the last.")
        if phase == LOCATE:
            _take_move(genome)
        _run(genome, phase, _item(genome[ws.MOVES], child))
        answer[0], answer[1] = genome[place], genome[place + 1]


@kernel
def draw_moves(
    workspace: Array,
    arrays: int,
    scratch: Array,
    wanted: Array,
    drawn: Array,
    start: int,
    stop: int,
) -> None:
    """For a brood: draw so many moves of each turn's operator on each genome, with one count.

    `drawn` has the shape (genomes, all that are wanted, DRAWN_WORDS). A rank of -1 is no move.
    """
    genome = cells(workspace, 0)
    _attach(genome, arrays, scratch)
    for parent in range(start, stop):
        _take_up(genome, parent)
        entry = cells(drawn, parent * drawn.shape[1] * DRAWN_WORDS)
        for number in range(len(wanted)):
            turn = genome[ws.TURNS] + number * TURN_WORDS
            key = branch_of(_item(genome[ws.KEYS], parent), _item(genome[turn + PATH], 0))
            genome[ws.OPTION] = _item(genome[turn + OPTIONS], 0)
            count = _run(genome, COUNT, 0)
            for place in range(wanted[number]):
                entry[RANK] = -1
                if count > 0:
                    entry[RANK], entry[FRESH_KEY] = draw_at(key, count, place)
                    _run(genome, SELECT, entry[RANK])
                    entry[FIRST], entry[FIRST + 1] = genome[ws.MOVE], genome[ws.MOVE + 1]
                entry = cells(entry, DRAWN_WORDS)
