"""Operators that are a few compiled functions of one genome, and so run inside the driver."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, ClassVar

import attrs
import numpy as np
from numba.core.errors import TypingError

from mutatis.errors import MutatisError, PluginError
from mutatis.extension.assembly import Choice, Option
from mutatis.extension.binding import Binding
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.program import Made, Program
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.edits import Edits
from mutatis.kernels import workspace as ws
from mutatis.kernels.compiler import Array, by_type, inline
from mutatis.kernels.driver import COUNT, LOCATE, MAKE, SELECT
from mutatis.kernels.rows import ranges
from mutatis.kernels.workspace import Workspace

_NO_KEYS = np.empty(0, np.uint64)
_HOOKED = ("candidates", "apply", "explain", "loci", "mutatis_candidates", "mutatis_apply")


@attrs.frozen(kw_only=True)
class CompiledOperator(Operator):
    """An operator that numba compiles: it counts one genome's moves, selects one, and makes it.

    Those three are static methods, which take the genome and what `constants` returns.
    """

    # The most rows that a move adds to each table; None for any number.
    adds: ClassVar[Mapping[str, int | None]] = {}
    move_size: ClassVar[int] = 1  # A move is a whole number, or with 2 a pair; with 0 it is just 0.
    locus_size: ClassVar[int | None] = None  # The same for `locate_move`; by default the move's.
    notes: ClassVar[tuple[str, ...]] = ()  # The names of the lists that `note` adds to.

    @abstractmethod
    def constants(self, binding: Binding) -> object:
        """What the compiled functions need: numbers, arrays, None, or tuples of those."""

    @staticmethod
    @abstractmethod
    def count_moves(genome: Workspace, constants: Any) -> int:
        """How many legal moves the genome has. For none, -k gives the k-th of `reasons`."""

    @staticmethod
    def select_move(genome: Workspace, constants: Any, rank: int) -> Any:
        """The move of this rank. It is called after `count_moves`."""
        return rank

    @staticmethod
    @abstractmethod
    def make_move(genome: Workspace, constants: Any, move: Any, key: np.uint64) -> None:
        """Edit the genome. The key is its only source of chance."""

    @staticmethod
    def locate_move(genome: Workspace, constants: Any, move: Any) -> Any:
        """The move as records keep it, in terms that outlast an edit, such as node ids."""
        return move

    def reasons(self) -> Sequence[str]:
        """Why a genome may have no move."""
        return ("the operator found none",)

    def nanoseconds_a_row(self) -> float:
        """Roughly what a move costs for each row of a genome. It decides when threads pay."""
        return 5.0

    def logged_loci(self, encoding: Encoding, pairs: Array) -> Array:
        """The `loci` for what `locate_move` gave."""
        return pairs[:, : self.move_size if self.locus_size is None else self.locus_size]

    # The hooks, which are made of the same functions.

    def candidates(self, batch: Batch) -> Candidates:
        def select(places: Array, ranks: Array) -> Array:
            if not self.move_size:
                return np.empty((len(places), 0), np.int64)
            return self._ask(batch, SELECT, batch.genomes[places], ranks)[:, : self.move_size]

        return Candidates(np.maximum(self._ask(batch, COUNT, batch.genomes)[:, 0], 0), select)

    def explain(self, batch: Batch) -> Sequence[str]:
        reasons = self.reasons()
        return [reasons[max(-n, 0)] for n in self._ask(batch, COUNT, batch.genomes)[:, 0].tolist()]

    def loci(self, batch: Batch, moves: Array) -> Array:
        if type(self).locate_move is not CompiledOperator.locate_move:
            moves = self._ask(batch, LOCATE, batch.genomes, _as_pairs(moves))
        return self.logged_loci(Encoding.of(batch.population.encoding), moves)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        if not len(batch.genomes):
            return Edits()
        bound = bind(self, Encoding.of(batch.population.encoding))
        genomes, count = _vector(batch.genomes, np.int64), len(batch.population)
        batch = batch._replace(
            keys=_vector(batch.keys, np.uint64, len(genomes)),
            strengths=_vector(batch.strengths, np.float64, count),
        )
        pairs = _vector(_as_pairs(moves), np.int64, 2 * len(genomes))
        with _blaming(self):
            if len(genomes) == count and not bound.binding.sets_cells:
                made = bound.program.run(batch, moves=pairs)
            else:
                made = bound.program.run(batch, genomes, moves=pairs)
        assert made is not None
        return _as_edits(self, bound.binding, batch, made)

    def _ask(self, batch: Batch, phase: int, genomes: Array, given: Array | None = None) -> Array:
        program = bind(self, Encoding.of(batch.population.encoding)).program
        genomes, count = _vector(genomes, np.int64), len(batch.population)
        # Counting must not depend on the keys, so it is not shown them.
        batch = batch._replace(keys=_NO_KEYS, strengths=_vector(batch.strengths, np.float64, count))
        if given is not None:
            given = _vector(given, np.int64, len(genomes) * (2 if phase == LOCATE else 1))
        with _blaming(self):
            return program.ask(batch, phase, genomes, genomes if given is None else given)


class Bound:
    """An operator, compiled for one encoding."""

    def __init__(self, operator: CompiledOperator, encoding: Encoding) -> None:
        self._operator, self.binding = operator, Binding(encoding)
        cls = type(operator)
        functions = cls.count_moves, cls.select_move, cls.make_move, cls.locate_move
        entry = _entry(*functions, operator.move_size == 2)
        try:
            for table in operator.adds:
                self.binding.table(table)
            found = self.binding.routine(entry, operator.constants(self.binding))
        except MutatisError as error:
            raise PluginError(
                f"{operator.blame} cannot be compiled: {error} If it is not meant for this "
                f"{encoding.name} encoding, say so in its `misfit`."
            ) from None
        except TypingError as error:
            raise PluginError(f"{operator.blame} cannot be compiled. {_advice(error)}") from error
        self.binding.function, self.binding.constants = found
        self.option = Option(
            self.binding, operator.adds, operator.needs_mates, operator.nanoseconds_a_row()
        )

    @cached_property
    def program(self) -> Program:
        """The program that serves the operator's hooks."""
        turns, packed = [Choice([self.option])], self.binding.sets_cells
        return Program(self.binding.encoding, turns, packed=packed, reporting=True)


