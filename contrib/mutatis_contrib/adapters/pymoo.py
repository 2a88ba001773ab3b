"""Any mutator as pymoo's sampling, mutation and crossover."""

import copy
from itertools import compress
from operator import attrgetter
from typing import Any

import attrs
import numpy as np

from mutatis import MutatisError, Mutator, Population, Records, StepLike, controller_of, founders
from mutatis.extension import Encoding, require_extra
from mutatis.kernels import Array
from mutatis_contrib.adapters.members import (
    before_crossover,
    bounds_of,
    digest_of,
    encoding_of,
    from_rows,
    gather,
    is_vector,
    mates_among,
    to_rows,
    width_of,
)
from mutatis_contrib.adapters.pymoo_control import Control
from mutatis_contrib.adapters.steering import ControlLike
from mutatis_plugins.encodings.flat import Flat

require_extra("pymoo", "the pymoo adapter", "pymoo")

from pymoo.core import crossover, duplicate, mutation, sampling  # noqa: E402
from pymoo.core.variable import get  # noqa: E402
from pymoo.util import default_random_state  # noqa: E402

__all__ = ["Crossover", "Duplicates", "Mutation", "Sampling", "gather", "operators"]

_NO_VALUES = {"name", "genes", "dtype", "frozen"}


def operators(
    mutator: StepLike,
    start: Encoding | Population | None = None,
    *,
    crossover: StepLike = "aligned_crossover",
    control: ControlLike = None,
) -> dict[str, Any]:
    """The arguments that give an algorithm our operators, as in `NSGA2(**operators(...))`.

    start: an encoding, or genomes to start from. Without one, genomes are the problem's vectors.
    control: the controller of the step size; by default the preset's, and "none" for none.
    """
    encoding = None if start is None else encoding_of(start)
    sampling, mutation = Sampling(start, mutator), Mutation(mutator, encoding, control=control)
    crossing = Crossover(crossover, encoding)
    mutation._run = crossing._run = sampling._run
    return {"sampling": sampling, "mutation": mutation, "crossover": crossing}


class _Run:
    """The algorithm that operators serve. Some, such as MOEA/D, tell only their sampling."""

    def __init__(self) -> None:
        self._algorithm: Any = None

    def join(self, algorithm: Any) -> None:
        self._algorithm = algorithm

    def algorithm(self, context: dict[str, Any]) -> Any:
        return context.get("algorithm", self._algorithm)

    def generation(self, parents: Population, context: dict[str, Any]) -> int | None:
        """Vectors carry no generation for schedules to read, so theirs is the algorithm's."""
        count = getattr(self.algorithm(context), "n_gen", None)
        return max(count - 1, 0) if count and is_vector(parents.encoding) else None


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
        if not is_vector(encoding):
            return encoding
        own = (-np.inf, np.inf) if encoding.has_default_bounds else bounds_of(encoding)
        ends = np.maximum(low, own[0]), np.minimum(high, own[1])
        # The kernels are quickest with one number for all the genes.
        return attrs.evolve(
            encoding, bounds=[e.flat[0] if (e == e.flat[0]).all() else e for e in ends]
        )


class Sampling(sampling.Sampling):  # type: ignore[misc]
    """An encoding's founders; or given genomes, with copies that the mutator has changed.

    With neither, or a vector whose values the encoding leaves open, founders are uniform within
    the problem's bounds.
    """

    def __init__(
        self, start: Encoding | Population | None = None, mutator: StepLike = "basic"
    ) -> None:
        super().__init__()
        self._start, self._mutator, self._run = start, Mutator(mutator), _Run()
        self._fitted = _Fitted(None if start is None else encoding_of(start))

    def _do(self, problem: Any, count: int, *_: Any, random_state: Any, **context: Any) -> Array:
        self._run.join(context.get("algorithm"))
        _replace_duplicate_elimination(context.get("algorithm"))
        encoding = self._fitted.to(problem)
        if isinstance(self._start, Population):
            start = from_rows(encoding, to_rows(self._start))
            return to_rows(founders(start, self._mutator, count, random_state))
        if self._start is None or _says_nothing_of_values(self._start):
            encoding = attrs.evolve(encoding, dtype=encoding.dtype or "float64")
            if np.isfinite(ends := bounds_of(encoding)).all():
                rows = random_state.uniform(*ends, (count, problem.n_var))
                return to_rows(from_rows(encoding, rows))
        return to_rows(founders(encoding, self._mutator, count, random_state))


