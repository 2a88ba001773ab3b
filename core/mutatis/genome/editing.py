"""The one place where edits are applied."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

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

_Changes: TypeAlias = tuple[list[Change], list[Change], list[Change]]  # Sets, adds and drops.
_NO_ROWS = np.empty(0, np.int64)
_NONE_FROZEN = read_only(np.empty(0, bool))


def replace_columns(population: Population, edits: Edits) -> Population:
    """Swap in the whole columns that validated edits carry.

    No operator can know an encoding's own rules for values. So a genome whose new values break one
    keeps its old ones, and the edits get a note of it for its record.
    """
    tables = population.tables
    changed = population.replace({n: tables[n].replace(own) for n, own in edits.columns.items()})
    if not population.encoding.has_value_rules:
        return changed
    touched = np.zeros(len(population), bool)
    for name, columns in edits.columns.items():
        for column, cells in columns.items():
            touched[tables[name].locate((cells != tables[name][column]).nonzero()[0])[0]] = True
    if not (broken := list(population.encoding.violations(changed, touched.nonzero()[0]))):
        return changed
    genomes, rejected = np.array([each.genome for each in broken]), np.zeros_like(touched)
    rejected[genomes] = True
    reasons = [f"{each.locus}: {each.message} [{each.rule}]" for each in broken]
    edits.note("rejected", genomes, np.array(reasons, object))
    edits.tallies[:] = [(own, counts * ~rejected[own]) for own, counts in edits.tallies]
    kept = {}
    for name, columns in edits.columns.items():
        table, rows = tables[name], rejected.repeat(tables[name].sizes)
        kept[name] = table.replace({c: np.where(rows, table[c], new) for c, new in columns.items()})
    return population.replace(kept)


def edit_rows(population: Population, edits: Sequence[Edits]) -> Population:
    """Set, add and drop the rows of validated edits, copying each column at most once."""
    changes: dict[str, _Changes] = {name: ([], [], []) for name in population.tables}
    for each in edits:
        for change in each.sets:
            changes[change.table][0].append(change)
        for change in each.adds:
            changes[change.table][1].append(change)
        for change in each.drops:
            changes[change.table][2].append(change)
    renumberings: dict[str, Renumbering] = {}
    tables = {}
    for name, own in changes.items():
        if renumberings or any(own):
            tables[name] = _TableEdit(population, name, own).apply(renumberings)
    return population.replace(tables)


class _Layout(NamedTuple):
    """A table after rows were added or dropped, and the runs in which the others were copied."""

    offsets: Array
    largest: int
    runs: Array
    run_count: int


class _TableEdit:
    """One table while it is edited. `written` holds the columns that are copies already."""

    def __init__(self, population: Population, name: str, changes: _Changes) -> None:
        self.population, self.name = population, name
        self.table, self.schema = population.tables[name], population.encoding.schema[name]
        self.limits = population.encoding.limits
        self.sets, self.adds, self.drops = changes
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
            drops.sort(kind="stable")  # They come in rising runs, which this sort merges.
        added, starts = self._place(renumberings)
        new_offsets = np.empty(len(offsets), np.int64)
        runs = np.empty((3, added.shape[1] + len(drops) + 1), np.int64)
        count, largest = splice.lay_out(added, starts, drops, offsets, new_offsets, runs)
        self.written = self.table.copied(runs, count, new_offsets.item(-1))
        if self.adds:
            self._fill(added[ROW], new_offsets)
        if self.name in self.population.encoding.referred_tables:
            ranks = np.empty(offsets.item(-1) + added.shape[1], np.int32)
            traced = renumberings[self.name] = np.empty(len(offsets), np.int64), ranks
            splice.trace_rows(added, starts, drops, offsets, new_offsets, traced)
        self.layout = _Layout(read_only(new_offsets), largest, runs, count)

    def _place(self, renumberings: dict[str, Renumbering]) -> tuple[Array, Array]:
        """Find where the added rows go: by their keys, or else as their edits say."""
        offsets, key = self.table.offsets, self.schema.key
        added = np.empty((ROW + 1, sum([len(change.genomes) for change in self.adds])), np.int64)
        starts, stop = np.zeros(len(offsets) + 1, np.int64), 0
        if not self.adds:
            return added, starts
        major, minor = (key[0], key[-1]) if key else ("", "")
        for _, genomes, rows, values in self.adds:
            own, cells = slice(stop, stop := stop + len(genomes)), self.schema.defaults | values
            added[GENOME, own] = genomes
            added[MAJOR, own], added[MINOR, own] = cells.get(major, 0), cells.get(minor, 0)
            if not key:  # Rows for one place keep the order of their edits.
                added[MAJOR, own] = self.table.sizes[genomes] if rows is None else rows
                added[MINOR, own] = np.arange(own.start, own.stop)
        places = None if key else offsets[added[GENOME]] + added[MAJOR]
        moved = renumberings.get(self.schema.references.get(major, ""), NOTHING_MOVED)
        splice.order_added(added, moved, starts)
        if places is None:
            keys = self.table.columns[major], self.table.columns[minor]
            arguments = added, moved, starts, offsets, keys
            spread(splice.place_added, len(offsets) - 1, 22 * stop, *arguments)
        else:
            added[BEFORE] = np.sort(places)
        return added, starts

    def _fill(self, rows: Array, offsets: Array) -> None:
        """Write the cells of the added rows."""
        defaults, stop = self.schema.defaults, 0
        for _, genomes, _, values in self.adds:
            own, cells = rows[stop : (stop := stop + len(genomes))], defaults | values
            if "born" in defaults and "born" not in values:
                cells["born"] = self.population.generation[genomes]
            low = self.limits[self.name].low
            within = np.minimum(own - offsets[genomes], low.size - 1) if low.ndim else own
            self._write(own, cells, within)

    def _set(self, change: Change) -> None:
        rows, layout, (_, _, within, cells) = self._locate(change), self.layout, change
        if layout and splice.follow_rows(layout.runs, layout.run_count, rows):
            kept = (rows >= 0).nonzero()[0]
            rows, within = rows[kept], within[kept]
            cells = {n: np.take(own, kept) if np.ndim(own) else own for n, own in cells.items()}
        for name in cells:
            self._writable(name)
        self._write(rows, cells, within)

    def _write(self, rows: Array, cells: dict[str, Any], within: Array) -> None:
        """`within` counts the same rows from their genomes' starts, for bounds that go by row."""
        for name, values in cells.items():
            if limits := self.limits.get((self.name, name)):
                limits.write(self.written[name], rows, values, within)
            else:
                self.written[name][rows] = values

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
