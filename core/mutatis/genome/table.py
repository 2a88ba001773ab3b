"""Read-only columns that hold one kind of row for every genome of a population."""

from collections.abc import Mapping
from itertools import repeat
from types import MappingProxyType
from typing import Any

import numpy as np

from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import locate, read_only

_set_writable: Any = np.ndarray.setflags  # Thrice as quick without its keyword.
_NEVER = repeat(False)


class Table:
    """Columns with all genomes end to end: genome `g` has rows `offsets[g]:offsets[g + 1]`.

    The table takes over the arrays that it is given, and makes them read-only. A caller that
    knows the `largest` size may give it.
    """

    __slots__ = ("_largest", "_sizes", "arrays", "columns", "offsets")

    def __init__(self, columns: Mapping[str, Array], offsets: Array, largest: int = -1) -> None:
        self.arrays = offsets, *columns.values()
        any(map(_set_writable, self.arrays, _NEVER))  # noqa: B912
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

    def replace(self, columns: Mapping[str, Array]) -> Table:
        """The same rows with some columns replaced; the others are shared."""
        table: Table = object.__new__(Table)  # The other columns are read-only already.
        for array in columns.values():
            _set_writable(array, False)
        table.columns = MappingProxyType(merged := {**self.columns.copy(), **columns})
        table.arrays = self.offsets, *merged.values()
        table.offsets, table._sizes, table._largest = self.offsets, self._sizes, self._largest
        return table
