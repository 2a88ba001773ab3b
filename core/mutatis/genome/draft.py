"""A child in the making, edited in ids and names. Drafts turn into `Edits` a batch at a time."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.genome.edits import Edits
from mutatis.genome.plain import to_column
from mutatis.genome.population import Population
from mutatis.genome.view import Cell, Genome, Key, as_key
from mutatis.kernels.compiler import Array


class Draft:
    """One child, at first a copy of `parent`.

    A row is named by its key, in the order of the table's columns: a node by its id, an edge as
    (source, target). In a table with no key, it is named by its place in the parent, whatever
    has been inserted or dropped since.

    strength: the factor that the caller or the loop puts on the size of this child's steps.
    context: this child's values of the `context` that was passed to `mutate`.
    """

    strength: float = 1.0
    context: Mapping[str, Any] = MappingProxyType({})
    _mate: Genome | None = None

    def __init__(self, parent: Genome, rng: np.random.Generator) -> None:
        self.parent, self.rng = parent, rng
        self._schemas = parent.population.encoding.schema
        self._set: dict[str, dict[int, dict[str, Any]]] = {name: {} for name in self._schemas}
        self._added: dict[str, dict[Key, dict[str, Any]]] = {name: {} for name in self._schemas}
        self._dropped: dict[str, dict[int, None]] = {name: {} for name in self._schemas}
        self._places: dict[tuple[str, Key], int] = {}  # Of the rows added to tables with no key.
        self._touched: list[tuple[str, Key]] = []  # For a subclass that keeps an index of its rows.
        self._notes: list[tuple[str, object]] = []

    @property
    def mate(self) -> Genome:
        """The other parent, in a crossover."""
        if self._mate is None:
            raise MutatisError("it reads a mate. Set `needs_mates = True` in the operator's class.")
        return self._mate

    def has(self, table: str, key: object) -> bool:
        """Whether the draft has this row."""
        return as_key(key) in self._rows_added(table) or self._row(table, key) is not None

    def get(self, table: str, key: object, column: str) -> Cell:
        """One cell, as the draft has it now."""
        cells, specs = self._rows_added(table).get(as_key(key)), self._schemas[table].columns
        if (spec := specs.get(column)) is None:
            raise MutatisError(unknown("column", column, specs))
        row = None
        if cells is None:
            cells = self._set[table].get(row := self._existing(table, key), {})
        if column in cells:
            return cast(Cell, cells[column])
        if row is not None and not (spec.domain and "born" in cells):
            return self.parent.cell(table, column, row)
        if spec.domain and spec.domain.default is None:
            raise MutatisError(
                f"the {column} of the new {self._locus(table, as_key(key))} is drawn only when the "
                "edit is over. Give it a value yourself, if you need to read it."
            )
        if column == "born":
            return self.parent.generation
        if spec.default is None:
            raise MutatisError(f"the new {self._locus(table, as_key(key))} has no {column} yet.")
        return spec.labels[int(spec.default)] if spec.labels else spec.default

    def set(self, table: str, key: object, /, **cells: object) -> None:
        """Change some cells of a row."""
        self._touched.append((table, as_key(key)))
        if as_key(key) in self._rows_added(table):
            self._added[table][as_key(key)].update(cells)
        else:
            self._set[table].setdefault(self._existing(table, key), {}).update(cells)

    def add(self, table: str, /, **cells: object) -> int | tuple[int, ...]:
        """Add a row, whose other cells take defaults, or are drawn. Returns its key.

        In a table with no key, it goes to the end.
        """
        added, names = self._rows_added(table), self._schemas[table].identity
        if not names:
            return self.insert(table, self.parent.size(table), **cells)
        key: Key = tuple([cells.get(name) for name in names])
        if None in key:
            raise MutatisError(f"a new row of {table} needs its {' and '.join(names)}.")
        if self.has(table, key):
            raise MutatisError(f"the genome has {self._locus(table, key)} already.")
        added[key] = cells
        self._touched.append((table, key))
        return key if len(key) > 1 else key[0]

    def insert(self, table: str, place: int, /, **cells: object) -> int:
        """Add a row to a table with no key, before the parent's row at this place.

        Rows that are inserted at one place keep their order. Returns a number that names the row.
        """
        added, size = self._rows_added(table), self.parent.size(table)
        if self._schemas[table].key:
            raise MutatisError(f"the rows of {table} are sorted by their key. Use add, not insert.")
        if place not in range(size + 1):
            raise MutatisError(f"a place in {table} must be from 0 to {size}, got {place!r:.60}.")
        name = next(reversed(added))[0] + 1 if added else size
        added[name,], self._places[table, (name,)] = cells, int(place)
        return int(name)

    def note(self, name: str, value: object) -> None:
        """Add a value to the list of this name in the child's record."""
        self._notes.append((name, value))

    def drop(self, table: str, key: object) -> None:
        """Delete a row."""
        self._touched.append((table, as_key(key)))
        if self._rows_added(table).pop(as_key(key), None) is None:
            self._dropped[table][self._existing(table, key)] = None

    def _rows_added(self, table: str) -> dict[Key, dict[str, Any]]:
        if table not in self._added:
            raise MutatisError(unknown("table", table, self._added))
        return self._added[table]

    def _row(self, table: str, key: object) -> int | None:
        row = self.parent.find(table, as_key(key))
        return None if row in self._dropped[table] else row

    def _existing(self, table: str, key: object) -> int:
        if (row := self._row(table, key)) is None:
            raise MutatisError(f"the genome has no {self._locus(table, as_key(key))}.")
        return row

    def _locus(self, table: str, key: Key) -> str:
        return f"{self._schemas[table].row} {'→'.join(map(str, key))}"

    def _stored(self, table: str, key: Key, cells: Mapping[str, Any]) -> Mapping[str, Any]:
        """The cells with each reference as a row."""
        stored = dict(cells)
        for column, referred in self._schemas[table].references.items():
            if column in cells:
                target, added = (cells[column],), self._added[referred]
                if target in added:
                    stored[column] = self.parent.size(referred) + list(added).index(target)
                elif (row := self._row(referred, target)) is not None:
                    stored[column] = row
                else:
                    locus, missing = self._locus(table, key), self._locus(referred, target)
                    rule = f"missing-{self._schemas[referred].row}"
                    raise MutatisError(f"{locus}: there is no {missing} [{rule}]")
        return stored


