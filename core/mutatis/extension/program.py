"""A program for the driver: it is assembled once, and each run gives it a call's arrays."""

import threading
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.extension.binding import Binding, Input
from mutatis.extension.encoding import Encoding
from mutatis.genome.batch import Batch
from mutatis.genome.population import Population
from mutatis.genome.table import Table
from mutatis.genome.values import outside_bounds
from mutatis.kernels import driver, row_edits, settling
from mutatis.kernels import workspace as ws
from mutatis.kernels.callbacks import address_of, bits_of, routine, with_constants
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import aligned
from mutatis.kernels.threads import spread

ANY_NUMBER = 1 << 31  # Of rows that a move may add.
_NOTHING = np.empty(0, np.int64)
_USUAL_SCRATCH, _MOST_SCRATCH_KEPT = 1 << 18, 1 << 23
_USUAL_GROWTH = 16  # Room for each child at first, where a program may add more rows than this.
_NANOSECONDS_A_TURN = 60


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scratch = aligned(_USUAL_SCRATCH, np.uint8)


_thread = _PerThread()


class Option(NamedTuple):
    """An operator in a turn. `cost` is a move's nanoseconds for each row of the genome."""

    binding: Binding
    adds: Mapping[str, int | None] = {}
    needs_mates: bool = False
    cost: float = 0.0
    rounds: int = 1
    weight: float = 1.0


class Choice(NamedTuple):
    """A turn of a program. A child's key comes down the `path` of branches."""

    options: Sequence[Option]
    path: Sequence[int] = ()
    probability: float = 1.0
    chances: Input | None = None


# What a run gives: the tables that changed, and each thread's log.
Made: TypeAlias = tuple[dict[str, Table], list[Array]]


