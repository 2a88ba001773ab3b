"""The immutable population, the same for every encoding."""

import hashlib
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol, cast, overload

import numpy as np

from mutatis.display import MOST_ROWS, Displayed, TextTable
from mutatis.errors import MutatisError, counted
from mutatis.genome.attachments import NO_ATTACHMENTS, in_use
from mutatis.genome.gathering import gather_tables
from mutatis.genome.stored import Tabular
from mutatis.genome.table import Table
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array

if TYPE_CHECKING:
    from mutatis.errors import Violation
    from mutatis.genome.limits import Limits

LAST_GENERATION = 2**31 - 1
_WHOLE, _INDEX = (int, np.integer), np.dtype(np.int64)
_set_writable: Any = np.ndarray.setflags  # Thrice as quick without its keyword.


class Layout(Tabular, Protocol):
    """What a population knows of its encoding. `Encoding.of(layout)` gives the rest."""

    @property
    def limits(self) -> Mapping[str | tuple[str, str], Limits]: ...
    @property
    def bounded_columns(self) -> list[tuple[str, str, Any, Any, int]]: ...
    @property
    def has_value_rules(self) -> bool: ...
    @property
    def fingerprint(self) -> bytes: ...
    def create(self, count: int, rng: np.random.Generator) -> Population: ...
    def describe(self, *, brief: bool = False) -> dict[str, Any]: ...
    def view(self, population: Population, index: int) -> Genome: ...
    def complete(
        self, genome: dict[str, list[dict[str, Any]]]
    ) -> dict[str, list[dict[str, Any]]]: ...
    def mutable(self, population: Population, table: str) -> Array | None: ...
    def mutable_in(self, population: Population, table: str, column: str) -> Array | None: ...
    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]: ...
    def expressed(self, population: Population, table: str) -> Array | None: ...
    def change_violations(
        self, parents: Population, children: Population
    ) -> Iterable[Violation]: ...
    def check(
        self, population: Population, genomes: Array, *, values_only: bool
    ) -> list[Violation]: ...


