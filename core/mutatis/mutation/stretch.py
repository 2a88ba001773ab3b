"""Stretches: runs of a plan's steps that the driver takes each genome through without a return."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from mutatis.extension.assembly import Choice
from mutatis.extension.binding import Binding, Input
from mutatis.extension.compiled import CompiledOperator, bind, runs_in_driver
from mutatis.extension.encoding import Encoding
from mutatis.extension.program import Program
from mutatis.genome.batch import Batch
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import derive
from mutatis.kernels.workspace import MOST_OPTIONS
from mutatis.mutation.builder import OffspringBuilder
from mutatis.mutation.compiled import Compiled, goes_stale, may_compile
from mutatis.mutation.log import Labels
from mutatis.mutation.rules import Rules
from mutatis.mutation.schedule import Schedule, value_at
from mutatis.mutation.steps import FromContext, OneOf, Repeat, Step

_MOST_TURNS = 4096


class Section:
    """A run of a plan's steps, whose operators are either all compiled or not to be compiled."""

    def __init__(self, encoding: Encoding, steps: dict[int, Step], rules: Rules) -> None:
        self._encoding, self._steps, self._rules = encoding, steps, rules
        gates = [getattr(step, "probability", None) for step in steps.values()]
        self._gates = set[Any](gates) if all(isinstance(g, FromContext) for g in gates) else set()

    def run(self, builder: OffspringBuilder, everyone: Array, keys: Array) -> None:
        """Take the steps on all the children."""
        # Steps that the context keeps every child from cost no time, and are not even compiled.
        if self._gates and not any(
            np.count_nonzero(gate.chances(builder.context)) for gate in self._gates
        ):
            for place in self._steps:
                builder.begin(place, everyone)
            return
        for stretch in self.stretches:
            stretch.run(builder, everyone, keys)

    def whole(self) -> Compiled | None:
        """The program for all the steps, if one serves in every call."""
        if self._gates or len(self.stretches) > 1:
            return None
        only = self.stretches[0]
        return only.program_for(np.zeros(1)) if only.is_compiled and not only.horizon else None

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The steps as stretches, each as long as it can be."""
        runs: list[tuple[dict[int, Step], bool]] = []
        earlier: list[Binding] = []
        for place, step in self._steps.items():
            own = _bindings(step, self._encoding, self._rules)
            if not (runs and own is not None and runs[-1][1] and not goes_stale(earlier, own)):
                runs.append(({}, own is not None))
                earlier = []
            runs[-1][0][place] = step
            earlier += own or ()
        return [Stretch(self._encoding, *run) for run in runs]


def cut_into_sections(steps: Sequence[Step], encoding: Encoding, rules: Rules) -> list[Section]:
    """A plan, cut at each step that has an operator which is not compiled."""
    runs: list[dict[int, Step]] = []
    goes_on = False
    for place, step in enumerate(steps):
        is_compiled = all(map(runs_in_driver, step.operators()))
        if not (is_compiled and goes_on):
            runs.append({})
        runs[-1][place], goes_on = step, is_compiled
    return [Section(encoding, run, rules) for run in runs]


class Stretch:
    """Steps that run in the driver if `is_compiled`, and otherwise hook by hook."""

    def __init__(self, encoding: Encoding, steps: dict[int, Step], is_compiled: bool) -> None:
        self._encoding, self._steps, self.is_compiled = encoding, steps, is_compiled
        self.horizon = max(step.horizon for step in steps.values())
        self._last: tuple[int, Compiled] | None = None

    def run(self, builder: OffspringBuilder, everyone: Array, keys: Array) -> None:
        """Take the steps on all the children."""
        compiled = self.is_compiled and self.program_for(builder.children.generation)
        if compiled and (outcome := compiled.run(builder.batch(everyone, keys))):
            builder.children, turns = outcome
            builder.add_turns(turns)
            return
        # A child that the driver doubts comes here too, so that every fault is worded in one place.
        for place, step in self._steps.items():
            step.run(builder, place, everyone, derive(keys, place))

    def program_for(self, generations: Array) -> Compiled | None:
        """The program for these children, if they all stand at one point of the schedules."""
        stage = self.horizon and min(int(generations.min()), self.horizon)
        if stage < self.horizon and generations.max() != stage:
            return None
        if (last := self._last) is None or last[0] != stage:
            turns = [t for p, s in self._steps.items() for t in self._turns(s, (p,), stage)]
            program = Program(self._encoding, [choice for choice, _ in turns])
            last = self._last = stage, Compiled(program, [labels for _, labels in turns])
        return last[1]

    def _turns(self, step: Step, path: tuple[int, ...], stage: int) -> list[tuple[Choice, Labels]]:
        if isinstance(step, Repeat):
            inner = self._turns(step.step, path, stage)
            return [
                (choice._replace(path=(*path, turn, *choice.path[len(path) :])), labels)
                for turn in range(round(value_at(step.times, stage)))
                for choice, labels in inner
            ]
        allowed, weights, probability = step.at(stage)
        operators = cast(list[CompiledOperator], allowed)
        options = [
            bind(each, self._encoding).option._replace(rounds=each.rounds, weight=weight)
            for each, weight in zip(operators, weights.tolist(), strict=True)
        ]
        chances = None
        if isinstance(step.probability, FromContext):
            chances = Input(_chances, (step.probability,), np.float64)
        return [(Choice(options, path, probability, chances), Labels(path[0], operators))]


def _chances(batch: Batch, probability: FromContext) -> Array:
    return np.full(len(batch.population), probability.chances(batch.context), np.float64)


def _bindings(step: Step, encoding: Encoding, rules: Rules) -> list[Binding] | None:
    """Those of a step's operators, if the driver can take the whole step."""
    operators: list[Any] = list(step.operators())
    turns = math.prod(_repeats(step))
    if len(operators) > MOST_OPTIONS or turns > _MOST_TURNS:
        return None
    if not all(may_compile(each, each.rounds, encoding, rules) for each in operators):
        return None
    own = [bind(each, encoding).binding for each in operators]
    return None if turns > 1 and goes_stale(own, own) else own


def _repeats(step: Step) -> Iterator[float]:
    while not isinstance(step, OneOf):
        times, step = step.times, step.step
        yield max(times.start, times.stop) if isinstance(times, Schedule) else times