class Program:
    """Turns for the driver. It holds no state, so threads can share it.

    packed: whether children get whole tables of their own, even if no row can move.
    reporting: whether edits are logged and left unsettled, as the `apply` hook needs them.
    splicing: whether the mates are rows to add, and the hooks check the children afterwards.
    """

    def __init__(
        self,
        encoding: Encoding,
        turns: Sequence[Choice],
        *,
        packed: bool = False,
        reporting: bool = False,
        splicing: bool = False,
    ) -> None:
        options = [option for turn in turns for option in turn.options]
        bindings = list({id(option.binding): option.binding for option in options}.values())
        self.encoding, self._blueprint, self._kept = (
            encoding,
            encoding.blueprint,
            list[Any](bindings),
        )
        self.sets_cells = any(binding.sets_cells for binding in bindings)
        self._packed = packed or any(binding.written is None for binding in bindings)
        self.needs_mates = any(option.needs_mates for option in options)
        self._words = list(self._blueprint.words)
        self._words[ws.PACKED], self._words[ws.REPORTING] = self._packed, reporting
        self._words[ws.WARY], self._words[ws.TAKES_MATES] = not (reporting or splicing), splicing
        self._inputs: list[tuple[Input, int]] = []
        self._lay_out_turns(turns)
        self._lay_out_outputs(turns, bindings)
        self._lay_out_arrays()
        self._edits = bindings
        self._workspace = np.array(self._words, np.int64)
        self._is_linked = False
        self._turn_cost, self._row_cost = _costs(turns)
        self._entries = sum(
            min(max(o.rounds for o in turn.options), 8) for turn in turns if turn.options
        )

    def run(
        self,
        batch: Batch,
        parents: Array = _NOTHING,
        kinds: Array = _NOTHING,
        moves: Array = _NOTHING,
    ) -> Made | None:
        """Make a child for each of the batch's keys. Returns None if one may be illegal.

        parents: each child's, if it is not the genome of its own number.
        kinds: the one turn that each child takes, if it does not take them all.
        moves: two numbers for each child, if first moves are given and not drawn.
        """
        if not self._is_linked:
            self._link()
        tables, count, slack = batch.population.tables, len(batch.keys), 1
        arrays, rows = self._arrays(batch, parents, kinds, moves), self._rows(batch, parents)
        per_child = sum(rows) / (count if self._packed else len(batch.population.generation))
        cost, entries = count * (self._turn_cost + self._row_cost * per_child), self._entries
        if self._may_add_many:
            slack += int(per_child) >> 9
        if kinds is not _NOTHING:
            cost, entries = cost / self._words[ws.TURN_COUNT], 3
        while True:
            if self._packed:
                outputs = self._allocate(rows, count, slack)
            elif parents is _NOTHING:
                outputs = [np.empty(rows[number], dtype) for number, _, _, dtype in self._written]
            else:  # The other genomes keep their values.
                outputs = [np.array(tables[t][c], dtype) for _, t, c, dtype in self._written]
            try:
                ranges = spread(self._drive, count, cost, (*arrays, *outputs), slack, entries)
                break
            except ws.RowsFullError:
                slack *= 4
            except driver.UnusualArrayError:
                arrays = self._converted(arrays)
        if None in ranges:
            return None
        made = self._trimmed(outputs, ranges) if self._packed else self._replaced(tables, outputs)
        return made, [own[3] for own in ranges]

    def ask(self, batch: Batch, phase: int, parents: Array, given: Array = _NOTHING) -> Array:
        """Shape (parents, 2): the first operator's answers. `given` has ranks, or moves."""
        arrays, count = self._arrays(batch, parents, _NOTHING, given), len(parents)
        answers, population = np.empty((count, 2), np.int64), batch.population
        rows = sum(map(len, population.tables.values())) / (len(population) or 1)
        cost = count * (self._turn_cost + (phase != driver.LOCATE) * self._row_cost * rows / 2)
        try:
            spread(self._ask, count, cost, tuple(arrays), phase, answers)
        except driver.UnusualArrayError:
            spread(self._ask, count, cost, tuple(self._converted(arrays)), phase, answers)
        return answers

    # Assembly.

    def _append(self, words: Sequence[int]) -> int:
        self._words += words
        return len(self._words) - len(words)

    def _address(self, values: Sequence[float], dtype: type) -> int:
        array: Array = np.array(values, dtype)
        self._kept.append(array)
        return address_of(array)

    def _add_inputs(self, inputs: Sequence[Input]) -> int:
        first = self._append([0] * len(inputs))
        self._inputs += [(each, first + slot) for slot, each in enumerate(inputs)]
        return first

    def _lay_out_turns(self, turns: Sequence[Choice]) -> None:
        records: list[int] = []
        known: dict[int, list[int]] = {}  # The turns of a repeat share their options.
        for turn in turns:
            if id(turn.options) not in known:
                known[id(turn.options)] = [
                    self._address([self._add_option(o) for o in turn.options], np.int64),
                    self._address([o.weight for o in turn.options], np.float64),
                    len(turn.options),
                    bits_of(turn.probability),
                    self._add_inputs([turn.chances]) if turn.chances else 0,
                ]
            records += *known[id(turn.options)], self._address(turn.path, np.int64), len(turn.path)
        self._words[ws.TURNS], self._words[ws.TURN_COUNT] = self._append(records), len(turns)
        self._sources = list(dict.fromkeys(each for each, _ in self._inputs))
        self._slots = [self._sources.index(each) for each, _ in self._inputs]

    def _add_option(self, option: Option) -> int:
        binding = option.binding
        inputs = self._add_inputs(binding.inputs)
        record = binding.function, binding.constants, option.rounds, inputs, binding.sets_cells
        place = self._append([*record, *(_may_add(option, t) for t in self._blueprint.schemas)])
        self._words[ws.OPTION] = self._words[ws.OPTION] or place
        return place

    def _lay_out_outputs(self, turns: Sequence[Choice], bindings: Sequence[Binding]) -> None:
        written = {column for binding in bindings for column in binding.written or ()}
        self._tables = {name: list(s.columns) for name, s in self._blueprint.schemas.items()}
        self._outputs: list[tuple[str, list[str], list[Any], int]] = []
        self._written: list[tuple[int, str, str, Any]] = []
        self._may_add_many = False
        for table, schema in self._blueprint.schemas.items():
            columns = [c for c in schema.columns if self._packed or (table, c) in written]
            dtypes = [np.dtype(schema.columns[column].dtype) for column in columns]
            if any(dtype.hasobject for dtype in dtypes):
                raise MutatisError(
                    f"the table {table} holds Python objects; use numbers or labels."
                )
            added = [
                max((_may_add(o, table) * o.rounds for o in t.options), default=0) for t in turns
            ]
            growth = min(sum(added), _USUAL_GROWTH)
            self._may_add_many |= sum(added) >= ANY_NUMBER
            self._words[self._blueprint.table(table) + ws.GROWTH] = growth
            if columns:
                self._outputs.append((table, columns, dtypes, growth))
            number = list(self._tables).index(table)
            self._written += zip(repeat(number), repeat(table), columns, dtypes)

    def _lay_out_arrays(self) -> None:
        """Say where the address of each array goes, in the order of `_arrays` and `_allocate`."""
        blueprint, whole = self._blueprint, np.int64
        arrays: list[tuple[int, Any, bool]] = [
            (ws.GENERATIONS, np.int32, False),
            (ws.STRENGTHS, np.float64, False),
            (ws.KEYS, np.uint64, False),
            *((place, whole, True) for place in (ws.PARENTS, ws.KINDS, ws.MOVES)),
            *((place, each.dtype, True) for each, place in self._inputs),
        ]

        def add(table: str, columns: Sequence[str], word: int) -> None:
            specs = blueprint.schemas[table].columns
            arrays.extend(
                (blueprint.column(table, c) + word, specs[c].dtype, False) for c in columns
            )

        sides = [(ws.OFFSETS, ws.SOURCE), (ws.MATE_OFFSETS, ws.MATE)]
        for offsets, word in sides[: 1 + self.needs_mates]:
            for table, columns in self._tables.items():
                arrays.append((blueprint.table(table) + offsets, whole, False))
                add(table, columns, word)
        self._dtypes = [np.dtype(dtype) for _, dtype, _ in arrays]
        for table, columns, _, _ in self._outputs:
            add(table, columns, ws.OUT)
            if self._packed:
                arrays.append((blueprint.table(table) + ws.OUT_OFFSETS, whole, False))
        records = [(p, np.dtype(d).itemsize, ord(np.dtype(d).kind), may) for p, d, may in arrays]
        self._words[ws.ARRAYS] = self._append([word for record in records for word in record])
        self._words[ws.ARRAY_COUNT] = len(arrays)

    def _link(self) -> None:
        """Compile the routines that only a run needs."""
        words, blueprint, encoding = list(self._words), self._blueprint, self.encoding
        if self.sets_cells and not words[ws.TAKES_MATES]:
            words[ws.WRITE] = routine(row_edits.write_routine)
            words[ws.ADD_ROW] = routine(row_edits.add_routine)
            words[ws.DROP_ROW] = routine(row_edits.drop_routine)
            if any(schema.domains for schema in blueprint.schemas.values()):
                words[ws.DRAW_GENES] = routine(row_edits.draw_routine)
        if self.sets_cells and not words[ws.REPORTING]:
            words[ws.SETTLE] = routine(settling.settle_routine)
            if words[ws.WARY] and (screen := encoding.screen(blueprint)):
                found = with_constants(screen.function, screen.constants, self._kept)
                words[ws.SCREEN], words[ws.SCREEN_CONSTANTS] = found
        rewritten = {c for each in self._edits if not each.sets_cells for c in each.written or ()}
        words[ws.CHECKS] = len(words)
        for table, column, low, high, _ in () if words[ws.REPORTING] else encoding.bounded_columns:
            if (table, column) in rewritten:
                constants = blueprint.column(table, column), low.dtype.type(0), low, high
                words += with_constants(outside_bounds, constants, self._kept)
                words[ws.CHECK_COUNT] += 1
        self._workspace, self._is_linked = np.array(words, np.int64), True

    # A run.

    def _arrays(self, batch: Batch, parents: Array, kinds: Array, moves: Array) -> list[Array]:
        population = batch.population
        arrays = [population.generation, batch.strengths, batch.keys, parents, kinds, moves]
        if self._sources:
            values = list(map(_evaluate, self._sources, repeat(batch)))
            arrays += map(values.__getitem__, self._slots)
        _add_columns(arrays, population, self._tables)
        if self.needs_mates:
            if batch.mates is None or len(batch.mates) != len(population):
                raise MutatisError("a crossover needs a mate for each genome.")
            _add_columns(arrays, batch.mates, self._tables)
        return arrays

    def _converted(self, arrays: list[Array]) -> list[Array]:
        return list(map(np.ascontiguousarray, arrays, self._dtypes))

    def _rows(self, batch: Batch, parents: Array) -> list[int]:
        """The rows that the children start with, in each table."""
        tables = batch.population.tables
        if self._packed and parents is not _NOTHING:
            return [int(tables[name].sizes[parents].sum()) for name in self._tables]
        if batch.mates is not None and self._words[ws.TAKES_MATES]:
            return [len(tables[name]) + len(batch.mates.tables[name]) for name in self._tables]
        return [tables[name].offsets.item(-1) for name in self._tables]

    def _allocate(self, rows: list[int], count: int, slack: int) -> list[Array]:
        outputs: list[Array] = []
        for (_, _, dtypes, growth), size in zip(self._outputs, rows):  # noqa: B905
            outputs += map(np.empty, repeat(size + count * growth * slack), dtypes)
            outputs.append(np.zeros(count + 1, np.int64))
        return outputs

    def _drive(
        self, arrays: tuple[Array, ...], slack: int, entries: int, first: int, stop: int
    ) -> tuple[Array, int, int, Array] | None:
        workspace, start, scratch = self._workspace.copy(), first, _thread.scratch
        entries *= stop - first
        log = np.empty((entries + (entries >> 2) + 16, ws.ENTRY_WORDS), np.int64)
        workspace[ws.SLACK] = slack
        while True:
            try:
                if driver.drive(workspace, id(arrays), scratch, log, first, start, stop):
                    return workspace, first, stop, log[: workspace.item(ws.LOG_DONE)]
                return None
            except ws.ScratchFullError:
                scratch = _more_scratch(workspace)
            except ws.LogFullError:
                log.resize((2 * len(log), ws.ENTRY_WORDS), refcheck=False)
            start = workspace.item(ws.CHILD)

    def _ask(
        self, arrays: tuple[Array, ...], phase: int, answers: Array, start: int, stop: int
    ) -> None:
        workspace, scratch = self._workspace.copy(), _thread.scratch
        workspace[ws.ARRAY_COUNT], workspace[ws.PACKED] = len(arrays), False
        while True:
            try:
                return driver.ask(workspace, id(arrays), scratch, phase, answers, start, stop)
            except ws.ScratchFullError:
                scratch, start = _more_scratch(workspace), workspace.item(ws.CHILD)

    def _replaced(self, parents: Mapping[str, Table], outputs: list[Array]) -> dict[str, Table]:
        tables, arrays = {}, iter(outputs)
        for table, columns, _, _ in self._outputs:
            tables[table] = parents[table].replace(dict(zip(columns, arrays)))  # noqa: B905
        return tables

    def _trimmed(self, outputs: list[Array], ranges: list[Any]) -> dict[str, Table]:
        """The children's tables, with no gap between the threads' ranges and no room to spare."""
        for workspace, first, stop, _ in ranges[1:]:
            driver.close_up(workspace, first, stop)
        tables, arrays = {}, iter(outputs)
        for table, names, _, _ in self._outputs:
            columns, offsets = dict(zip(names, arrays)), next(arrays)  # noqa: B905
            rows, word = offsets.item(-1), self._blueprint.table(table) + ws.LARGEST
            if rows < len(columns[names[0]]):
                for array in columns.values():
                    array.resize(rows, refcheck=False)
            tables[table] = Table(columns, offsets, max([own[0].item(word) for own in ranges]))
        return tables


