"""Operators in plain Python, one genome at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.errors import MutatisError, PluginError
from mutatis.extension import discovery
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.signatures import signature_of
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.draft import Collector
from mutatis.genome.edits import Edits
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import draw

_MOST_MOVES_HELD = 50_000


@attrs.frozen(kw_only=True)
class PlainOperator(Operator):
    """Write `moves` and `edit`; Mutatis draws one move, makes the child, checks and records it.

    Annotate `genome` and `draft` with the encoding's own types, such as `GraphGenome` and
    `GraphDraft` from `mutatis_plugins`, and a type checker knows their methods.
    """

    plain_python: ClassVar[bool] = True
    encodings: ClassVar[Sequence[str | type[Encoding]]] = (discovery.default("encoding"),)

    def moves(self, genome: Any, *args: Any, **kwargs: Any) -> Iterable[Any]:
        """The legal moves on one genome, in a fixed order, as ids, tuples or other plain data.

        Give it a further argument named `mate` or `context`, if the moves depend on that. An
        operator with no choice to make can leave it out, and has the one move None.
        """
        return [None]

    @abstractmethod
    def edit(self, draft: Any, move: Any, rng: np.random.Generator) -> None:
        """Make one move on the draft of the child."""

    def misfit(self, encoding: Encoding) -> str | None:
        if any(each in self.encodings for each in _lineage(type(encoding))):
            return None
        names = " and ".join(getattr(each, "__name__", str(each)) for each in self.encodings)
        return f"it is written for {names}; its class attribute `encodings` says so"

    def candidates(self, batch: Batch) -> Candidates:
        counts, genomes, held = np.zeros(len(batch.genomes), np.int64), batch.genomes.tolist(), 0
        kept: list[Any] = []
        for place, genome in enumerate(genomes):
            moves = self._list_moves(batch, genome)
            counts[place], held = len(moves), held + len(moves) * isinstance(moves, list)
            if held > _MOST_MOVES_HELD and moves:
                # Millions of objects would swamp memory, so keep the move that will be drawn first.
                first = draw(batch.keys[place : place + 1], counts[place : place + 1])[0].item()
                kept.append({first: moves[first]})
            else:
                kept.append(moves)

        def chosen(places: Array, ranks: Array) -> Iterator[Any]:
            listed: tuple[int, Sequence[Any]] = -1, ()
            for place, rank in zip(places.tolist(), ranks.tolist(), strict=True):
                if isinstance(kept[place], dict) and rank not in kept[place]:
                    if listed[0] != place:
                        listed = place, self._list_moves(batch, genomes[place])
                    yield listed[1][rank]
                else:
                    yield kept[place][rank]

        return Candidates(
            counts, lambda places, ranks: np.fromiter(chosen(places, ranks), object)[:, None]
        )

    def _list_moves(self, batch: Batch, genome: int) -> Sequence[Any]:
        wanted, view = _extra_arguments(type(self)), batch.population.encoding.view
        extras: dict[str, object] = (
            {"context": batch.context.of(genome)} if "context" in wanted else {}
        )
        if "mate" in wanted:
            if not (self.needs_mates and batch.mates):
                raise PluginError(
                    f"{self.blame} reads a mate. Set `needs_mates = True` in its class."
                )
            extras["mate"] = view(batch.mates, genome)
        try:
            moves = self.moves(view(batch.population, genome), **extras)
            if not (moves is None or isinstance(moves, set | frozenset)):
                return moves if isinstance(moves, Sequence) else list(moves)
        except Exception as error:
            error.add_note(f"Raised while {self.name} listed the moves of genome {genome}.")
            raise
        raise PluginError(
            f"the moves of {self.name!r} must be a list, got {moves!r:.60}. "
            "A set has no fixed order, so sort it."
        )

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, collector, genome = batch.population, Collector(batch.population), None
        encoding = Encoding.of(population.encoding)
        try:
            for genome, key, move in zip(
                batch.genomes.tolist(), batch.keys.tolist(), moves[:, 0], strict=True
            ):
                draft = encoding.draft(
                    encoding.view(population, genome), np.random.default_rng(key)
                )
                draft.strength, draft.context = (
                    batch.strengths.item(genome),
                    batch.context.of(genome),
                )
                if self.needs_mates and batch.mates:
                    draft._mate = encoding.view(batch.mates, genome)
                self.edit(draft, move, draft.rng)
                collector.take(draft)
            genome = None
            return collector.edits()
        except MutatisError as error:
            where = "" if genome is None else f" of genome {genome}"
            raise PluginError(f"{self.blame} made a bad edit{where}: {error}") from error
        except Exception as error:
            error.add_note(f"Raised while {self.name} edited genome {genome}.")
            raise

    def explain(self, batch: Batch) -> Sequence[str]:
        return ["its list of moves is empty"] * len(batch.genomes)

    def show(self, locus: list[Any]) -> Any:
        return list(locus[0]) if isinstance(locus[0], tuple) else locus[0]


@cache
def _extra_arguments(operator: type[PlainOperator]) -> list[str]:
    """The names of the arguments that `moves` takes after the genome."""
    return list(signature_of(operator.moves).parameters)[2:]


def _lineage(encoding: type[Encoding]) -> Iterator[type | str]:
    """The class and its bases, with their names, up to the first that is built in.

    One built-in encoding may derive from another and have other rules, as conv does from graph.
    """
    built_in = [plugin.name for plugin in discovery.built_in("encoding")]
    for cls in encoding.__mro__:
        if issubclass(cls, Encoding):
            yield from (cls, name := discovery.name_of(cls))
            if name in built_in:
                return
