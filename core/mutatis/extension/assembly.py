"""Turns of compiled operators, laid out as the words that the driver reads."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension.binding import NO_INPUT, Binding, Input
from mutatis.extension.encoding import Encoding
from mutatis.genome.values import outside_bounds
from mutatis.kernels import commit, row_edits
from mutatis.kernels import workspace as ws
from mutatis.kernels.callbacks import address_of, bits_of, routine, with_constants
from mutatis.kernels.compiler import Array

_ANY_NUMBER = 1 << 31  # Of rows that a move may add.
_USUAL_GROWTH = 16  # Room for each child at first, where a program may add more rows than this.
_NANOSECONDS_A_TURN = 60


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


class Assembly:
    """The part of a `Program` that is worked out once: its workspace, and the arrays that it takes.

    packed: whether children get whole tables of their own, even if no row can move.
    reporting: whether edits are logged and not committed, as the `apply` hook needs them.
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
        self.encoding, self._blueprint = encoding, encoding.blueprint
        self._bindings, self._kept = bindings, list[object]()
        self.sets_cells = any(binding.sets_cells for binding in bindings)
        self._packed = packed or any(binding.written is None for binding in bindings)
        self.needs_mates = any(option.needs_mates for option in options)
        self._words = list(self._blueprint.words)
        self._words[ws.PACKED], self._words[ws.REPORTING] = self._packed, reporting
        self._words[ws.WARY], self._words[ws.TAKES_MATES] = not (reporting or splicing), splicing
        self._words[ws.SLACK] = 1
        self._inputs: list[tuple[Input, int]] = []
        self._lay_out_turns(turns)
        self._lay_out_outputs(turns, bindings)
        self._lay_out_arrays()
        self._workspace = np.array(self._words, np.int64)
        self._is_linked = False
        self._turn_cost, self._row_cost = _costs(turns)
        self._entries = sum(
            min(max(o.rounds for o in turn.options), 8) for turn in turns if turn.options
        )

    def _append(self, words: Sequence[int]) -> int:
        self._words += words
        return len(self._words) - len(words)

    def _address(self, values: Sequence[float], dtype: type) -> int:
        array: Array = np.array(values, dtype)
        self._kept.append(array)
        return address_of(array)

    def _add_inputs(self, inputs: Sequence[Input]) -> int:
        first = self._append([0] * len(inputs))
        slots = enumerate(inputs, first)  # That of no input keeps its 0, which stands for None.
        self._inputs += [(each, slot) for slot, each in slots if each is not NO_INPUT]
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
        self.has_inputs = bool(self._sources)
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
            self._may_add_many |= sum(added) >= _ANY_NUMBER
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
            words[ws.COMMIT] = routine(commit.commit_routine)
            if words[ws.WARY] and (screen := encoding.screen(blueprint)):
                found = with_constants(screen.function, screen.constants, self._kept)
                words[ws.SCREEN], words[ws.SCREEN_CONSTANTS] = found
        rewritten = {
            c for each in self._bindings if not each.sets_cells for c in each.written or ()
        }
        words[ws.CHECKS] = len(words)
        for table, column, low, high, _ in () if words[ws.REPORTING] else encoding.bounded_columns:
            if (table, column) in rewritten:
                constants = blueprint.column(table, column), low.dtype.type(0), low, high
                words += with_constants(outside_bounds, constants, self._kept)
                words[ws.CHECK_COUNT] += 1
        self._workspace, self._is_linked = np.array(words, np.int64), True


def _may_add(option: Option, table: str) -> int:
    stated = option.adds.get(table, 0) if option.binding.written is None else 0
    return _ANY_NUMBER if stated is None else stated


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
