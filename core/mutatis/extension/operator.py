"""The base class of operators."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import attrs

from mutatis.extension.applicable import Applicable
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.edits import Edits
from mutatis.genome.new_rows import fill_new_rows
from mutatis.hookspecs import hookimpl
from mutatis.kernels.compiler import Array


@attrs.frozen(kw_only=True)
class Operator(Applicable, ABC):
    """One kind of mutation: its legal moves, and what each changes."""

    kind: ClassVar[str] = "operator"
    needs_mates: ClassVar[bool] = False
    plain_python: ClassVar[bool] = False  # Whether it holds the GIL, so that it needs processes.

    @abstractmethod
    def candidates(self, batch: Batch) -> Candidates:
        """The legal moves. They depend on the genomes alone, never on the keys."""

    @abstractmethod
    def apply(self, batch: Batch, moves: Array) -> Edits:
        """The edits for one move on each genome of the batch."""

    def explain(self, batch: Batch) -> Sequence[str]:
        """Why each of these genomes has no legal move."""
        return ["the operator found none"] * len(batch.genomes)

    def loci(self, batch: Batch, moves: Array) -> Array:
        """The moves as records keep them, in terms that outlast an edit, such as node ids."""
        return moves

    def show(self, locus: list[int]) -> object:
        """One row of `loci` as plain data."""
        return locus[0] if len(locus) == 1 else locus or None

    @property
    def rounds(self) -> int:
        """How many moves one use makes, each from fresh candidates."""
        return 1

    @property
    def enumerator(self) -> Operator:
        """An operator with the same candidates, so that a brood finds them once for both."""
        return self

    @staticmethod
    @hookimpl
    def mutatis_candidates(operator: Operator, batch: Batch) -> Candidates:
        return operator.candidates(batch)

    @staticmethod
    @hookimpl
    def mutatis_apply(operator: Operator, batch: Batch, moves: Array) -> Edits:
        edits = operator.apply(batch, moves)
        if isinstance(edits, Edits) and (edits.adds or edits.sets):
            fill_new_rows(edits, batch)
        return edits
