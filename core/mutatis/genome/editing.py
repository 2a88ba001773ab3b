"""The one place where edits are validated and applied."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.errors import IllegalGenomeError, MutatisError, Violation, unknown
from mutatis.genome.edits import Change, Edits
from mutatis.genome.population import Population
from mutatis.genome.schema import Column
from mutatis.genome.table import Table
from mutatis.kernels import splice
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import copy_runs, read_only
from mutatis.kernels.threads import spread

_NONE = np.empty(0, np.int64)
_NONE_FROZEN = read_only(np.empty(0, bool))


def validate(population: Population, edits: Edits, genomes: Array) -> None:
    """Refuse edits that name unknown columns, or genomes other than the batch's `genomes`."""
    schemas = population.encoding.schema
    allowed = None
    for change in (*edits.sets, *edits.adds, *edits.drops):
        if change.table not in schemas:
            raise MutatisError(unknown("table", change.table, schemas))
        columns = schemas[change.table].columns
        for column, values in change.values.items():
            if column not in columns:
                raise MutatisError(unknown("column", column, columns))
            if type(values) is not bool:
                _require_fit(column, columns[column], np.asarray(values), len(change.genomes))
        if change.genomes is not genomes:
            if allowed is None:
                allowed = np.zeros(len(population) + 2, bool)
                allowed[genomes + 1] = True
            if not allowed.take(change.genomes + 1, mode="clip").all():
                raise MutatisError("it edits a genome that is not in `batch.genomes`.")
    for change in (*edits.sets, *edits.drops):
        if change.rows.shape != change.genomes.shape:
            raise MutatisError(
                f"it gives {change.rows.size} rows for {len(change.genomes)} genomes."
            )
        if not change.values.keys().isdisjoint(schemas[change.table].key):
            raise MutatisError(
                "it sets a column that identifies its row. Drop the row and add one."
            )
    for change in edits.adds:
        for name, spec in schemas[change.table].columns.items():
            if spec.default is None and name not in change.values:
                raise MutatisError(f"it adds {change.table} with no {name}.")


def _require_fit(name: str, column: Column, values: Array, rows: int) -> None:
    if values.ndim and values.shape != (rows,):
        raise MutatisError(f"it gives {values.size} values of {name} for {rows} rows.")
    if column.tunable or values.dtype == column.dtype or np.dtype(column.dtype).kind == "f":
        return
    if np.count_nonzero(values.astype(column.dtype) != values):  # Wrapped round, it could pass.
        raise MutatisError(f"{name} cannot hold {values!r:.60}; it is {np.dtype(column.dtype)}.")


def replace_columns(population: Population, edits: Edits) -> Population:
    """Swap in the whole columns that the edits carry."""
    tables = {}
    for name, columns in edits.columns.items():
        table, schema = population.tables[name], population.encoding.schema[name]
        for column, values in columns.items():
            if column not in schema.tunables and column not in schema.attached:
                raise MutatisError(f"it replaces {name}.{column}, which is not tunable.")
            if values.shape != table[column].shape or values.dtype != table[column].dtype:
                raise MutatisError(
                    f"it replaces {name}.{column} with {values.dtype} of shape {values.shape}, "
                    f"but the column is {table[column].dtype} of shape {table[column].shape}."
                )
        tables[name] = table.replace({k: np.ascontiguousarray(v) for k, v in columns.items()})
    return population.replace(tables)


def edit_rows(population: Population, edits: Sequence[Edits]) -> Population:
    """Set, add and drop the rows of validated edits, copying each column at most once."""
    tables: dict[str, Table] = {}
    renumberings: dict[str, splice.Renumbering] = {}
    for name in population.tables:
        edit = _TableEdit(population, name, renumberings)
        sets = [change for each in edits for change in each.sets if change.table == name]
        adds = [change for each in edits for change in each.adds if change.table == name]
        drops = [change for each in edits for change in each.drops if change.table == name]
        if adds or drops:
            edit.splice(adds, drops)
        for change in sets:
            edit.set(change)
        edit.renumber()
        if edit.written:
            tables[name] = Table({**edit.table.columns, **edit.written}, edit.offsets)
    return population.replace(tables)