class Population(Displayed):
    """Genomes of one encoding, stored as read-only columns.

    `population[i]` is a readable view of one genome. A slice, a mask or an array of indices gives
    another population.
    """

    encoding: Layout  # What the tables mean, and the rules that they follow.
    tables: MappingProxyType[str, Table]
    generation: Array  # Each genome's.
    attachments: Mapping[int, Array]  # Arrays that rows name by a handle, such as trained kernels.
    _checked: bool  # Whether it is known to be legal, so that it is checked only once.
    _derived: dict[Any, Any]

    def __init__(
        self,
        encoding: Layout,
        tables: Mapping[str, Table],
        generation: Array,
        attachments: Mapping[int, Array] = NO_ATTACHMENTS,
    ) -> None:
        generation.setflags(write=False)
        self.__dict__.update(
            encoding=encoding,
            tables=MappingProxyType(dict(tables)),
            generation=generation,
            attachments=in_use(attachments, encoding, tables) if attachments else NO_ATTACHMENTS,
            _checked=False,
            _derived={},
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a population cannot change; make another, with a new {name}")

    @property
    def nbytes(self) -> int:
        """The memory that the columns take."""
        return sum(array.nbytes for array in self._arrays())

    def digest(self) -> str:
        """A hash of the encoding and of every gene, the same on any machine."""
        return self.derived(_digest)

    def derived[T](self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(self, *arguments)`, worked out once: the population never changes."""
        known: dict[Any, T] = self._derived
        if (call := (function, arguments)) not in known:
            known[call] = function(self, *arguments)
        return known[call]

    def replace(
        self,
        tables: Mapping[str, Table] | None = None,
        generation: Array | None = None,
        attachments: Mapping[int, Array] | None = None,
    ) -> Population:
        """A population with some tables or the generations replaced, or with more attachments."""
        replaced = Population(
            self.encoding,
            self.tables | dict(tables or ()),
            self.generation if generation is None else generation,
            {**self.attachments, **attachments} if attachments else self.attachments,
        )
        return known_legal(replaced) if self._checked and not tables else replaced

    def overwritten(self, genomes: Array, others: Population) -> Population:
        """A population with these genomes replaced by the others."""
        chosen = np.arange(len(self))
        chosen[genomes] = len(self) + np.arange(len(others))
        require_same_encoding(self, others, "a population and the genomes that replace its own")
        return gather([self, others], chosen)

    def detached(self) -> Population:
        """The tables without their attachments: all that mutation needs."""
        return known_legal(Population(self.encoding, self.tables, self.generation), self._checked)

    def __len__(self) -> int:
        return len(self.generation)

    def __iter__(self) -> Iterator[Genome]:
        return (self.encoding.view(self, index)._detach() for index in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Genome: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Population: ...
    def __getitem__(self, index: Any) -> Genome | Population:
        if isinstance(index, _WHOLE):
            if not -len(self) <= index < len(self):
                raise IndexError(f"no genome {index}: the population has {len(self)}")
            return self.encoding.view(self, int(index) % len(self))._detach()
        if type(index) is not np.ndarray or index.dtype != _INDEX:
            index = np.arange(len(self))[index]
        if index.ndim != 1:
            raise IndexError(f"genome indices must have one dimension, got shape {index.shape}")
        generation = self.generation[index]  # This refuses an index that is out of range.
        return self._part(gather_tables([self.tables], index.copy()), generation)

    def _part(self, tables: Mapping[str, Table], generation: Array) -> Population:
        """A population of some of these genomes, which is known to be legal if this one is."""
        part = Population(self.encoding, tables, generation, self.attachments)
        return known_legal(part, self._checked)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Population) and self.digest() == other.digest()

    def __hash__(self) -> int:
        return hash(self.digest())

    def __reduce__(self) -> tuple[Any, ...]:
        return Population, (
            self.encoding,
            dict(self.tables),
            self.generation,
            dict(self.attachments),
        )

    def __repr__(self) -> str:
        rows = ", ".join(f"{len(table):,} {name}" for name, table in self.tables.items())
        return f"<Population of {counted(len(self), f'{self.encoding.name} genome')}: {rows}>"

    def _text_tables(self) -> list[TextTable]:
        rows = [
            [index, self[index].generation, *map(self[index].size, self.tables)]
            for index in range(min(len(self), MOST_ROWS))
        ]
        return [
            TextTable(repr(self)[1:-1], ["genome", "generation", *self.tables], rows, len(self))
        ]

    def _arrays(self) -> list[Array]:
        arrays = [self.generation]
        for table in self.tables.values():
            arrays += table.arrays
        return arrays


def _digest(population: Population) -> str:
    hasher = hashlib.sha256(population.encoding.fingerprint)
    for array in population._arrays():
        hasher.update((array if sys.byteorder == "little" else array.byteswap()).data)
    return hasher.hexdigest()[:32]


def as_population(value: object, role: str) -> Population:
    """A population as it is, or one genome as a population of one. Anything else is refused."""
    if isinstance(value, Population):
        return value
    if isinstance(value, Genome):
        return cast("Population", value._alone())
    raise TypeError(
        f"{role} must be a Population or one genome, got {type(value).__name__}. "
        "Make one with encoding.create(), encoding.encode() or mutatis.load()."
    )


def known_legal(population: Population, legal: bool = True) -> Population:
    """Note on a population whether it is known to be legal, which spares it another check."""
    population.__dict__["_checked"] = legal
    return population


def successors(
    parents: Population, generation: Array, tables: dict[str, Table] | None = None
) -> Population:
    """`parents.replace` in a third of the time, for tables that are as legal as the parents'."""
    made: Population = object.__new__(Population)
    _set_writable(generation, False)
    state = made.__dict__
    state.update(parents.__dict__)
    state["generation"], state["_derived"] = generation, {}
    if tables:
        state["tables"] = MappingProxyType(parents.tables | tables)
    return made


def require_same_encoding(first: Population, second: Population, roles: str) -> None:
    """Refuse two populations whose encodings differ, and name the difference."""
    if first.encoding is second.encoding:
        return
    ours, theirs = first.encoding.describe(), second.encoding.describe()
    for setting, value in ours.items():
        if theirs.get(setting) != value:
            raise MutatisError(
                f"{roles} must have the same encoding, but its {setting} is {value!r:.60} in one "
                f"and {theirs.get(setting)!r:.60} in the other. Encode both with one encoding."
            )


def concatenate(populations: Iterable[Population | Genome]) -> Population:
    """Join populations or single genomes of one encoding, in order."""
    parts = [as_population(part, "each part") for part in populations]
    if not parts:
        raise MutatisError("concatenate needs at least one population, got none.")
    for part in parts:
        require_same_encoding(parts[0], part, "populations to concatenate")
    return parts[0] if len(parts) == 1 else gather(parts, np.arange(sum(map(len, parts))))


def gather(parts: Sequence[Population], genomes: Array) -> Population:
    """`concatenate(parts)[genomes]` with one copy, for parts that have the same encoding."""
    generation = np.concatenate([part.generation for part in parts])[genomes]
    joined = Population(
        parts[0].encoding,
        gather_tables([part.tables for part in parts], genomes),
        generation,
        {handle: array for part in parts for handle, array in part.attachments.items()},
    )
    return known_legal(joined, all(part._checked for part in parts))
