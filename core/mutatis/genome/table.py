"""Read-only columns that hold one kind of row for every genome of a population."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import copy_runs, offsets_of, read_only


class Table:
    """Columns with all genomes end to end: genome `g` has rows `offsets[g]:offsets[g + 1]`.

    The table takes over the arrays that it is given, and makes them read-only.
    """

    __slots__ = ("_largest", "columns", "offsets")

    def __init__(self, columns: Mapping[str, Array], offsets: Array) -> None:
        for column in columns.values():
            column.setflags(write=False)
        self.columns: Mapping[str, Array] = MappingProxyType(dict(columns))
        self.offsets = read_only(offsets)
        self._largest = -1

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (dict(self.columns), self.offsets)

    @property
    def sizes(self) -> Array:
        """Each genome's number of rows."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def largest(self) -> int:
        """The most rows that any genome has."""
        if self._largest < 0:
            self._largest = int(self.sizes.max(initial=0))
        return self._largest

    def owners(self) -> Array:
        """Each row's genome."""
        return np.arange(len(self.offsets) - 1).repeat(self.sizes)

    def read(self, column: str, genomes: Array, rows: Array) -> Array:
        """A column's values at these rows, which count from the start of their genomes."""
        return self.columns[column][self.offsets[genomes] + rows]  # type: ignore[no-any-return]

    def locate(self, rows: Array) -> tuple[Array, Array]:
        """The genomes that these rows of the table belong to, and the rows within them."""
        genomes = self.offsets.searchsorted(rows, "right") - 1
        return genomes, rows - self.offsets[genomes]

    def replace(self, columns: Mapping[str, Array]) -> "Table":
        """The same rows with some columns replaced; the others are shared."""
        table = Table({**self.columns, **columns}, self.offsets)
        table._largest = self._largest
        return table

    def take(self, genomes: Array) -> "Table":
        """These genomes, in this order."""
        runs = np.empty((len(genomes), 3), np.int64)
        runs[:, 0] = self.offsets[genomes]
        runs[:, 2] = self.offsets[genomes + 1] - runs[:, 0]
        offsets = offsets_of(runs[:, 2])
        runs[:, 1] = offsets[:-1]
        columns = copy_runs([(list(self.columns.values()), runs)], int(offsets[-1]))
        return Table(dict(zip(self.columns, columns, strict=True)), offsets)

    def overwritten(self, genomes: Array, other: "Table") -> "Table":
        """This table with these genomes, in rising order, replaced by those of the other."""
        sizes = self.sizes
        sizes[genomes] = other.sizes
        offsets = offsets_of(sizes)
        starts, stops = np.append(0, genomes + 1), np.append(genomes, len(sizes))
        kept = np.column_stack(
            [self.offsets[starts], offsets[starts], offsets[stops] - offsets[starts]]
        )
        new = np.column_stack([other.offsets[:-1], offsets[genomes], other.sizes])
        parts = [(list(self.columns.values()), kept), (list(other.columns.values()), new)]
        return Table(
            dict(zip(self.columns, copy_runs(parts, int(offsets[-1])), strict=True)), offsets
        )

    @staticmethod
    def concatenate(tables: Sequence["Table"]) -> "Table":
        """The genomes of all the tables, in order."""
        columns = {name: np.concatenate([t[name] for t in tables]) for name in tables[0].columns}
        return Table(columns, offsets_of(np.concatenate([table.sizes for table in tables])))