class Collector:
    """Gathers drafts, grouping alike changes so that each group is one edit."""

    def __init__(self, parents: Population) -> None:
        self._parents, self._schemas = parents, parents.encoding.schema
        self._groups: dict[tuple[Any, ...], list[tuple[int, int, Iterable[Any]]]] = {}
        self._notes: dict[str, list[tuple[int, object]]] = {}

    def take(self, draft: Draft) -> None:
        """Add one draft's changes."""
        genome = draft.parent.index
        for name, value in draft._notes:
            self._notes.setdefault(name, []).append((genome, value))
        for table, schema in self._schemas.items():
            for row, cells in draft._set[table].items():
                self._put(("set", table, 0), genome, row, draft._stored(table, (row,), cells))
            for row in draft._dropped[table]:
                self._put(("drop", table, 0), genome, row, {})
            # Rows that are referred to, or that have no key, must be added in their own order.
            ordered = not schema.key or table in draft.parent.population.encoding.referred_tables
            for nth, (key, cells) in enumerate(draft._added[table].items()):
                group = "add" if schema.key else "insert", table, nth * ordered
                place = draft._places.get((table, key), 0)
                self._put(group, genome, place, draft._stored(table, key, cells))

    def _put(self, group: tuple[Any, ...], genome: int, row: int, cells: Mapping[str, Any]) -> None:
        self._groups.setdefault((*group, *cells), []).append((genome, row, cells.values()))

    def edits(self) -> Edits:
        """All the changes."""
        edits = Edits()
        for (action, table, _, *names), changes in sorted(
            self._groups.items(), key=lambda group: group[0]
        ):
            genomes, rows, cells = zip(*changes, strict=True)
            specs = self._schemas[table].columns
            if strays := [name for name in names if name not in specs]:
                raise MutatisError(unknown("column", strays[0], specs))
            columns = {
                n: to_column(n, specs[n], list(c))
                for n, c in zip(names, zip(*cells, strict=True), strict=True)
            }
            places = (np.array(genomes), np.array(rows))[: 1 if action == "add" else 2]
            if (
                action == "set"
            ):  # A record counts the rows that are set, so set only those that change.
                changed = self._changed(table, *places, columns=columns)
                places = tuple(each[changed] for each in places)
                columns = {name: values[changed] for name, values in columns.items()}
            getattr(edits, action)(table, *places, **columns)
        for name, notes in self._notes.items():
            genomes, values = zip(*notes, strict=True)
            edits.note(name, np.array(genomes), np.fromiter(values, object))
        return edits

    def _changed(
        self, table: str, genomes: Array, rows: Array, *, columns: Mapping[str, Array]
    ) -> Array:
        changed = np.zeros(len(rows), bool)
        for name, values in columns.items():
            if limits := self._parents.encoding.limits.get((table, name)):
                values = limits.clip(values, rows)
            changed |= values != self._parents.tables[table].read(name, genomes, rows)
        return changed
