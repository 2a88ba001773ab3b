"""Operators in plain Python, one genome at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Batch, Candidates, Operator
from mutatis.genome.draft import Collector
from mutatis.genome.edits import Edits
from mutatis.kernels.compiler import Array


@attrs.frozen(kw_only=True)
class PlainOperator(Operator):
    """Write `moves` and `edit`; Mutatis draws one move, makes the child, checks and records it."""

    encodings: ClassVar[Sequence[str | type[Encoding]]] = ("graph",)

    @abstractmethod
    def moves(self, genome: Any) -> Iterable[Any]:
        """The legal moves on one genome, in a fixed order, as ids, tuples or other plain data."""

    @abstractmethod
    def edit(self, draft: Any, move: Any, rng: np.random.Generator) -> None:
        """Make one move on the draft of the child."""

    def misfit(self, encoding: Encoding) -> str | None:
        if encoding.name in self.encodings or type(encoding) in self.encodings:
            return None
        names = " and ".join(getattr(each, "__name__", str(each)) for each in self.encodings)
        return f"it is written for {names}; its class attribute `encodings` says so"

    def candidates(self, batch: Batch) -> Candidates:
        listed = []
        for genome in batch.genomes.tolist():
            moves = self.moves(batch.population[genome])
            if moves is None or isinstance(moves, set | frozenset):
                raise PluginError(
                    f"the moves of {self.name!r} must be a list, got {moves!r:.60}. "
                    "A set has no fixed order, so sort it."
                )
            listed.append(moves if isinstance(moves, list | range) else list(moves))

        def select(places: Array, ranks: Array) -> Array:
            chosen = (listed[p][r] for p, r in zip(places.tolist(), ranks.tolist(), strict=True))
            return np.fromiter(chosen, object, len(places))[:, None]

        return Candidates(np.array([len(moves) for moves in listed], np.int64), select)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, collector, genome = batch.population, Collector(), None
        try:
            for genome, key, move in zip(
                batch.genomes.tolist(), batch.keys.tolist(), moves[:, 0], strict=True
            ):
                draft = population.encoding.draft(population[genome], np.random.default_rng(key))
                self.edit(draft, move, draft.rng)
                collector.take(draft)
            genome = None
            return collector.edits()
        except MutatisError as error:
            where = "" if genome is None else f" of genome {genome}"
            raise PluginError(f"{self.blame} made a bad edit{where}: {error}") from error

    def explain(self, batch: Batch) -> Sequence[str]:
        return ["its list of moves is empty"] * len(batch.genomes)

    def show(self, locus: list[Any]) -> Any:
        return list(locus[0]) if isinstance(locus[0], tuple) else locus[0]
