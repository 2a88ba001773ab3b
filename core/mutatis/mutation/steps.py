"""The steps of a plan: a choice among operators, and a repetition."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension import settings
from mutatis.extension.operator import Operator
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import choose, derive
from mutatis.mutation.moves import Nursery
from mutatis.mutation.schedule import Schedule, Scheduled, operator, or_schedule, value_at

OperatorLike: TypeAlias = str | Operator | Scheduled


@attrs.frozen
class OneOf:
    """With some probability, one move by one of several operators."""

    name: ClassVar[str] = "one_of"

    options: tuple[Operator | Scheduled, ...]
    weights: tuple[float | Schedule, ...]
    probability: float | Schedule = settings.setting(or_schedule(settings.probability), 1.0)

    def operators(self) -> Iterator[Operator]:
        """Every operator that the step may use."""
        return (o.operator if isinstance(o, Scheduled) else o for o in self.options)

    def run(self, nursery: Nursery, step: int, genomes: Array, keys: Array) -> None:
        """Take the step on these children."""
        nursery.begin(step, genomes)
        first = nursery.turns[-1]
        for generation, part in _stages(self._horizon, nursery, genomes):
            self._choose(nursery, generation, genomes[part], keys[part])
        nursery.settle()
        if series := [
            (m.operator, m.operator.rounds, m.genomes) for m in first.moved if m.operator.rounds > 1
        ]:
            by_child = np.zeros(len(nursery.children), np.uint64)
            by_child[genomes] = keys
            nursery.go_on(step, series, by_child)

    @cached_property
    def _horizon(self) -> int:
        """The generation from which no setting changes any more."""
        values = [self.probability, *self.weights]
        values += [s for o in self.options if isinstance(o, Scheduled) for _, s in o.schedules]
        return max((v.generations for v in values if isinstance(v, Schedule)), default=0)

    def _choose(self, nursery: Nursery, generation: int, genomes: Array, keys: Array) -> None:
        operators, weights = [], []
        for option, weight in zip(self.options, self.weights, strict=True):
            if share := value_at(weight, generation):
                operators.append(option.at(generation) if isinstance(option, Scheduled) else option)
                weights.append(share)
        probability = value_at(self.probability, generation)
        if len(operators) == 1 and probability == 1:
            nursery.attempt(operators[0], genomes, keys)
            return
        # Each child tries the operators in its own order, until one has a move for it.
        shares, tried = np.array(weights), np.zeros((len(genomes), len(operators)), bool)
        for turn in range(len(operators)):
            choices, stuck = choose(keys, turn, shares, probability, tried), []
            for index, each in enumerate(operators):
                places = (choices == index).nonzero()[0]
                if (
                    len(places)
                    and (mask := nursery.attempt(each, genomes[places], keys[places])) is not None
                ):
                    stuck.append(places[mask])
            if not stuck:
                return
            waiting = np.sort(np.concatenate(stuck))
            genomes, keys, tried = genomes[waiting], keys[waiting], tried[waiting]


@attrs.frozen
class Repeat:
    """One step, several times over."""

    name: ClassVar[str] = "repeat"

    step: "Step"
    times: int | Schedule = settings.setting(or_schedule(settings.whole(0)))

    def operators(self) -> Iterator[Operator]:
        """Every operator that the step may use."""
        return self.step.operators()

    def run(self, nursery: Nursery, step: int, genomes: Array, keys: Array) -> None:
        """Take the step on these children."""
        horizon = self.times.generations if isinstance(self.times, Schedule) else 0
        for generation, part in _stages(horizon, nursery, genomes):
            for turn in range(round(value_at(self.times, generation))):
                self.step.run(nursery, step, genomes[part], derive(keys[part], turn))


Step: TypeAlias = OneOf | Repeat


def _stages(horizon: int, nursery: Nursery, genomes: Array) -> Sequence[tuple[int, Any]]:
    """Group children by where they stand on the schedules, so that company changes no child."""
    if not horizon:
        return [(0, ...)]
    generations = np.minimum(nursery.children.generation[genomes], horizon)
    return [
        (generation, generations == generation) for generation in np.unique(generations).tolist()
    ]


def as_operator(value: object) -> Operator | Scheduled:
    """The operator that a value stands for. A bare name or class takes its defaults."""
    if isinstance(value, str):
        return operator(value)
    if isinstance(value, type) and issubclass(value, Operator):
        return settings.build(value, value.__name__, {})
    if not isinstance(value, Operator | Scheduled):
        raise MutatisError(
            f"expected an operator or its name, got {value!r:.60}. "
            "Make one with mutatis.operator(name, **settings)."
        )
    return value


def as_step(value: object) -> Step:
    """The step that a value stands for."""
    return value if isinstance(value, OneOf | Repeat) else OneOf((as_operator(value),), (1.0,))


def one_of(
    options: Mapping[Any, float | Schedule] | Sequence[OperatorLike],
    probability: float | Schedule = 1.0,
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
