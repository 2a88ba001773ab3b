"""What an operator returns: rows to set, add and drop."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mutatis.kernels.compiler import Array


class Change(NamedTuple):
    """Some rows of one table. `rows` count within their genomes, and are None for `Edits.add`."""

    table: str
    genomes: Array
    rows: Any
    values: dict[str, Any]


class Edits:
    """The changes that make children of parents. The core validates them and copies once.

    Rows are always numbered as in the parent. To refer to a row that is being added, count on
    from the parent's last row. Values are arrays or single numbers, and are clipped to the bounds.
    """

    __slots__ = ("adds", "columns", "drops", "notes", "sets", "tallies")

    def __init__(self) -> None:
        self.sets: list[Change] = []
        self.adds: list[Change] = []
        self.drops: list[Change] = []
        self.columns: dict[str, dict[str, Array]] = {}
        self.tallies: list[tuple[Array, Array]] = []
        self.notes: list[tuple[str, Array, Array]] = []

    def set(self, table: str, genomes: Array, rows: Array, /, **values: object) -> Edits:
        """Change some columns of these rows."""
        if len(genomes):
            self.sets.append(Change(table, _indices(genomes), _indices(rows), values))
        return self

    def add(self, table: str, genomes: Array, /, **values: object) -> Edits:
        """Add a row to each of these genomes. It is born now, and other columns take defaults."""
        if len(genomes):
            self.adds.append(Change(table, _indices(genomes), None, values))
        return self

    def insert(self, table: str, genomes: Array, rows: Array, /, **values: object) -> Edits:
        """Like `add`, in a table with no key: each new row goes before this row of the parent."""
        if len(genomes):
            self.adds.append(Change(table, _indices(genomes), _indices(rows), values))
        return self

    def drop(self, table: str, genomes: Array, rows: Array, /) -> Edits:
        """Delete these rows."""
        if len(genomes):
            self.drops.append(Change(table, _indices(genomes), _indices(rows), {}))
        return self

    def replace(self, table: str, column: str, values: Array) -> Edits:
        """Swap in a whole column of genes: the quick way to change many values.

        The operator itself must keep to the bounds, leave frozen rows and other genomes as they
        are, and `count` what it changed.
        """
        self.columns.setdefault(table, {})[column] = np.ascontiguousarray(values)
        return self

    def count(self, genomes: Array, changed: Array) -> Edits:
        """Record how many values of each genome `replace` changed."""
        self.tallies.append((genomes, changed))
        return self

    def note(self, name: str, genomes: Array, loci: Array) -> Edits:
        """Put a list into the children's records, such as the nodes that were swept away."""
        if len(genomes):
            self.notes.append((name, genomes, loci))
        return self

    def moved(self, places: Array) -> Edits:
        """The rows to set, add and drop, once each genome stands at its place."""
        edits = Edits()
        for old, new in (self.sets, edits.sets), (self.adds, edits.adds), (self.drops, edits.drops):
            for table, genomes, rows, values in old:
                new.append(Change(table, places[genomes], rows, values))
        return edits


_indices = partial(np.ascontiguousarray, dtype=np.int64)
