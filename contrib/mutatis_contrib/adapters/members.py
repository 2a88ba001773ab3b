"""Genomes as other libraries hold them: each one a row.

A flat genome's row is its genes. Any other's row has one item, a `Member`.
"""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np

import mutatis as mt
from mutatis import Genome, MutatisError, Mutator, Population
from mutatis.extension import Encoding, as_population, require_legal
from mutatis.kernels import Array
from mutatis_plugins.encodings.flat import Flat


class Member:
    """One genome on its own. It never changes, and it equals any other with the same genes."""

    def __init__(self, population: Population) -> None:
        if len(population) != 1:
            raise MutatisError(
                f"a Member holds one genome, got {len(population):,}. Write population[[i]]."
            )
        self.population = population

    @property
    def genome(self) -> Genome:
        """Its readable view."""
        return self.population[0]

    def decode(self, decoder: str | None = None, **settings: Any) -> Any:
        """Its phenotype. For many members, `mutatis.decode(gather(rows))` is much quicker."""
        return mt.decode(self.population, decoder, **settings)[0]

    @cached_property
    def _genes(self) -> tuple[bytes, ...]:
        columns = (item for t in self.population.tables.values() for item in t.columns.items())
        return tuple(values.tobytes() for name, values in columns if name != "born")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Member) and self._genes == other._genes

    def __hash__(self) -> int:
        return hash(self._genes)

    def __deepcopy__(self, _: Any) -> Member:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Member, (self.population,)

    def __repr__(self) -> str:
        return repr(self.genome)


def is_vector(encoding: object) -> TypeGuard[Flat]:
    """Whether a host holds this encoding's genomes as rows of numbers."""
    return isinstance(encoding, Flat) and encoding.is_vector


def gather(rows: Iterable[Any]) -> Population:
    """The population of a host's rows, each of which holds one member, or is one."""
    parts = []
    for row in rows:
        member = row[0] if hasattr(row, "__len__") and len(row) == 1 else row
        if not isinstance(member, Member):
            raise MutatisError(
                f"expected a genome as a row of one Member, got {row!r:.60}. Let the adapter "
                "create the first ones. For rows of numbers, use a flat encoding."
            )
        parts.append(member.population)
    return mt.concatenate(parts)


def from_rows(encoding: Encoding, rows: Any) -> Population:
    """Parents from rows. A host's own operators may have left values outside the bounds."""
    if not len(rows):
        return encoding.encode([])
    if not is_vector(encoding):
        return gather(rows)
    # Hosts hand over a matrix of their own making, so it needs no second copy.
    return encoding.borrow(np.asarray(rows), clip=True)


def to_rows(population: Population) -> Array:
    """A matrix with a row for each genome, which may be read-only."""
    if is_vector(population.encoding):
        return population.tables["genes"]["value"].reshape(-1, population.encoding.length)
    require_legal(population, "cannot hand illegal genomes to a host")
    # Each gets columns of its own, or one elite would keep its generation in memory.
    members = [Member(as_population(genome, "the genome")) for genome in population]
    return np.array(members, object).reshape(-1, 1)


def digest_of(row: Array) -> bytes:
    """A short value that is equal for rows with equal genes."""
    parts = row[0]._genes if row.dtype == object else (row.tobytes(),)
    return hashlib.sha256(b"".join(parts)).digest()


def width_of(encoding: Encoding) -> int:
    """The length of a row."""
    return encoding.length if is_vector(encoding) else 1


def bounds_of(encoding: Encoding) -> Array:
    """A vector's low and high bounds, as two rows. They are infinite where there is none."""
    limits = encoding.limits["genes"]
    ends = np.array([np.full(width_of(encoding), end) for end in (limits.low, limits.high)])
    return np.where(abs(ends) < np.finfo(ends.dtype).max, ends, np.copysign(np.inf, ends))


def encoding_of(start: Encoding | Population) -> Encoding:
    """The encoding of what a run starts from."""
    if isinstance(start, Encoding):
        return start
    if not (isinstance(start, Population) and len(start)):
        raise MutatisError(
            'start must be an encoding, as from mutatis.encoding("graph", ...), or a population '
            f"of at least one genome; got {start!r:.60}."
        )
    return Encoding.of(start.encoding)


def mates_among(
    parents: Population, mutator: Mutator, rng: np.random.Generator
) -> Population | None:
    """The parents in another order, if the plan has a crossover."""
    return (
        parents[rng.permutation(len(parents))]
        if mutator.needs_mates(Encoding.of(parents.encoding))
        else None
    )


def before_crossover(parents: Population) -> Population:
    """Hosts cross and then mutate to make one child, so only the mutation adds a generation."""
    return parents.replace(generation=parents.generation - 1)
