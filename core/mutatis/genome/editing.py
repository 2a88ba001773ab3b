"""The one place where edits are applied."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import IllegalGenomeError, Violation
from mutatis.genome.edits import Change, Edits
from mutatis.genome.population import Population
from mutatis.genome.table import Table
from mutatis.kernels import splice
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import read_only
from mutatis.kernels.splice import BEFORE, GENOME, MAJOR, MINOR, NOTHING_MOVED, ROW, Renumbering
from mutatis.kernels.threads import spread

_NO_ROWS = np.empty(0, np.int64)
_NONE_FROZEN = read_only(np.empty(0, bool))


def replace_columns(population: Population, edits: Edits) -> Population:
    """Swap in the whole columns that validated edits carry."""
    tables = population.tables
    return population.replace({n: tables[n].replace(own) for n, own in edits.columns.items()})


def edit_rows(population: Population, edits: Sequence[Edits]) -> Population:
    """Set, add and drop the rows of validated edits, copying each column at most once."""
    renumberings: dict[str, Renumbering] = {}
    by_table = {name: _TableEdit(population, name) for name in population.tables}
    for each in edits:
        for change in each.sets:
            by_table[change.table].sets.append(change)
        for change in each.adds:
            by_table[change.table].adds.append(change)
        for change in each.drops:
            by_table[change.table].drops.append(change)
    return population.replace({name: edit.apply(renumberings) for name, edit in by_table.items()})


class _Layout(NamedTuple):
    """A table after rows were added or dropped, and the runs in which the others were copied."""

    offsets: Array
    largest: int
    runs: Array
    run_count: int


class _TableEdit:
    """One table while it is edited. `written` holds the columns that are copies already."""

    def __init__(self, population: Population, name: str) -> None:
        self.population, self.name = population, name
        self.table, self.schema = population.tables[name], population.encoding.schema[name]
        self.sets: list[Change] = []
        self.adds: list[Change] = []
        self.drops: list[Change] = []
        self.written: dict[str, Array] = {}
        self.layout: _Layout | None = None

    def apply(self, renumberings: dict[str, Renumbering]) -> Table:
        """The edited table. It reads how earlier tables' rows moved, and adds how its own did."""
        if self.adds or self.drops:
            self._splice(renumberings)
        for change in self.sets:
            self._set(change)
        offsets = self.table.offsets if self.layout is None else self.layout.offsets
        for name, renumbering in renumberings.items():
            if columns := tuple(map(self._writable, self.schema.referring.get(name, ()))):
                cost = 0.5 * len(columns) * len(columns[0])
                spread(splice.renumber, len(offsets) - 1, cost, columns, offsets, renumbering)
        if self.layout:
            return Table(self.written, offsets, self.layout.largest)
        return self.table.replace(self.written) if self.written else self.table

    def _splice(self, renumberings: dict[str, Renumbering]) -> None:
        """Add and drop rows."""
        offsets, drops = self.table.offsets, _NO_ROWS
        if self.drops:
            drops = np.concatenate(list(map(self._locate, self.drops)))
            drops.sort()
        added, starts = self._place(renumberings)
        new_offsets = np.empty(len(offsets), np.int64)
        runs = np.empty((3, added.shape[1] + len(drops) + 1), np.int64)
        count, largest = splice.lay_out(added, starts, drops, offsets, new_offsets, runs)
        self.written = self.table.copied(runs, count, new_offsets.item(-1))
        if self.adds:
            self._fill(added[GENOME], added[ROW])
        if self.name in self.population.encoding.referred_tables:
            ranks = np.empty(offsets.item(-1) + added.shape[1], np.int32)
            traced = renumberings[self.name] = np.empty(len(offsets), np.int64), ranks
            splice.trace_rows(added, starts, drops, offsets, new_offsets, traced)
        self.layout = _Layout(read_only(new_offsets), largest, runs, count)

    def _place(self, renumberings: dict[str, Renumbering]) -> tuple[Array, Array]:
        """Find where the added rows go: by their keys, or else at the ends of their genomes."""
        offsets, key = self.table.offsets, self.schema.key
        added = np.empty((ROW + 1, sum([len(change.genomes) for change in self.adds])), np.int64)
        starts, stop = np.zeros(len(offsets) + 1, np.int64), 0
        if not self.adds:
            return added, starts
        major, minor = (key[0], key[-1]) if key else ("", "")
        for _, genomes, _, values in self.adds:
            own, cells = slice(stop, stop := stop + len(genomes)), self.schema.defaults | values
            added[GENOME, own] = genomes
            added[MAJOR, own], added[MINOR, own] = cells.get(major, 0), cells.get(minor, 0)
        moved = renumberings.get(self.schema.references.get(major, ""), NOTHING_MOVED)
        splice.order_added(added, moved, starts)
        if key:
            keys = self.table.columns[major], self.table.columns[minor]
            splice.place_added(added, moved, starts, offsets, keys)
        else:
            added[BEFORE] = offsets[np.sort(added[GENOME]) + 1]
        return added, starts

    def _fill(self, genomes: Array, rows: Array) -> None:
        """Write the cells of the added rows."""
        given = set(self.written).intersection(*[change.values for change in self.adds])
        for name, default in self.schema.defaults.items():
            if name not in given:
                values = self.population.generation[genomes] if name == "born" else default
                self.written[name][rows] = self._clipped(name, values, None)
        stop = 0
        for change in self.adds:
            own = rows[stop : (stop := stop + len(change.genomes))]
            for name, values in change.values.items():
                self.written[name][own] = self._clipped(name, values, None)

    def _set(self, change: Change) -> None:
        rows, layout = self._locate(change), self.layout
        kept = (
            rows >= 0
            if layout and splice.follow_rows(layout.runs, layout.run_count, rows)
            else None
        )
        for name, given in change.values.items():
            values = self._clipped(name, given, change.rows)
            if kept is None:
                self._writable(name)[rows] = values
            else:
                self.written[name][rows[kept]] = values[kept] if np.ndim(values) else values

    def _clipped(self, name: str, values: Any, rows: Array | None) -> Any:
        if name not in self.schema.tunables:
            return values
        return self.population.encoding.limits[self.name].clip(values, rows)

    def _writable(self, name: str) -> Array:
        if name not in self.written:
            self.written[name] = self.table.columns[name].copy()
        return self.written[name]

    def _locate(self, change: Change) -> Array:
        """A change's rows in the table, if they exist and are not frozen."""
        genomes, rows = change[1:3]
        located = np.empty(len(genomes), np.int64)
        frozen = self.table.columns.get("frozen", _NONE_FROZEN)
        if (bad := splice.locate_rows(self.table.offsets, frozen, genomes, rows, located)) < 0:
            return located
        genome, row = genomes.item(bad), rows.item(bad)
        if 0 <= row < self.table.sizes[genome]:
            locus = self.population[genome].locus(self.name, row)
            violation = Violation(genome, locus, "frozen", "a frozen gene must not change")
        else:
            violation = Violation(genome, f"{self.name} row {row}", "missing-row", "no such row")
        raise IllegalGenomeError("the edit is illegal", [violation])
