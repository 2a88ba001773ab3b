"""One genome as people read it: ids instead of rows, and names instead of codes."""

from bisect import bisect_left, bisect_right
from collections import namedtuple
from functools import cache
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mutatis.display import MOST_ROWS, Displayed, TextTable
from mutatis.errors import MutatisError, unknown
from mutatis.genome.table import Table

if TYPE_CHECKING:
    from mutatis.genome.schema import Schema
    from mutatis.genome.stored import Stored, Tabular
    from mutatis.kernels.compiler import Array

Key = tuple[Any, ...]
type Cell = bool | int | float | str
"""What a column holds for one row: a number, a flag, or the name of an option."""


@cache
def _row_type(name: str, columns: tuple[str, ...]) -> Any:
    def reduce(row: tuple[Any, ...]) -> tuple[Any, ...]:  # No module has the class.
        return _row, (name, columns, tuple(row))

    base = namedtuple(name.title(), columns)  # type: ignore[misc]
    return type(name.title(), (base,), {"__slots__": (), "__reduce__": reduce})


def _row(name: str, columns: tuple[str, ...], cells: tuple[Any, ...]) -> Any:
    return _row_type(name, columns)(*cells)


def as_key(key: object) -> Key:
    """A row's key as a tuple, also where it is one number."""
    return tuple(key) if isinstance(key, tuple | list) else (key,)


def _copy_of(population: Stored, index: int) -> Stored:
    """`population[[index]]`, by the quicker way for one genome."""
    tables = {}
    for name, table in population.tables.items():
        start, stop = table.offsets.item(index), table.offsets.item(index + 1)
        columns = {column: cells[start:stop].copy() for column, cells in table.columns.items()}
        tables[name] = Table(columns, np.array((0, stop - start)))
    generation = population.generation[index : index + 1].copy()
    return population._part(tables, generation)


def _mutable(population: Any, table: str) -> Any:
    return population.encoding.mutable(population, table)


