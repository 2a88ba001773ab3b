"""Any mutator as DEAP's `mutate` and `mate`. It imports nothing of DEAP's."""

import array
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mutatis import MutatisError, Mutator, Population, Record, StepLike, controller_of, founders
from mutatis.extension import Encoding, with_values
from mutatis_contrib.adapters.members import (
    Member,
    encoding_of,
    from_rows,
    is_vector,
    to_rows,
    width_of,
)
from mutatis_contrib.adapters.orders import Order, OrderBook
from mutatis_contrib.adapters.steering import CHILDREN_A_GENERATION
from mutatis_plugins.strategies.self_adaptation import SelfAdaptation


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


@dataclass
class _Line:
    """The strength that made an individual, and how many of its clones have been mutated since."""

    strength: float = 1.0
    children: int = 0

    def __deepcopy__(self, _: object) -> _Line:
        return self


class _Book(OrderBook):
    """An order's tag is its strength. A parent is its own mate, if a preset's steps want one."""

    _vector: Population | None = None  # The last one that was encoded.

    @cached_property
    def _is_mated(self) -> bool:
        return self.plans[0].needs_mates(self.encoding)

    def mutated(self, parent: Order, strength: float) -> Order:
        """The child that `order` would give, for an individual that cannot wait for a batch."""
        if any(self._open):
            self.fill()
        row, generation = parent.row, np.array([parent.generation], np.int32)
        if self._vector is not None:  # Most parents need no clipping, and so no encoding.
            values = row
            if row.dtype != self.encoding.dtype:
                with np.errstate(over="ignore"):  # `from_rows` reports what overflows.
                    values = row.astype(self.encoding.dtype)
            genome = with_values(self._vector, "genes", "value", values, generation)
            if genome is not None:
                return self._child(genome, strength)
        genome = from_rows(self.encoding, row[None]).replace(generation=generation)
        self._vector = genome if is_vector(genome.encoding) else None
        return self._child(genome, strength)

    def _child(self, parent: Population, strength: float) -> Order:
        mates, rng = parent if self._is_mated else None, self._streams[0]
        child = self.plans[0].mutate(parent, rng, mates=mates, strength=strength).children
        row = to_rows(child)[0] if self._vector is None else child.tables["genes"].columns["value"]
        return Order(row, child.generation.item())

    def _populations(self, sides: Sequence[Sequence[Order]]) -> list[Population]:
        populations = super()._populations(sides)
        return populations * 2 if self._is_mated and len(sides) == 1 else populations

    def _strengths(self, orders: Sequence[Order]) -> list[float]:
        return [order.tag for order in orders]


class Operators:
    """Has `mutate` and `mate` to register in a toolbox, and `create` for the first individuals.

    mutator: any step or plan without a crossover, or "auto".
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
        # DEAP never tells an operator a fitness, and only this controller needs none.
        self._control = SelfAdaptation() if controller_of(self._mutator) else None
        if self._mutator.needs_mates(self.encoding) and not self._control:
            raise MutatisError("DEAP's mutate has no mate. Pass this plan as crossover= instead.")
        self._rng, breeding = np.random.default_rng(seed).spawn(2)
        self._book = _Book(self.encoding, self._mutator, Mutator(crossover), breeding.spawn(2))
        self._width = width_of(self.encoding)

    def create[T](self, container: Callable[[Any], T], n: int) -> list[T]:
        """`n` founders, each passed to `container`, such as `creator.Individual`."""
        genomes = founders(self._start, self._mutator, n, self._rng)
        matrix = to_rows(genomes)
        if matrix.dtype.kind == "f":  # Lists hold doubles, and every container gives the same run.
            matrix = matrix.astype(float)
        rows = zip(matrix, genomes.generation.tolist(), strict=True)
        return [self._become(container(row), Order(row, generation)) for row, generation in rows]

    def mutate[T](self, individual: T) -> tuple[T]:
        """Turn an individual into its child."""
        parent, strength = self._order_of(individual), self._strength_for(individual)
        if isinstance(individual, Individual):
            return (self._become(individual, self._book.order(parent, tag=strength)),)
        return (self._become(individual, self._book.mutated(parent, strength)),)

    def mate[T](self, first: T, second: T) -> tuple[T, T]:
        """Turn each of two individuals into its child by the other."""
        one, other = self._order_of(first), self._order_of(second)
        children = self._book.order(one, other), self._book.order(other, one)
        return self._become(first, children[0]), self._become(second, children[1])

    def gather(self, individuals: Iterable[Any]) -> Population:
        """The individuals as a population, to decode or to save."""
        return from_rows(self.encoding, [self._order_of(each).row for each in individuals])

    def _strength_for(self, individual: Any) -> float:
        if self._control is None:
            return 1.0
        line = getattr(individual, "mutatis_line", None) or _Line()
        line.children += 1
        age = line.children // CHILDREN_A_GENERATION
        strength: float = self._control.draw(np.array([line.strength]), self._rng, age).item()
        if hasattr(individual, "__dict__"):
            individual.mutatis_line = _Line(strength)
        return strength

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
    if isinstance(genes, list) and genes and type(genes[0]) is float:
        try:  # In half the time that numpy takes, since it need not find the type.
            return np.frombuffer(struct.pack(f"{len(genes)}d", *genes))
        except struct.error, OverflowError:
            pass
    row = np.array(genes)
    if row.dtype.kind in "iu" and isinstance(genes, list):  # As in [0] * 100.
        row = row.astype(float)
    if row.ndim != 1 or not (row.dtype.kind == "f" or isinstance(next(iter(row), 0), Member)):
        raise MutatisError(f"an individual must hold floats, or one Member; got {genes!r:.60}.")
    return row
