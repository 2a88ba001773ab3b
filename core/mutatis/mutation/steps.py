"""The steps of a plan: a choice among operators, and a repetition."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import settings
from mutatis.errors import MutatisError
from mutatis.extension.operator import Operator
from mutatis.genome.context import Context
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import CHANCE_BRANCH, branch_uniforms, choose, derive
from mutatis.mutation.builder import OffspringBuilder
from mutatis.mutation.schedule import Schedule, Scheduled, operator, or_schedule, value_at

type OperatorLike = str | Operator | Scheduled | Callable[..., Operator]  # Or its class.


@attrs.frozen
class FromContext:
    """A step's probability, read from the call's `context`: one for all, or one for each child.

    key: its name in the context.
    default: the probability where the context has no such value.
    """

    name: ClassVar[str] = "probability"

    key: str = settings.setting(settings.text)
    default: float = settings.setting(settings.probability, 0.0)

    def chances(self, context: Context) -> Array:
        """The probability, or one for each child."""
        chance = np.asarray(given := context.get(self.key, self.default))
        if type(given) is float and 0 <= given <= 1:
            return chance
        if (
            chance.ndim > 1
            or chance.dtype.kind not in "biuf"
            or not ((chance >= 0) & (chance <= 1)).all()
        ):
            raise MutatisError(
                f"the context {self.key!r} is a probability, so it must lie between 0 and 1; "
                f"got {chance!r:.60}."
            )
        return chance

    def takers(self, context: Context, genomes: Array, keys: Array) -> Array:
        """A mask of the children that take the step."""
        chance = self.chances(context)
        if not chance.ndim and chance.item() in (0, 1):
            return np.full(len(keys), chance, bool)
        chance = chance[genomes] if chance.ndim else chance
        taken: Array = branch_uniforms(keys, CHANCE_BRANCH) < chance
        return taken


def _probability(value: object) -> float | Schedule | FromContext:
    if isinstance(value, Mapping) and "context" in value:
        named = {"key" if name == "context" else name: part for name, part in value.items()}
        return settings.build(FromContext, "probability", named)
    return value if isinstance(value, FromContext) else or_schedule(settings.probability)(value)


@attrs.frozen
class OneOf:
    """With some probability, one move by one of several operators."""

    name: ClassVar[str] = "one_of"

    options: tuple[Operator | Scheduled, ...]
    weights: tuple[float | Schedule, ...]
    probability: float | Schedule | FromContext = settings.setting(_probability, 1.0)

    def operators(self) -> Iterator[Operator]:
        """Every operator that the step may use."""
        return (o.operator if isinstance(o, Scheduled) else o for o in self.options)

    def run(self, builder: OffspringBuilder, step: int, genomes: Array, keys: Array) -> None:
        """Take the step on these children."""
        first = builder.begin(step, genomes)
        if isinstance(self.probability, FromContext):
            takers = self.probability.takers(builder.context, genomes, keys)
            if not np.count_nonzero(takers):
                return
            genomes, keys = genomes[takers], keys[takers]
        for generation, own, own_keys in _stages(self.horizon, builder, genomes, keys):
            self._choose(builder, generation, own, own_keys)
        if series := [
            (m.operator, n, m.genomes) for m in first.moved if (n := m.operator.rounds) > 1
        ]:
            by_child = np.zeros(len(builder.children), np.uint64)
            by_child[genomes] = keys
            builder.go_on(step, series, by_child)
        builder.commit()

    @cached_property
    def horizon(self) -> int:
        """The generation from which no setting changes any more."""
        values = [self.probability, *self.weights]
        values += [s for o in self.options if isinstance(o, Scheduled) for _, s in o.schedules]
        return max((v.generations for v in values if isinstance(v, Schedule)), default=0)

    def at(self, generation: int) -> tuple[list[Operator], Array, float]:
        """The operators that children of this generation may get, their weights, and the chance."""
        return self._at_horizon if generation >= self.horizon else self._at(generation)

    def _at(self, generation: int) -> tuple[list[Operator], Array, float]:
        operators, weights = [], []
        for option, weight in zip(self.options, self.weights, strict=True):
            if share := value_at(weight, generation):
                operators.append(option.at(generation) if isinstance(option, Scheduled) else option)
                weights.append(share)
        chance = 1.0 if isinstance(self.probability, FromContext) else self.probability
        return operators, np.array(weights, float), float(value_at(chance, generation))

    @cached_property
    def _at_horizon(self) -> tuple[list[Operator], Array, float]:
        return self._at(self.horizon)

    def _choose(
        self, builder: OffspringBuilder, generation: int, genomes: Array, keys: Array
    ) -> None:
        operators, weights, probability = self.at(generation)
        if len(operators) == 1 and probability == 1:
            builder.attempt(operators[0], genomes, keys)
            return
        # Each child tries the operators in its own order, until one has a move for it. It joins the
        # batch of its next choice if that is still to come, and otherwise waits for another pass.
        choices, tried = np.empty(len(keys), np.int64), np.zeros((len(keys), len(weights)), bool)
        choose(keys, np.arange(len(keys)), weights, probability, tried, choices)
        waiting = True
        while waiting:
            waiting = False
            for index, each in enumerate(operators):
                if len(places := (choices == index).nonzero()[0]):
                    choices[places] = -1
                    stuck = builder.attempt(each, genomes[places], keys[places])
                    if stuck is not None:
                        choose(keys, places[stuck], weights, probability, tried, choices)
                        waiting = True


@attrs.frozen
class Repeat:
    """One step, several times over."""

    name: ClassVar[str] = "repeat"

    step: Step
    times: int | Schedule = settings.setting(or_schedule(settings.whole(0)))

    def operators(self) -> Iterator[Operator]:
        """Every operator that the step may use."""
        return self.step.operators()

    @property
    def horizon(self) -> int:
        """The generation from which no setting changes any more."""
        own = self.times.generations if isinstance(self.times, Schedule) else 0
        return max(own, self.step.horizon)

    def run(self, builder: OffspringBuilder, step: int, genomes: Array, keys: Array) -> None:
        """Take the step on these children."""
        for generation, own, own_keys in _stages(self.horizon, builder, genomes, keys):
            for turn in range(round(value_at(self.times, generation))):
                self.step.run(builder, step, own, derive(own_keys, turn))


type Step = OneOf | Repeat


def _stages(
    horizon: int, builder: OffspringBuilder, genomes: Array, keys: Array
) -> Sequence[tuple[int, Array, Array]]:
    """Group children by where they stand on the schedules, so that company changes no child."""
    if not horizon:
        return [(0, genomes, keys)]
    stages = np.minimum(builder.children.generation[genomes], horizon)
    return [(s, genomes[stages == s], keys[stages == s]) for s in np.unique(stages).tolist()]


def as_operator(value: object) -> Operator | Scheduled:
    """The operator that a value stands for. A bare name or class takes its defaults."""
    if isinstance(value, str):
        return operator(value)
    if isinstance(value, type) and issubclass(value, Operator):
        return settings.build(value, value.__name__, {})
    if not isinstance(value, Operator | Scheduled):
        raise MutatisError(
            f"expected an operator or its name, got {value!r:.60}. "
            "Make one with mutatis.operator(name, **settings), and join several steps "
            "with mutatis.Mutator(first, second)."
        )
    return value


def as_step(value: object) -> Step:
    """The step that a value stands for."""
    return value if isinstance(value, OneOf | Repeat) else OneOf((as_operator(value),), (1.0,))


def one_of[T: OperatorLike](
    options: Mapping[T, float | Schedule] | Sequence[OperatorLike],
    probability: float | Schedule | FromContext = 1.0,
) -> OneOf:
    """A step that draws, by weight, one of the operators that have a legal move for the parent.

    A list gives equal weights. With `probability` below 1, some children skip the step.
    """
    if isinstance(options, str) or not isinstance(options, Mapping | Sequence):
        raise MutatisError(f"one_of takes operators with weights, or a list, got {options!r:.60}.")
    pairs = options.items() if isinstance(options, Mapping) else [(o, 1.0) for o in options]
    return weighted(list(pairs), probability)


def weighted(pairs: Sequence[tuple[Any, Any]], probability: Any) -> OneOf:
    """A choice among (operator, weight) pairs."""
    check = or_schedule(settings.number(0))
    weights = tuple(settings.checked("one_of", f"the weight of {o}", check, w) for o, w in pairs)
    if not any(weights):
        raise MutatisError("one_of needs at least one operator with a weight above 0.")
    return OneOf(tuple(as_operator(option) for option, _ in pairs), weights, probability)


def repeat(step: OperatorLike | Step, times: int | Schedule) -> Repeat:
    """A step that takes another `times` over, with fresh candidates each time."""
    return Repeat(as_step(step), times)
