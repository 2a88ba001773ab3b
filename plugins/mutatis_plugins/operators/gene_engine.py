"""The engine of the parameter operators: it takes one genome's tunable columns to their samplers.

A sampler is a helper, `sampler(genome, constants, rate, key)`, that writes one column of the child
and returns how many genes it changed. It is compiled apart from the engine, and called by address.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis.extension import Binding, CompiledOperator, Limits, ParameterOperator
from mutatis.kernels import Array, Cells, Workspace, cells, count_marks, find_mark, inline, size
from mutatis.kernels.lowlevel import branch_of, call, draw_first, input_rows, same_bits, tally

# Rates that depend on N, the number of a genome's mutable genes.
ONE_OVER_ROOT, ONE_OVER_ALL = -1.0, -2.0
# A forced change fails where a gene at its bound is pushed outward, so it is drawn again.
_FORCED_DRAWS = 64
# The words of a column: after the first two, an address and its constants for each sampler.
_TABLE, _MUTABLE, _USUAL, _SPARSE, _FORCED = 0, 1, 2, 4, 6


class Target(NamedTuple):
    """A tunable column, by the numbers that samplers use; and its place among the operator's."""

    table: int
    column: int
    mutable: int
    branch: int


class Samplers(NamedTuple):
    """One column's samplers, each as `Binding.routine` gives it.

    sparse: serves in place of the usual one, at rates up to the operator's `sparse_rate`.
    forced: changes one gene of a genome that chance left unchanged. It gets a row, not a rate.
    """

    usual: tuple[int, int]
    sparse: tuple[int, int] = (0, 0)
    forced: tuple[int, int] = (0, 0)


@attrs.frozen(kw_only=True)
class GeneOperator(CompiledOperator, ParameterOperator):
    """A parameter operator that chooses each gene by chance, and gives it a new value."""

    move_size: ClassVar[int] = 0

    @abstractmethod
    def gene_rate(self) -> float:
        """The chance that a gene is chosen, or ONE_OVER_ROOT or ONE_OVER_ALL."""

    @abstractmethod
    def samplers(
        self, binding: Binding, names: tuple[str, str], target: Target, limits: Limits
    ) -> Samplers:
        """The samplers for the column that has these names."""

    def sparse_rate(self) -> tuple[float, float]:
        """A factor on the rate, and the most that the product may be for the sparse sampler."""
        return 1.0, -1.0

    def constants(self, binding: Binding) -> Any:
        encoding, targets = binding.encoding, self.targets(binding.encoding)
        chosen = [c[:2] for c in encoding.tunable_columns if c[2] in targets and c[3] in self.kinds]
        binding.rewrites(*chosen)
        columns = np.zeros((len(chosen), _FORCED + 2), np.int64)
        for branch, names in enumerate(chosen):
            table, mutable = binding.table(names[0]), binding.mutable(*names)
            target = Target(table, binding.column(*names), mutable, branch)
            usual, sparse, forced = self.samplers(binding, names, target, encoding.limits[names])
            columns[branch] = table, mutable, *usual, *sparse, *forced
        return columns, float(self.gene_rate()), self.sparse_rate()

    def reasons(self) -> Sequence[str]:
        return ("no value is enabled and unfrozen",)

    @staticmethod
    def count_moves(genome: Workspace, constants: Any) -> Any:
        for branch in range(len(constants[0])):
            if _count_mutable(genome, cells(constants[0], branch)):
                return 1
        return 0

    @staticmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: Any) -> None:
        columns, rate, (boost, sparse_rate) = constants
        if rate < 0:
            genes = _count_all(genome, columns)
            rate = 1 / np.sqrt(genes) if rate == ONE_OVER_ROOT else 1 / genes
        sampler = _SPARSE if rate * boost <= sparse_rate else _USUAL
        for branch in range(len(columns)):
            _sample(genome, cells(columns, branch), sampler, same_bits(rate, np.int64), key)
        draws = _FORCED_DRAWS if cells(columns, 0)[_FORCED] else 0
        while draws and not tally(genome, 0):
            key, draws = branch_of(key, len(columns)), draws - 1
            _force_change(genome, columns, key)


@inline
def mutable_rows(genome: Workspace, table: int, slot: int) -> tuple[Any, Cells]:
    """Whether only some rows may change, and if so their flags."""
    return input_rows(genome, slot, table, np.uint8)


@inline
def _count_mutable(genome: Workspace, column: Cells) -> Any:
    is_masked, mutable = mutable_rows(genome, column[_TABLE], column[_MUTABLE])
    rows = size(genome, column[_TABLE])
    return count_marks(mutable, rows) if is_masked else rows


@inline
def _count_all(genome: Workspace, columns: Array) -> Any:
    genes = 0
    for branch in range(len(columns)):
        genes += _count_mutable(genome, cells(columns, branch))
    return genes


@inline
def _sample(genome: Workspace, column: Cells, sampler: int, given: Any, key: Any) -> None:
    tally(genome, call(column[sampler], genome, column[sampler + 1], given, np.int64(key)))


@inline
def _force_change(genome: Workspace, columns: Array, key: Any) -> None:
    """Give one gene, drawn uniformly over all the columns, to its forced sampler."""
    rank, fresh = draw_first(key, _count_all(genome, columns))
    for branch in range(len(columns)):
        column = cells(columns, branch)
        count = _count_mutable(genome, column)
        if 0 <= rank < count:
            is_masked, mutable = mutable_rows(genome, column[_TABLE], column[_MUTABLE])
            _sample(genome, column, _FORCED, find_mark(mutable, rank) if is_masked else rank, fresh)
        rank -= count