def _may_add(option: Option, table: str) -> int:
    stated = option.adds.get(table, 0) if option.binding.written is None else 0
    return ANY_NUMBER if stated is None else stated


def _costs(turns: Sequence[Choice]) -> tuple[float, float]:
    """A child's likely nanoseconds, and those for each of its rows."""
    fixed = per_row = 0.0
    for options, _, probability, _ in turns:
        total = sum(option.weight for option in options)
        for option in options:
            share = probability * option.weight / total * min(option.rounds, 8)
            fixed += share * _NANOSECONDS_A_TURN * (5 if option.binding.sets_cells else 2)
            per_row += share * option.cost
    return fixed + _NANOSECONDS_A_TURN, per_row


def _evaluate(given: Input, batch: Batch) -> Array:
    if (values := given.function(batch, *given.arguments)) is None:
        return _NOTHING
    owner: Any = batch.mates if given.of_mates else batch.population
    rows = len(owner if given.table is None else owner.tables[given.table])
    if getattr(values, "shape", None) != (rows,):
        raise PluginError(
            f"{owner.encoding.blame} must give an array with an item for each of the {rows} rows "
            f"of {given.table}, got {values!r:.60}."
        )
    return values


def _add_columns(
    arrays: list[Array], population: Population, names: Mapping[str, list[str]]
) -> None:
    for name, columns in names.items():
        table = population.tables[name]
        arrays.append(table.offsets)
        arrays += map(table.columns.__getitem__, columns)


def _more_scratch(workspace: Array) -> Array:
    scratch = aligned(workspace.item(ws.SCRATCH_USED) * 5 // 4 + _USUAL_SCRATCH, np.uint8)
    if len(scratch) <= _MOST_SCRATCH_KEPT:
        _thread.scratch = scratch
    return scratch
