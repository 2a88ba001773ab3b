"""Any mutator as pymoo's sampling, mutation and crossover."""

from itertools import compress
from operator import attrgetter
from typing import Any

import attrs
import numpy as np

from mutatis import MutatisError, Mutator, Population
from mutatis.extension import Encoding
from mutatis.extension.extras import require_extra
from mutatis.kernels import Array
from mutatis.mutation.mutator import StepLike
from mutatis.mutation.records import Records
from mutatis_contrib.adapters.members import (
    before_crossover,
    encoding_of,
    founders,
    from_rows,
    gather,
    mates_among,
    to_rows,
    width_of,
)
from mutatis_plugins.encodings.flat import Flat

require_extra("pymoo", "the pymoo adapter", "pymoo")

from pymoo.core import crossover, duplicate, individual, mutation, sampling  # noqa: E402
from pymoo.core.variable import get  # noqa: E402
from pymoo.util import default_random_state  # noqa: E402

__all__ = ["Crossover", "Duplicates", "Mutation", "Sampling", "gather", "operators"]


def operators(
    mutator: StepLike,
    start: Encoding | Population | None = None,
    *,
    crossover: StepLike = "aligned_crossover",
) -> dict[str, Any]:
    """The arguments that give an algorithm our operators, as in `NSGA2(**operators(...))`.

    start: an encoding, or genomes to start from. Without one, genomes are the problem's vectors.
    """
    encoding = None if start is None else encoding_of(start)
    return {
        "sampling": Sampling(start, mutator),
        "mutation": Mutation(mutator, encoding),
        "crossover": Crossover(crossover, encoding),
        "eliminate_duplicates": Duplicates(),
    }


class _Fitted:
    """An encoding narrowed to a problem's bounds, worked out again only if those change."""

    def __init__(self, encoding: Encoding | None) -> None:
        self._given = encoding
        self._last: tuple[Any, Encoding] | None = None

    def to(self, problem: Any) -> Encoding:
        low = np.array(-np.inf if problem.xl is None else problem.xl)
        high = np.array(np.inf if problem.xu is None else problem.xu)
        key = problem.n_var, low.tobytes(), high.tobytes()
        if self._last is None or self._last[0] != key:
            self._last = key, self._fit(problem.n_var, low, high)
        return self._last[1]

    def _fit(self, variables: int, low: Array, high: Array) -> Encoding:
        encoding = self._given or Flat(genes=variables, bounds=None)
        if variables != width_of(encoding):
            raise MutatisError(
                f"the problem has n_var={variables}, but this {encoding.name} encoding needs "
                f"n_var={width_of(encoding)}. Make the two agree."
            )
        if not isinstance(encoding, Flat):
            return encoding
        own = encoding.bounds or (-np.inf, np.inf)
        ends = np.maximum(low, own[0]), np.minimum(high, own[1])
        # The kernels are quickest with one number for all the genes.
        return attrs.evolve(
            encoding, bounds=[e.flat[0] if (e == e.flat[0]).all() else e for e in ends]
        )


class Sampling(sampling.Sampling):  # type: ignore[misc]
    """An encoding's founders; or given genomes, with copies that the mutator has changed.

    With neither, founders are uniform within the problem's bounds.
    """

    def __init__(
        self, start: Encoding | Population | None = None, mutator: StepLike = "basic"
    ) -> None:
        super().__init__()
        self._start, self._mutator = start, Mutator(mutator)
        self._fitted = _Fitted(None if start is None else encoding_of(start))

    def _do(self, problem: Any, count: int, *_: Any, random_state: Any, **__: Any) -> Array:
        encoding = self._fitted.to(problem)
        if isinstance(self._start, Population):
            genomes = founders(self._start, self._mutator, count, random_state)
            return to_rows(from_rows(encoding, to_rows(genomes)))
        if self._start is None:
            if np.isfinite(np.concatenate(encoding.bounds, axis=None)).all():
                return random_state.uniform(*encoding.bounds, (count, problem.n_var))  # type: ignore[no-any-return]
            encoding = attrs.evolve(encoding, dtype="float64")
        return to_rows(encoding.create(count, random_state))


