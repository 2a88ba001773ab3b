"""Children that are ordered one at a time, and made in one batch when the first is read.

A call to a mutator has a fixed cost, which hosts that breed one by one would pay for each child.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis import Mutator, Population, Record, Records
from mutatis.extension import Encoding
from mutatis_contrib.adapters.members import before_crossover, from_rows, to_rows

_making = threading.RLock()  # Hosts may evaluate, and so read, on several threads.


class Order:
    """A genome's row and generation, which may be yet to be made. Once made, it never changes."""

    __slots__ = ("_book", "_failure", "_parents", "_row", "generation", "made_by", "tag")
    _failure: Exception
    _parents: tuple[Order, ...]
    tag: float  # For its book's own use.

    def __init__(self, row: Any, generation: int = 0) -> None:
        self._row, self.generation = row, generation
        self._book: OrderBook | None = None
        self.made_by: tuple[Records, int] | None = None  # Its batch's records, and its place there.

    @property
    def row(self) -> Any:
        """The row, which must not be written to. Reading it fills every open order."""
        if self._row is None:
            with _making:
                if self._book:
                    self._book.fill()
            if self._row is None:
                raise self._failure
        return self._row

    @property
    def record(self) -> Record | None:
        """How the last operator made it; None for a founder, or after pickling."""
        self.row  # noqa: B018
        return self.made_by and self.made_by[0][self.made_by[1]]

    def __deepcopy__(self, _: Any) -> Order:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Order, (self.row, self.generation)


class OrderBook:
    """Open orders for mutations and crossovers.

    Each kind has a random stream of its own, and is filled first come, first served. So a child
    gets the same key, and is the same child, whenever it is read.
    """

    def __init__(
        self,
        encoding: Encoding,
        mutator: Mutator,
        crossover: Mutator,
        streams: Sequence[np.random.Generator],
    ) -> None:
        self.encoding, self.plans = encoding, (mutator, crossover)
        for plan in self.plans:
            plan.plan(encoding)
        self._streams = streams
        self._open: tuple[list[Order], list[Order]] = [], []

    def order(self, *parents: Order, tag: float = 0) -> Order:
        """Order the mutation of one parent, or the crossover of two."""
        for parent in parents:
            if parent._book is not self and parent._row is None:
                parent.row  # noqa: B018 - or two books could each wait for the other.
        child = object.__new__(Order)  # The rest is set when it is made.
        child._row = None
        child._book = self
        child._parents = parents
        child.tag = tag
        self._open[len(parents) - 1].append(child)
        return child

    def fill(self) -> None:
        """Make every child that is on order."""
        with _making:
            try:
                while any(self._open):
                    self._fill_ready(crossing=True)
                    self._fill_ready(crossing=False)
            except Exception as error:
                for queue in self._open:
                    while queue:  # Another thread may be adding to it.
                        child = queue.pop()
                        child._failure, child._book, child._parents = error, None, ()
                raise

    def __getstate__(self) -> dict[str, Any]:
        self.fill()
        return vars(self)

    def _fill_ready(self, *, crossing: bool) -> None:
        queue = self._open[crossing]
        ready = []
        for child in queue:
            if child._parents[0]._book is self or child._parents[-1]._book is self:
                break
            ready.append(child)
        if not ready:
            return
        sides = [[child._parents[side] for child in ready] for side in range(1 + crossing)]
        parents, *mates = self._populations(sides)
        offspring = self.plans[crossing].mutate(
            before_crossover(parents) if crossing else parents,
            self._streams[crossing],
            mates=mates[0] if mates else None,
            strength=1.0 if crossing else self._strengths(ready),
            context=None if crossing else self._context(ready),
            workers=self._workers(parents),
        )
        rows, generations = self._rows(offspring.children), offspring.children.generation.tolist()
        records = offspring.records
        for place, child in enumerate(ready):
            child.generation = generations[place]
            child.made_by = records, place
            child._row = rows[place]
            child._book = None
            child._parents = ()
        del queue[: len(ready)]

    # How a host holds genomes.

    def _rows(self, children: Population) -> Sequence[Any]:
        return [row.copy() for row in to_rows(children)]

    def _strengths(self, orders: Sequence[Order]) -> float | list[float]:
        return 1.0

    def _context(self, orders: Sequence[Order]) -> dict[str, Any] | None:
        return None

    def _workers(self, parents: Population) -> int | None:
        return None

    def _populations(self, sides: Sequence[Sequence[Order]]) -> list[Population]:
        return list(map(self._population, sides))

    def _population(self, orders: Sequence[Order]) -> Population:
        genomes = from_rows(self.encoding, [order.row for order in orders])
        return genomes.replace(generation=np.array([o.generation for o in orders], np.int32))
