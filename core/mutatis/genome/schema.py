"""How an encoding describes its tables."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs


@attrs.frozen
class Column:
    """One column of a table.

    dtype: a numpy type.
    default: the value where a file or an edit gives none; None makes the column required.
    tunable: for values that parameter operators may change, their name in `on=`.
    refers: the table whose rows these numbers are. Files and views show that table's key.
    labels: the names that these numbers stand for.
    attached: a negative number is the handle of an attachment. Crossover passes the column on
        together with the row's tunable values.
    defining: rows of two genomes are the same gene only if they agree here too.
    """

    dtype: Any
    default: Any = None
    tunable: str | None = attrs.field(default=None, kw_only=True)
    refers: str | None = attrs.field(default=None, kw_only=True)
    labels: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    attached: bool = attrs.field(default=False, kw_only=True)
    defining: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen
class Schema:
    """One table: what a row is called, its columns, and the columns that identify a row.

    Rows are kept sorted by `key` (one or two whole-number columns), so a genome has one layout,
    whatever its history. Three column names have a meaning: parameter operators skip a row that is
    not `enabled`, nothing changes a `frozen` row, and `born` is the generation that made it.
    A table comes after the tables that it refers to.
    """

    row: str
    columns: Mapping[str, Column]
    key: tuple[str, ...] = ()

    @cached_property
    def references(self) -> dict[str, str]:
        """The columns that hold rows of a table, and that table."""
        return {name: column.refers for name, column in self.columns.items() if column.refers}

    @cached_property
    def referring(self) -> dict[str, list[str]]:
        """The same the other way round: the columns that hold rows of each table."""
        pairs = self.references.items()
        return {table: [name for name, to in pairs if to == table] for _, table in pairs}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The columns that have a default, and that value."""
        return {name: c.default for name, c in self.columns.items() if c.default is not None}

    @cached_property
    def required(self) -> frozenset[str]:
        """The columns that have no default."""
        return frozenset(self.columns.keys() - self.defaults.keys())

    @cached_property
    def settable(self) -> frozenset[str]:
        """The columns that do not identify a row."""
        return frozenset(self.columns.keys() - self.key)

    @cached_property
    def replaceable(self) -> list[str]:
        """The columns that may be replaced whole, and that crossover passes on."""
        return [*self.tunables, *self.attached]

    @cached_property
    def tunables(self) -> dict[str, str]:
        """The tunable columns, and their names in `on=`."""
        return {name: column.tunable for name, column in self.columns.items() if column.tunable}

    @cached_property
    def attached(self) -> list[str]:
        """The columns that hold handles."""
        return [name for name, column in self.columns.items() if column.attached]

    @cached_property
    def identity(self) -> list[str]:
        """The key as people write it: in the order of the columns."""
        return [name for name in self.columns if name in self.key]