class Genome(Displayed):
    """One genome, to read. Each table is an attribute: `genome.edges[0].weight`.

    `index` is its place in the population that it was read from.
    """

    def __init__(self, population: Stored, index: int) -> None:
        self.population, self.index = population, index
        self._place = index  # In `population`, which may be a copy of its own rows alone.
        self._lists: dict[tuple[str, str], list[Any]] = {}
        self._found: dict[tuple[str, tuple[Any, ...]], int | None] = {}

    def _detach(self) -> Self:
        """Copy its rows, so that a genome which a user keeps holds no others in memory."""
        self.population, self._place = self._alone(), 0
        return self

    @property
    def encoding(self) -> Tabular:
        """The genome's encoding."""
        return self.population.encoding

    @property
    def generation(self) -> int:
        """The generation that this genome belongs to."""
        return int(self.population.generation[self._place])

    def to_dict(self) -> dict[str, Any]:
        """The genome as it stands in a JSON file, and as `encoding.encode` takes it."""
        plain: dict[str, Any] = {"generation": self.generation}
        for name, table in self.population.tables.items():
            rows = self._rows(name)
            plain[name] = [row._asdict() for row in rows] if len(table.columns) > 1 else rows
        return plain

    def size(self, table: str) -> int:
        """The number of rows in a table."""
        offsets = self.population.tables[table].offsets
        return int(offsets.item(self._place + 1) - offsets.item(self._place))

    def column(self, table: str, name: str) -> Array:
        """This genome's part of a column, as it is stored."""
        stored, place = self.population.tables[table], self._place
        return stored.columns[name][stored.offsets.item(place) : stored.offsets.item(place + 1)]

    def mutable_rows(self, table: str) -> list[int]:
        """The numbers of a table's rows whose values may mutate: not frozen, and not disabled."""
        self._schema(table)
        population: Any = self.population
        if (marks := population.derived(_mutable, table)) is None:
            return list(range(self.size(table)))
        start, stop = population.tables[table].offsets[self._place : self._place + 2]
        rows: list[int] = np.flatnonzero(marks[start:stop]).tolist()
        return rows

    def has(self, table: str, key: object) -> bool:
        """Whether it has this row: a node by its id, an edge as (source, target)."""
        return self.find(table, as_key(key)) is not None

    def get(self, table: str, key: object, column: str) -> Cell:
        """One cell of the row with this key."""
        schema = self._schema(table)
        if (row := self.find(table, as_key(key))) is None:
            raise MutatisError(f"the genome has no {schema.row} {'→'.join(map(str, as_key(key)))}.")
        if column not in schema.columns:
            raise MutatisError(unknown("column", column, schema.columns))
        return self.cell(table, column, row)

    def cell(self, table: str, name: str, row: int) -> Cell:
        """One cell, with a reference as its id and a code as its name."""
        cell: Cell = self._readable(table, name, [self.column(table, name).item(row)])[0]
        return cell

    def find(self, table: str, key: tuple[object, ...]) -> int | None:
        """The row with this key, or None. Rows are sorted, so this takes a few steps."""
        if (table, key) not in self._found:
            self._found[table, key] = self._search(table, key)
        return self._found[table, key]

    def _search(self, table: str, key: tuple[Any, ...]) -> int | None:
        schema = self._schema(table)
        if not schema.key:
            return key[0] if key[0] in range(self.size(table)) else None
        if len(key) != len(schema.key):
            return None
        cells, low, high = dict(zip(schema.identity, key, strict=True)), 0, None
        for name in schema.key:
            value = cells[name]
            if name in schema.references:
                value = self.find(schema.references[name], (value,))
            if value is None:
                return None
            stored: Any = self.column(table, name).data  # Indexes to plain ints, with no copy.
            low, high = (
                bisect_left(stored, value, low, high),
                bisect_right(stored, value, low, high),
            )
        return low if low != high else None

    def locus(self, table: str, row: int) -> str:
        """Name a row for a message, as in `edge 0→7`."""
        schema = self.population.encoding.schema[table]
        parts = [self.cell(table, name, row) for name in schema.identity] or [row]
        return f"{schema.row} {'→'.join(map(str, parts))}"

    def __getattr__(self, table: str) -> list[Any]:
        missing = f"this genome has no attribute or table named {table!r}"
        if table.startswith("_") or table == "population":
            raise AttributeError(missing)
        if table not in (tables := self.population.tables):
            raise AttributeError(f"{missing}. Its tables are: {', '.join(tables)}.")
        rows = vars(self)[table] = self._rows(table)
        return rows

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._alone(), 0), {"index": self.index}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Genome) and self._alone() == other._alone()

    def __hash__(self) -> int:
        return hash(self._alone())

    def __repr__(self) -> str:
        rows = ", ".join(f"{self.size(name):,} {name}" for name in self.population.tables)
        return f"<{self.population.encoding.name} genome of generation {self.generation}: {rows}>"

    def _text_tables(self) -> list[TextTable]:
        sheets = []
        for name, schema in self.encoding.schema.items():
            size = self.size(name)
            rows = [
                [self.cell(name, column, row) for column in schema.columns]
                for row in range(min(size, MOST_ROWS))
            ]
            sheets.append(TextTable(f"{size:,} {name}", list(schema.columns), rows, size))
        return sheets

    def _alone(self) -> Stored:
        population = self.population
        return population if len(population) == 1 else _copy_of(population, self._place)

    def _schema(self, table: str) -> Schema:
        schemas = self.population.encoding.schema
        if table not in schemas:
            raise MutatisError(unknown("table", table, schemas))
        return schemas[table]

    def _list(self, table: str, name: str) -> list[Any]:
        if (table, name) not in self._lists:
            self._lists[table, name] = self.column(table, name).tolist()
        return self._lists[table, name]

    def _rows(self, table: str) -> list[Any]:
        schema = self.population.encoding.schema[table]
        cells = [self._readable(table, n, self.column(table, n).tolist()) for n in schema.columns]
        if len(cells) == 1:
            return cells[0]
        row_type = _row_type(schema.row, tuple(schema.columns))
        return list(map(tuple.__new__, repeat(row_type), zip(*cells, strict=True)))

    def _readable(self, table: str, name: str, cells: list[Any]) -> list[Any]:
        schemas = self.population.encoding.schema
        column = schemas[table].columns[name]
        names: Any = column.labels
        if column.refers and schemas[column.refers].key:
            names = self._list(column.refers, schemas[column.refers].key[0])
        if not (names and cells):
            return cells
        if min(cells) >= 0 and max(cells) < len(names):
            return [names[cell] for cell in cells]
        return [names[cell] if 0 <= cell < len(names) else f"(row {cell})" for cell in cells]