class _TableEdit:
    """One table while it is edited. `written` holds the columns that are copies already."""

    def __init__(
        self, population: Population, name: str, renumberings: dict[str, splice.Renumbering]
    ) -> None:
        self.population, self.name, self.renumberings = population, name, renumberings
        self.table = population.tables[name]
        self.schema = population.encoding.schema[name]
        self.offsets = self.table.offsets
        self.written: dict[str, Array] = {}
        self.runs: Array | None = None

    def splice(self, adds: list[Change], drops: list[Change]) -> None:
        table = self.table
        dropped = np.concatenate([self._locate(change) for change in drops]) if drops else _NONE
        dropped.sort()
        genomes = np.concatenate([change.genomes for change in adds]) if adds else _NONE
        added = self._added_columns(adds, genomes) if adds else {}
        places = self._place(added, genomes)
        starts, order = np.zeros(len(self.offsets) + 1, np.int64), np.empty_like(genomes)
        splice.sort_added(genomes, places, starts, order)

        runs = np.empty((len(genomes) + len(dropped) + 1, 3), np.int64)
        layout = splice.Layout(np.empty_like(self.offsets), runs, np.empty_like(genomes))
        self.runs = runs[: splice.lay_out(table.offsets, dropped, starts, order, places[2], layout)]
        self.offsets = layout.offsets
        columns = copy_runs([(list(table.columns.values()), self.runs)], int(self.offsets[-1]))
        self.written = dict(zip(table.columns, columns, strict=True))
        for name, values in added.items():
            self.written[name][layout.added] = values

        if self.name in self.population.encoding.referred_tables:
            ranks = np.empty(len(table) + len(genomes), np.int32)
            traced = self.renumberings[self.name] = splice.Renumbering(self.offsets.copy(), ranks)
            layout = splice.Layout(self.offsets, self.runs, layout.added)
            splice.trace_rows(table.offsets, genomes, starts, layout, traced)

    def set(self, change: Change) -> None:
        rows = self._locate(change)
        kept: Any = ...
        if self.runs is not None and splice.follow_rows(self.runs, rows):
            kept = rows >= 0
        for name, values in change.values.items():
            if name in self.schema.tunables:
                values = self.population.encoding.limits[self.name].clip(values, change.rows)
            self._writable(name)[rows[kept]] = (
                values if kept is ... or not np.ndim(values) else values[kept]
            )

    def renumber(self) -> None:
        for table, renumbering in self.renumberings.items():
            references = self.schema.references.items()
            if columns := tuple([self._writable(name) for name, to in references if to == table]):
                arguments = columns, read_only(self.offsets), renumbering
                cost = 0.6 * len(columns) * len(columns[0])
                spread(splice.renumber, len(self.population), cost, *arguments)

    def _writable(self, name: str) -> Array:
        if name not in self.written:
            self.written[name] = self.table[name].copy()
        return self.written[name]

    def _locate(self, change: Change) -> Array:
        rows = np.empty(len(change.rows), np.int64)
        frozen = self.table.columns.get("frozen", _NONE_FROZEN)
        bad = splice.locate_rows(self.table.offsets, frozen, change.genomes, change.rows, rows)
        if bad < 0:
            return rows
        genome, row = int(change.genomes[bad]), int(change.rows[bad])
        if 0 <= row < self.table.sizes[genome]:
            locus = self.population[genome].locus(self.name, row)
            violation = Violation(genome, locus, "frozen", "a frozen gene must not change")
        else:
            violation = Violation(genome, f"{self.name} row {row}", "missing-row", "no such row")
        raise IllegalGenomeError("the edit is illegal", [violation])

    def _place(self, added: dict[str, Any], genomes: Array) -> Array:
        places = np.empty((3, len(genomes)), np.int64)
        if not (added and self.schema.key):
            places[:2], places[2] = np.arange(len(genomes)), self.table.offsets[genomes + 1]
            return places
        major, minor = self.schema.key[0], self.schema.key[-1]
        places[0], places[1] = added[minor], added[major]
        renumbering = self.renumberings.get(self.schema.references.get(major, "")) or (
            splice.Renumbering(np.zeros(len(self.offsets), np.int64), np.empty(0, np.int32))
        )
        keys = self.table[major], self.table[minor]
        splice.place_rows(self.table.offsets, keys, renumbering, genomes, places)
        return places

    def _added_columns(self, adds: list[Change], genomes: Array) -> dict[str, Any]:
        """The cells of all the added rows: an array, or one value for a whole column."""
        columns = {name: column.default for name, column in self.schema.columns.items()}
        if "born" in columns:
            columns["born"] = self.population.generation[genomes]
        start, gathered = 0, {}
        for change in adds:
            rows = slice(start, start := start + len(change.genomes))
            for name, values in change.values.items():
                if name not in gathered:
                    gathered[name] = np.empty(len(genomes), self.table[name].dtype)
                    if columns[name] is not None:
                        gathered[name][:] = columns[name]
                gathered[name][rows] = values
        columns |= gathered
        for name in self.schema.tunables:
            columns[name] = self.population.encoding.limits[self.name].clip(columns[name])
        return columns
