"""What a compiled operator says of itself on one encoding: its constants, inputs and outputs."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension.encoding import Encoding
from mutatis.genome.batch import Batch
from mutatis.genome.matching import match_rows
from mutatis.kernels.callbacks import with_constants
from mutatis.kernels.compiler import Array


class Input(NamedTuple):
    """A vector, or None, that Python works out for each call: `function(batch, *arguments)`.

    It has an item for each row of `table`, or with no table for each genome.
    """

    function: Callable[..., Array | None]
    arguments: tuple[Hashable, ...]
    dtype: type
    table: str | None = None
    of_mates: bool = False


NO_INPUT = Input(lambda _: None, (), bool)


class Binding:
    """Turns the names that an operator uses into the numbers that its compiled functions take."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.inputs: list[Input] = []
        self.kept: list[object] = []
        self.written: list[tuple[str, str]] | None = None  # None: any cell, and rows may move.
        self.sets_cells = True  # If not, it rewrites the `written` columns whole.
        self.function = self.constants = 0

    def table(self, name: str) -> int:
        """A table, for `size`, `add_row` and `drop_row`."""
        return self.encoding.blueprint.table(name)

    def column(self, table: str, name: str) -> int:
        """A column, for `read`, `cells_of` and `write`."""
        return self.encoding.blueprint.column(table, name)

    def context(self, name: str, default: float) -> int:
        """A number from the call's context, for `context_value`."""
        return self.input(Input(_context_numbers, (name, default), np.float64))

    def only_sets(self, *columns: tuple[str, str]) -> None:
        """State that no row moves and no other column changes, so that children share those."""
        self.written = list(columns)

    def rewrites(self, *columns: tuple[str, str]) -> None:
        """The same, for an operator that keeps to bounds and frozen rows by itself."""
        self.written, self.sets_cells = list(columns), False

    def mutable(self, table: str, column: str) -> int:
        """The input that flags the rows which parameter operators may change."""
        if not self.encoding.has_masks:
            return self.input(NO_INPUT)
        return self.input(Input(_mutable, (table, column), bool, table))

    def mates_expressed(self, table: str) -> int:
        """The input that flags the mates' rows which are expressed."""
        return self.input(Input(_mates_expressed, (table,), bool, table, of_mates=True))

    def matches(self, table: str) -> int:
        """The input that has each row's place in the mate; None if rows go by place."""
        return self.input(Input(_matches, (table,), np.int32, table))

    def input(self, given: Input) -> int:
        """The slot by which compiled code finds an input, as in `input_rows`."""
        if given not in self.inputs:
            self.inputs.append(given)
        return self.inputs.index(given)

    def routine(self, function: Callable[..., Any], constants: object) -> tuple[int, int]:
        """Compile the helper `function(genome, constants, b, c)`. Gives its address and `a`."""
        return with_constants(function, constants, self.kept)


def _mutable(batch: Batch, table: str, column: str) -> Array | None:
    return batch.population.encoding.mutable_in(batch.population, table, column)


def _mates_expressed(batch: Batch, table: str) -> Array | None:
    assert batch.mates is not None
    return batch.population.encoding.expressed(batch.mates, table)


def _matches(batch: Batch, table: str) -> Array | None:
    assert batch.mates is not None
    return match_rows(batch.population, batch.mates, batch.genomes, last=table)[table]


def _context_numbers(batch: Batch, name: str, default: float) -> Array:
    numbers = np.asarray(batch.context.get(name, default))
    if numbers.ndim > 1 or numbers.dtype.kind not in "biuf":
        raise MutatisError(
            f"the context {name!r} must be a number, or one for each parent; got {numbers!r:.60}."
        )
    return np.full(len(batch.population), numbers, np.float64)
