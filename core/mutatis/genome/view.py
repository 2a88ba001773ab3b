"""One genome as people read it: ids instead of rows, and names instead of codes."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import attrs

if TYPE_CHECKING:
    from mutatis.genome.population import Population


@attrs.frozen(repr=False, eq=False)
class Genome:
    """A light view of one genome. Each table is an attribute: `genome.edges[0].weight`."""

    population: Population
    index: int

    @property
    def generation(self) -> int:
        """The generation that this genome belongs to."""
        return int(self.population.generation[self.index])

    def to_dict(self) -> dict[str, Any]:
        """The genome as it stands in a JSON file, and as `encoding.encode` takes it."""
        tables = {name: self._rows(name) for name in self.population.tables}
        return {"generation": self.generation, **tables}

    def locus(self, table: str, row: int) -> str:
        """Name a row for a message, as in `edge 0→7`."""
        schema = self.population.encoding.schema[table]
        named = [name for name in schema.columns if name in schema.key]
        parts = [self._cells(table, name)[row] for name in named] or [row]
        return f"{schema.row} {'→'.join(map(str, parts))}"

    def __getattr__(self, table: str) -> list[Any]:
        if table == "population" or table not in self.population.tables:
            raise AttributeError(f"this genome has no table named {table!r}")
        rows = self._rows(table)
        return [SimpleNamespace(**row) if isinstance(row, dict) else row for row in rows]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Genome) and self._alone() == other._alone()

    def __hash__(self) -> int:
        return hash(self._alone())

    def __repr__(self) -> str:
        tables = self.population.tables.items()
        rows = ", ".join(f"{table.sizes[self.index]:,} {name}" for name, table in tables)
        return f"<{self.population.encoding.name} genome of generation {self.generation}: {rows}>"

    def _alone(self) -> Population:
        return self.population[[self.index]]

    def _rows(self, table: str) -> list[Any]:
        cells = {name: self._cells(table, name) for name in self.population.tables[table].columns}
        if len(cells) == 1:
            return next(iter(cells.values()))
        return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]

    def _cells(self, table: str, name: str) -> list[Any]:
        schemas, stored = self.population.encoding.schema, self.population.tables[table]
        column = schemas[table].columns[name]
        start, stop = stored.offsets[self.index : self.index + 2]
        cells: list[Any] = stored[name][start:stop].tolist()
        names: Any = column.labels
        if column.refers and schemas[column.refers].key:
            names = self._cells(column.refers, schemas[column.refers].key[0])
        if names:
            return [names[cell] if 0 <= cell < len(names) else f"(row {cell})" for cell in cells]
        return cells