class Mutation(mutation.Mutation):  # type: ignore[misc]
    """Mutates each individual with the chance `prob`. `records` tell of the last call's children.

    Without an encoding, genomes are the problem's vectors, within its bounds. A plan with a
    crossover takes its mates from among the same individuals.
    """

    def __init__(
        self, mutator: StepLike, encoding: Encoding | None = None, *, prob: float = 1.0
    ) -> None:
        super().__init__(prob=prob)
        self._mutator, self._fitted = Mutator(mutator), _Fitted(encoding)
        self.records: Records | None = None

    @default_random_state  # type: ignore[untyped-decorator]
    def do(
        self, problem: Any, pop: Any, inplace: bool = True, *, random_state: Any, **context: Any
    ) -> Any:
        chosen = random_state.random(len(pop)) < get(self.prob)
        people = list(compress(pop.tolist(), chosen.tolist()))
        if not people:
            return pop
        rows = np.concatenate([each.X for each in people]).reshape(len(people), -1)
        rows = self._do(problem, rows, random_state=random_state, **context)
        # NoCrossover hands over the parents themselves, which must keep their genes and fitness.
        if not inplace or any(map(attrgetter("evaluated"), people)):
            pop = pop.copy()
            people = [individual.Individual() if p.evaluated or not inplace else p for p in people]
            pop[chosen] = people
        for child, row in zip(people, rows, strict=True):
            child.X = row
        return pop

    def _do(self, problem: Any, rows: Array, *_: Any, random_state: Any, **context: Any) -> Array:
        parents = from_rows(self._fitted.to(problem), rows)
        offspring = self._mutator.mutate(
            parents,
            random_state,
            mates=mates_among(parents, self._mutator, random_state),
            generation=_generation(parents, context),
        )
        self.records, encoding = offspring.records, offspring.children.encoding
        if isinstance(encoding, Flat):  # pymoo may write to the rows, as to its own.
            return encoding.release(offspring.children, rows).reshape(rows.shape)
        return to_rows(offspring.children)


class Crossover(crossover.Crossover):  # type: ignore[misc]
    """Crosses each pair with the chance `prob`. Each of the two has a child by the other."""

    def __init__(
        self,
        mutator: StepLike = "aligned_crossover",
        encoding: Encoding | None = None,
        *,
        prob: float = 0.9,
    ) -> None:
        super().__init__(2, 2, prob=prob)
        self._mutator, self._fitted = Mutator(mutator), _Fitted(encoding)

    def _do(self, problem: Any, pairs: Array, *_: Any, random_state: Any, **context: Any) -> Array:
        parents = from_rows(self._fitted.to(problem), np.concatenate(pairs))
        offspring = self._mutator.mutate(
            before_crossover(parents),
            random_state,
            mates=parents[np.roll(np.arange(len(parents)), pairs.shape[1])],
            generation=_generation(parents, context),
        )
        return to_rows(offspring.children).reshape(pairs.shape)


class Duplicates(duplicate.DuplicateElimination):  # type: ignore[misc]
    """Finds individuals with equal genes. pymoo's own way takes numbers only."""

    def _do(self, pop: Any, other: Any, is_duplicate: Array) -> Array:
        seen = set() if other is None else {_genes(each.X) for each in other}
        for place, each in enumerate(pop):
            is_duplicate[place] = (genes := _genes(each.X)) in seen
            if other is None:
                seen.add(genes)
        return is_duplicate


def _genes(row: Array) -> Any:
    return row[0] if row.dtype == object else row.tobytes()


def _generation(parents: Population, context: dict[str, Any]) -> int | None:
    """Vectors carry no generation for schedules to read, so theirs is the algorithm's."""
    count = getattr(context.get("algorithm"), "n_gen", None)
    return max(count - 1, 0) if count and isinstance(parents.encoding, Flat) else None