def bind(operator: CompiledOperator, encoding: Encoding) -> Bound:
    """The operator, compiled for the encoding. The encoding keeps it for the next call."""
    return encoding.blueprint.cached(id(operator), Bound, operator, encoding)


def _advice(error: TypingError) -> str:
    """Numba's own first complaint, after the rules that its errors usually come from."""
    complaint = re.sub(r"Failed in nopython.*\n", "", str(error)).partition("During:")[0].strip()
    return (
        "Its compiled functions must be static methods, may allocate no array, and may call only "
        f"functions that are marked @helper or @inline. Numba says:\n{complaint:.600}"
    )


def runs_in_driver(operator: Operator) -> bool:
    """Whether an operator is compiled, and its class leaves the hooks as they are."""
    cls: type = type(operator)
    return _keeps_hooks(cls)


@cache
def _keeps_hooks(cls: type) -> bool:
    return issubclass(cls, CompiledOperator) and all(
        getattr(cls, name) is getattr(CompiledOperator, name) for name in _HOOKED
    )


def _vector(given: Any, dtype: type, least: int = 0) -> Array:
    """A part of a batch as the driver reads it, which is by bare address."""
    vector: Array = np.ascontiguousarray(given, dtype)
    if vector.ndim != 1 or len(vector) < least:
        raise MutatisError(f"a batch needs a vector of {least} numbers here, got {given!r:.60}.")
    return vector


def _as_pairs(moves: Array) -> Array:
    """Moves as the driver takes them, with two numbers each."""
    pairs = np.zeros((len(moves), 2), np.int64)
    pairs[:, : moves.shape[1]] = moves
    return pairs.ravel()


@contextmanager
def _blaming(operator: Operator) -> Iterator[None]:
    try:
        yield
    except ws.ContractError as error:
        raise PluginError(f"{operator.blame} broke its contract: {error}") from None


@by_type
def _as_pair(move: Any) -> Any:
    if hasattr(move, "__len__"):
        return lambda move: (np.int64(move[0]), np.int64(move[1]))
    return lambda move: (np.int64(move), np.int64(0))


@inline
def _one_number(genome: Workspace) -> Any:
    return genome[ws.MOVE]


@inline
def _two_numbers(genome: Workspace) -> Any:
    return genome[ws.MOVE], genome[ws.MOVE + 1]


_inline = cache(inline)


@cache
def _entry(*given: Any) -> Callable[..., Any]:
    """An operator's functions as one helper, so that what they share is compiled once."""
    count, select, make, locate = map(_inline, given[:4])
    move_of = _two_numbers if given[4] else _one_number

    def entry(genome: Workspace, constants: Any, phase: int, rank: int) -> Any:
        if phase == COUNT:
            return np.int64(count(genome, constants))
        if phase == SELECT:
            genome[ws.MOVE], genome[ws.MOVE + 1] = _as_pair(select(genome, constants, rank))
            return 0
        move = move_of(genome)
        genome[ws.LOCUS], genome[ws.LOCUS + 1] = _as_pair(locate(genome, constants, move))
        if phase == MAKE:
            make(genome, constants, move, np.uint64(genome[ws.KEY]))
        return 0

    entry.__module__, entry.__qualname__ = given[2].__module__, given[2].__qualname__
    return inline(entry)


def _as_edits(operator: CompiledOperator, binding: Binding, batch: Batch, made: Made) -> Edits:
    """What a reporting program did to each genome, as the `apply` hook returns it."""
    tables, logs = made
    edits, genomes, log = Edits(), batch.genomes, np.concatenate(logs)
    kinds, (_, children, values, rows, _) = log[:, 0] >> ws.KIND_SHIFT, log.T
    for place, name in enumerate(operator.notes):
        noted = kinds == ws.NOTED + place
        edits.note(name, genomes[children[noted]], values[noted])
    if not binding.sets_cells:
        for name, column in binding.written or ():
            edits.replace(name, column, tables[name][column])
        return edits.count(genomes, values[kinds == ws.MOVED])
    sets, drops = kinds == ws.SET, kinds == ws.DROP
    written = set(values[sets].tolist())
    for name, table in tables.items():
        for column in table.columns:
            if (handle := binding.column(name, column)) in written:
                own = (sets & (values == handle)).nonzero()[0]
                cells = {column: table.read(column, children[own], rows[own])}
                edits.set(name, genomes[children[own]], rows[own], **cells)
        own = (drops & (values == binding.table(name))).nonzero()[0]
        edits.drop(name, genomes[children[own]], rows[own])
        if (added := table.sizes - batch.population.tables[name].sizes[genomes]).any():
            tails = ranges(table.offsets[1:] - added, added)
            edits.add(
                name, genomes.repeat(added), **{c: a[tails] for c, a in table.columns.items()}
            )
    return edits
