"""A child in the making, edited in ids and names. Drafts turn into `Edits` a batch at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.genome.edits import Edits
from mutatis.genome.plain import to_column
from mutatis.genome.view import Genome

Key = tuple[Any, ...]


class Draft:
    """One child, at first a copy of `parent`.

    A row is named by its key, in the order of the table's columns: a node by its id, an edge as
    (source, target). In a table with no key, it is named by its place in the parent.
    """

    def __init__(self, parent: Genome, rng: np.random.Generator) -> None:
        self.parent, self.rng = parent, rng
        self._schemas = parent.population.encoding.schema
        self._set: dict[str, dict[int, dict[str, Any]]] = {name: {} for name in self._schemas}
        self._added: dict[str, dict[Key, dict[str, Any]]] = {name: {} for name in self._schemas}
        self._dropped: dict[str, dict[int, None]] = {name: {} for name in self._schemas}

    def has(self, table: str, key: Any) -> bool:
        """Whether the draft has this row."""
        return _key(key) in self._rows_added(table) or self._row(table, key) is not None

    def get(self, table: str, key: Any, column: str) -> Any:
        """One cell, as the draft has it now."""
        spec = self._schemas[table].columns[column]
        if (cells := self._rows_added(table).get(_key(key))) is not None:
            return cells.get(column, spec.labels[spec.default] if spec.labels else spec.default)
        row = self._existing(table, key)
        cells = self._set[table].get(row, {})
        return cells[column] if column in cells else self.parent.cell(table, column, row)

    def set(self, table: str, key: Any, /, **cells: Any) -> None:
        """Change some cells of a row."""
        if _key(key) in self._rows_added(table):
            self._added[table][_key(key)].update(cells)
        else:
            self._set[table].setdefault(self._existing(table, key), {}).update(cells)

    def add(self, table: str, /, **cells: Any) -> Any:
        """Add a row, whose other cells take defaults. Returns its key."""
        added, names = self._rows_added(table), self._schemas[table].identity
        key = tuple([cells.get(name) for name in names]) or (self.parent.size(table) + len(added),)
        if None in key:
            raise MutatisError(f"a new row of {table} needs its {' and '.join(names)}.")
        if self.has(table, key):
            raise MutatisError(f"the genome has {self._locus(table, key)} already.")
        added[key] = cells
        return key if len(key) > 1 else key[0]

    def drop(self, table: str, key: Any) -> None:
        """Delete a row."""
        if self._rows_added(table).pop(_key(key), None) is None:
            self._dropped[table][self._existing(table, key)] = None

    def _rows_added(self, table: str) -> dict[Key, dict[str, Any]]:
        if table not in self._added:
            raise MutatisError(unknown("table", table, self._added))
        return self._added[table]

    def _row(self, table: str, key: Any) -> int | None:
        row = self.parent.find(table, _key(key))
        return None if row in self._dropped[table] else row

    def _existing(self, table: str, key: Any) -> int:
        if (row := self._row(table, key)) is None:
            raise MutatisError(f"the genome has no {self._locus(table, _key(key))}.")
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


def _key(key: Any) -> Key:
    return tuple(key) if isinstance(key, tuple | list) else (key,)


class Collector:
    """Gathers drafts, grouping alike changes so that each group is one edit."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Any, ...], list[tuple[int, int, Iterable[Any]]]] = {}
        self._schemas: Any = None

    def take(self, draft: Draft) -> None:
        """Add one draft's changes."""
        genome, self._schemas = draft.parent.index, draft._schemas
        for table, schema in self._schemas.items():
            for row, cells in draft._set[table].items():
                self._put(("set", table, 0), genome, row, draft._stored(table, (row,), cells))
            for row in draft._dropped[table]:
                self._put(("drop", table, 0), genome, row, {})
            # Rows that are referred to, or that have no key, must be added in their own order.
            ordered = not schema.key or table in draft.parent.population.encoding.referred_tables
            for nth, (key, cells) in enumerate(draft._added[table].items()):
                self._put(
                    ("add", table, nth * ordered), genome, 0, draft._stored(table, key, cells)
                )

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
            places = (
                (np.array(genomes),) if action == "add" else (np.array(genomes), np.array(rows))
            )
            getattr(edits, action)(table, *places, **columns)
        return edits
