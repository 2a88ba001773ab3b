"""Any mutator as DEAP's `mutate` and `mate`. It imports nothing of DEAP's."""

import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from mutatis import MutatisError, Mutator, Population, Record
from mutatis.extension import Encoding
from mutatis.mutation.mutator import StepLike
from mutatis_contrib.adapters.members import (
    Member,
    encoding_of,
    founders,
    from_rows,
    to_rows,
    width_of,
)
from mutatis_contrib.adapters.orders import Order, OrderBook

_Individual = TypeVar("_Individual")


@Sequence.register
class Individual:
    """A base for `creator.create`, in place of `list`, that lets children be made in batches.

    It is a sequence of fixed length: a flat genome's genes, or else one `Member`.
    """

    def __init__(self, genes: Iterable[Any]) -> None:
        self._order = Order(_as_row(genes if isinstance(genes, np.ndarray) else list(genes)))
        self._length, self._dtype = len(self._order.row), self._order.row.dtype

    @property
    def record(self) -> Record | None:
        """How the last of our operators made it, if one did."""
        return self._order.record

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        genes: list[Any] = self._order.row.tolist()
        return iter(genes)

    def __getitem__(self, index: Any) -> Any:
        row = self._order.row
        return row[index].tolist() if isinstance(index, slice) else row.item(index)

    def __setitem__(self, index: Any, genes: Any) -> None:
        row = self._order.row.astype(self._dtype)  # A copy, since clones share the old one.
        row[index] = genes
        self._order = Order(row, self._order.generation)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._order.row, dtype or self._dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


class Operators:
    """Has `mutate` and `mate` to register in a toolbox, and `create` for the first individuals.

    mutator: any step or plan without a crossover.
    start: an encoding; or genomes, for `create` to start from.
    seed: a whole number or a Generator, since DEAP passes none.
    crossover: the step or plan for `mate`.
    """

    def __init__(
        self,
        mutator: StepLike,
        start: Encoding | Population,
        *,
        seed: int | np.random.Generator,
        crossover: StepLike = "aligned_crossover",
    ) -> None:
        self._start, self._mutator = start, Mutator(mutator)
        self.encoding = encoding_of(start)
        if self._mutator.needs_mates(self.encoding):
            raise MutatisError("DEAP's mutate has no mate. Pass this plan as crossover= instead.")
        self._rng, breeding = np.random.default_rng(seed).spawn(2)
        self._book = OrderBook(self.encoding, self._mutator, Mutator(crossover), breeding)
        self._width = width_of(self.encoding)

    def create(self, container: Callable[[Any], _Individual], n: int) -> list[_Individual]:
        """`n` founders, each passed to `container`, such as `creator.Individual`."""
        genomes = founders(self._start, self._mutator, n, self._rng)
        matrix = to_rows(genomes)
        if matrix.dtype.kind == "f":  # Lists hold doubles, and every container gives the same run.
            matrix = matrix.astype(float)
        rows = zip(matrix, genomes.generation.tolist(), strict=True)
        return [self._become(container(row), Order(row, generation)) for row, generation in rows]

    def mutate(self, individual: _Individual) -> tuple[_Individual]:
        """Turn an individual into its child."""
        return (self._become(individual, self._book.order(self._order_of(individual))),)

    def mate(self, first: _Individual, second: _Individual) -> tuple[_Individual, _Individual]:
        """Turn each of two individuals into its child by the other."""
        one, other = self._order_of(first), self._order_of(second)
        children = self._book.order(one, other), self._book.order(other, one)
        return self._become(first, children[0]), self._become(second, children[1])

    def gather(self, individuals: Iterable[Any]) -> Population:
        """The individuals as a population, to decode or to save."""
        return from_rows(self.encoding, [self._order_of(each).row for each in individuals])

    def _order_of(self, individual: Any) -> Order:
        if len(individual) != self._width:
            raise MutatisError(
                f"the individual has {len(individual):,} items, but this {self.encoding.name} "
                f"encoding needs {self._width:,}. Make the first individuals with create()."
            )
        if isinstance(individual, Individual):
            return individual._order
        return Order(_as_row(individual), getattr(individual, "mutatis_generation", 0))

    def _become(self, individual: Any, child: Order) -> Any:
        if isinstance(individual, Individual):
            individual._order = child
            return individual
        # Any other sequence is read behind our back, so it cannot wait for a batch.
        genes = child.row.tolist()
        if isinstance(individual, array.array):
            genes = array.array(individual.typecode, genes)
        individual[:] = genes
        if hasattr(individual, "__dict__"):
            individual.mutatis_generation = child.generation
        return individual


def _as_row(genes: Any) -> Any:
    row = np.array(genes)
    if row.dtype.kind in "iu" and isinstance(genes, list):  # As in [0] * 100.
        row = row.astype(float)
    if row.ndim != 1 or not (row.dtype.kind == "f" or isinstance(next(iter(row), 0), Member)):
        raise MutatisError(f"an individual must hold floats, or one Member; got {genes!r:.60}.")
    return row
