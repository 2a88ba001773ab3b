"""Read-only columns that hold one kind of row for every genome of a population."""

from collections.abc import Mapping, Sequence
from itertools import groupby, repeat
from operator import attrgetter
from types import MappingProxyType
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import copy_runs, locate, offsets_of, read_only

_set_writable: Any = np.ndarray.setflags  # Thrice as quick without its keyword.
_NEVER, _dtype_of = repeat(False), attrgetter("dtype")


class Table:
    """Columns with all genomes end to end: genome `g` has rows `offsets[g]:offsets[g + 1]`.

    The table takes over the arrays that it is given, and makes them read-only. A caller that
    knows the `largest` size may give it.
    """

    __slots__ = ("_largest", "_sizes", "columns", "offsets")

    def __init__(self, columns: Mapping[str, Array], offsets: Array, largest: int = -1) -> None:
        any(map(_set_writable, (offsets, *columns.values()), _NEVER))
        self.columns = MappingProxyType(dict(columns))
        self.offsets = offsets
        self._sizes: Array | None = None
        self._largest = largest

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def __len__(self) -> int:
        return self.offsets.item(-1)  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.columns.copy(), self.offsets)

    @property
    def sizes(self) -> Array:
        """Each genome's number of rows."""
        if self._sizes is None:
            self._sizes = read_only(self.offsets[1:] - self.offsets[:-1])
        return self._sizes

    @property
    def largest(self) -> int:
        """The most rows that any genome has."""
        if self._largest < 0:
            sizes = self.sizes
            self._largest = sizes.item(sizes.argmax()) if len(sizes) else 0
        return self._largest

    def owners(self) -> Array:
        """Each row's genome."""
        return np.arange(len(self.offsets) - 1).repeat(self.sizes)

    def read(self, column: str, genomes: Array, rows: Array) -> Array:
        """A column's values at these rows, which count from the start of their genomes."""
        values: Array = self.columns[column][self.offsets[genomes] + rows]
        return values

    def locate(self, rows: Array) -> tuple[Array, Array]:
        """The genomes that these rows of the table belong to, and the rows within them."""
        return locate(self.offsets, rows)

    def replace(self, columns: Mapping[str, Array]) -> "Table":
        """The same rows with some columns replaced; the others are shared."""
        table: Table = object.__new__(Table)  # The other columns are read-only already.
        for array in columns.values():
            _set_writable(array, False)
        table.columns = MappingProxyType({**self.columns.copy(), **columns})
        table.offsets, table._sizes, table._largest = self.offsets, self._sizes, self._largest
        return table

    def copied(self, runs: Array, count: int, rows: int) -> dict[str, Array]:
        """Writable columns of this many rows, into which the first `count` runs are copied."""
        columns = self._empty(rows)
        copy_runs(tuple(columns.values()), tuple(self.columns.values()), runs, 0, count, rows)
        return columns

    def _empty(self, rows: int) -> dict[str, Array]:
        arrays = map(np.empty, repeat(rows), map(_dtype_of, self.columns.values()))
        return dict(zip(self.columns, arrays))  # noqa: B905

    def take(self, genomes: Array) -> "Table":
        """These genomes, in this order."""
        sizes = self.sizes[genomes]
        offsets = offsets_of(sizes)
        runs = np.array((self.offsets[genomes], offsets[:-1], sizes))
        return Table(self.copied(runs, len(sizes), offsets.item(-1)), offsets)

    @staticmethod
    def interleave(tables: Sequence["Table"], places: Array) -> "Table":
        """The genomes of all the tables, in order, each moved to its place."""
        runs = np.empty((3, len(places)), np.int64)
        old, new, lengths = runs
        np.concatenate([table.offsets[:-1] for table in tables], out=old)
        new[places] = np.concatenate([table.sizes for table in tables], out=lengths)
        offsets = offsets_of(new)
        new[:], stop = offsets[places], 0
        columns = tables[0]._empty(offsets.item(-1))
        targets = tuple(columns.values())
        for table, alike in groupby(tables):  # One call copies a table that stands several times.
            times = len([*alike])
            sources = [np.asarray(table.columns[name], own.dtype) for name, own in columns.items()]
            count = times * len(table.sizes)
            copy_runs(targets, sources, runs, stop, count, times * len(table))
            stop += count
        return Table(columns, offsets)

    @staticmethod
    def concatenate(tables: Sequence["Table"]) -> "Table":
        """The genomes of all the tables, in order."""
        parts = [table.columns for table in tables]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Table(columns, offsets_of(np.concatenate([table.sizes for table in tables])))