def _says_nothing_of_values(encoding: Encoding) -> bool:
    """Whether it is a plain vector with no bounds, starting range, scale or centre of its own."""
    stated = encoding.describe(brief=True).keys()
    return is_vector(encoding) and encoding.has_default_bounds and stated <= _NO_VALUES


class Mutation(mutation.Mutation):  # type: ignore[misc]
    """Mutates each individual with the chance `prob`. `records` tell of the last call's children.

    Without an encoding, genomes are the problem's vectors, within its bounds. A plan with a
    crossover takes its mates from among the same individuals. `control` is as in `operators`.
    """

    def __init__(
        self,
        mutator: StepLike,
        encoding: Encoding | None = None,
        *,
        prob: float = 1.0,
        control: ControlLike = None,
    ) -> None:
        super().__init__(prob=prob)
        self._mutator, self._fitted, self._run = Mutator(mutator), _Fitted(encoding), _Run()
        self._controller = controller_of(self._mutator, control)
        self._control: Control | None = None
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
        # NoCrossover hands over the parents themselves, which must keep their genes and fitness.
        if not inplace or any(map(attrgetter("evaluated"), people)):
            pop = pop.copy()
            people = [_unevaluated_copy(p) if p.evaluated or not inplace else p for p in people]
            pop[chosen] = people
        if control := self._control_for(self._run.algorithm(context)):
            parents = from_rows(self._fitted.to(problem), rows)
            generation = self._run.generation(parents, context)
            self.records = control.mutate(people, parents, random_state, generation)
            return pop
        rows = self._do(problem, rows, random_state=random_state, **context)
        for child, row in zip(people, rows, strict=True):
            child.X = row
        return pop

    def _control_for(self, algorithm: Any) -> Control | None:
        """Outside an algorithm there is no population to learn from."""
        if self._controller is None or getattr(algorithm, "pop", None) is None:
            return None
        if self._control is None or not self._control.serves(algorithm):
            self._control = Control(self._mutator, self._controller, algorithm)
        return self._control

    def _do(self, problem: Any, rows: Array, *_: Any, random_state: Any, **context: Any) -> Array:
        parents = from_rows(self._fitted.to(problem), rows)
        offspring = self._mutator.mutate(
            parents,
            random_state,
            mates=mates_among(parents, self._mutator, random_state),
            generation=self._run.generation(parents, context),
        )
        self.records, encoding = offspring.records, offspring.children.encoding
        if is_vector(encoding):  # pymoo may write to the rows, as to its own.
            return encoding.release(offspring.children, rows).reshape(rows.shape)
        return to_rows(offspring.children)


def _unevaluated_copy(parent: Any) -> Any:
    child = parent.copy(deep=False)
    child.reset(data=False)
    child.data = copy.deepcopy(parent.data)
    return child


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
        self._mutator, self._fitted, self._run = Mutator(mutator), _Fitted(encoding), _Run()

    def _do(self, problem: Any, pairs: Array, *_: Any, random_state: Any, **context: Any) -> Array:
        parents = from_rows(self._fitted.to(problem), np.concatenate(pairs))
        offspring = self._mutator.mutate(
            before_crossover(parents),
            random_state,
            mates=parents[np.roll(np.arange(len(parents)), pairs.shape[1])],
            generation=self._run.generation(parents, context),
        )
        return to_rows(offspring.children).reshape(pairs.shape)


class Duplicates(duplicate.DuplicateElimination):  # type: ignore[misc]
    """Finds individuals with equal genes. pymoo's own way takes numbers only."""

    def _do(self, pop: Any, other: Any, is_duplicate: Array) -> Array:
        seen = set() if other is None else {digest_of(each.X) for each in other}
        for place, each in enumerate(pop):
            is_duplicate[place] = (genes := digest_of(each.X)) in seen
            if other is None:
                seen.add(genes)
        return is_duplicate


def _replace_duplicate_elimination(algorithm: Any) -> None:
    """pymoo's own takes numbers only. Ours cannot be an argument, which some algorithms refuse."""
    usual = duplicate.DefaultDuplicateElimination()
    for user in (algorithm, *(getattr(algorithm, n, None) for n in ("initialization", "mating"))):
        found: Any = getattr(user, "eliminate_duplicates", None)
        if type(found) is type(usual) and vars(found) == vars(usual):
            vars(user)["eliminate_duplicates"] = Duplicates()
