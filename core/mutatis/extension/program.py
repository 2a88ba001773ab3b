"""A program for the driver: each run gives it a call's arrays, and room for the children."""

import threading
from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.extension.assembly import Assembly
from mutatis.extension.binding import Input
from mutatis.genome.batch import Batch
from mutatis.genome.population import Population
from mutatis.genome.table import Table
from mutatis.kernels import driver
from mutatis.kernels import workspace as ws
from mutatis.kernels.compiler import Array
from mutatis.kernels.memory import plain_vector
from mutatis.kernels.rows import aligned
from mutatis.kernels.threads import spread

_NOTHING = np.empty(0, np.int64)
_USUAL_SCRATCH, _MOST_SCRATCH_KEPT = 1 << 18, 1 << 23
_SPARE_ENTRIES = 16
_INTERRUPTIONS = (
    ws.ContractError,
    ws.LogFullError,
    ws.RowsFullError,
    ws.ScratchFullError,
    driver.UnusualArrayError,
)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scratch = aligned(_USUAL_SCRATCH, np.uint8)


_thread = _PerThread()


# What a run gives: the tables that changed, and each thread's log.
type Made = tuple[dict[str, Table], list[Array]]
type _Kernel = Callable[..., None]


class Program(Assembly):
    """Turns for the driver. A run changes nothing in it, so threads can share it."""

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

    def run_one(
        self, parent: Population, batch: Batch | None, *terms: Array
    ) -> tuple[dict[str, Table], Array] | None:
        """A first try at one genome, with no threads and no retry. None leaves it to `run`.

        batch: the same call, which is needed only if the program `has_inputs`.
        terms: the child's generation, strength and key.
        """
        if not self._is_linked:
            return None
        arrays, tables = [*terms, _NOTHING, _NOTHING, _NOTHING], parent.tables
        if batch:
            self._add_values(arrays, batch)
        _add_columns(arrays, parent, self._tables)
        if self._packed:
            outputs = self._allocate([tables[name].offsets.item(1) for name in self._tables], 1, 1)
        else:
            outputs = [np.empty(len(tables[t].arrays[1]), kind) for _, t, _, kind in self._written]
        workspace, given = self._workspace.copy(), (*arrays, *outputs)
        log = np.empty((self._entries + _SPARE_ENTRIES, ws.ENTRY_WORDS), np.int64)
        try:
            if not driver.drive(workspace, id(given), _thread.scratch, log, 0, 0, 1):
                return None
        except _INTERRUPTIONS:
            return None
        log = log[: workspace.item(ws.LOG_DONE)]
        if self._packed:
            return self._trimmed(outputs, [(workspace,)]), log
        return self._replaced(tables, outputs), log

    def ask(self, batch: Batch, phase: int, parents: Array, given: Array = _NOTHING) -> Array:
        """Shape (parents, 2): the first operator's answers. `given` has ranks, or moves."""
        arrays, count = self._arrays(batch, parents, _NOTHING, given), len(parents)
        answers, rows = np.empty((count, 2), np.int64), _mean_rows(batch.population)
        cost = self._turn_cost + (phase != driver.LOCATE) * self._row_cost * rows / 2
        self._put(driver.ask, arrays, count, cost, phase, answers)
        return answers

    def draw_moves(self, batch: Batch, wanted: Array) -> Array:
        """For each genome, `wanted[t]` moves of turn t's operator, as the driver lays them out."""
        arrays, count = self._arrays(batch, _NOTHING, _NOTHING, _NOTHING), len(batch.keys)
        drawn = np.empty((count, int(wanted.sum()), driver.DRAWN_WORDS), np.int64)
        cost = self._turn_cost + self._row_cost * _mean_rows(batch.population) / 2
        self._put(driver.draw_moves, arrays, count, cost, wanted, drawn)
        return drawn

    def _put(
        self, question: _Kernel, arrays: list[Array], count: int, cost: float, *arguments: object
    ) -> None:
        """Run a kernel that edits nothing on so many genomes, at about this cost for each."""
        try:
            spread(self._ask, count, count * cost, question, tuple(arrays), arguments)
        except driver.UnusualArrayError:
            arrays = self._converted(arrays)
            spread(self._ask, count, count * cost, question, tuple(arrays), arguments)

    def _arrays(self, batch: Batch, parents: Array, kinds: Array, moves: Array) -> list[Array]:
        population = batch.population
        arrays = [population.generation, batch.strengths, batch.keys, parents, kinds, moves]
        if self._sources:
            self._add_values(arrays, batch)
        _add_columns(arrays, population, self._tables)
        if self.needs_mates:
            if batch.mates is None or len(batch.mates) != len(population):
                raise MutatisError("a crossover needs a mate for each genome.")
            _add_columns(arrays, batch.mates, self._tables)
        return arrays

    def _add_values(self, arrays: list[Array], batch: Batch) -> None:
        values = [_evaluate(each, batch) for each in self._sources]
        arrays += [values[slot] for slot in self._slots]

    def _converted(self, arrays: list[Array]) -> list[Array]:
        return list(map(plain_vector, arrays, self._dtypes, strict=True))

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
        log = np.empty((entries + (entries >> 2) + _SPARE_ENTRIES, ws.ENTRY_WORDS), np.int64)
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
        self,
        question: _Kernel,
        arrays: tuple[Array, ...],
        arguments: tuple[object, ...],
        start: int,
        stop: int,
    ) -> None:
        workspace, scratch = self._workspace.copy(), _thread.scratch
        workspace[ws.ARRAY_COUNT], workspace[ws.PACKED] = len(arrays), False
        while True:
            try:
                return question(workspace, id(arrays), scratch, *arguments, start, stop)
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


def _mean_rows(population: Population) -> float:
    return sum(map(len, population.tables.values())) / (len(population) or 1)


def _evaluate(given: Input, batch: Batch) -> Array:
    if (values := given.function(batch, *given.arguments)) is None:
        return _NOTHING
    owner: Any = batch.mates if given.of_mates else batch.population
    rows = len(owner if given.table is None else owner.tables[given.table])
    if not isinstance(values, np.ndarray) or values.shape != (rows,):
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
