"""Runs the checks on generated genomes, and shrinks each failure."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import attrs
import hypothesis
from hypothesis import strategies as st

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.component import Component, require_usable
from mutatis.extension.decoder import Decoder
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.strategy import (
    Allocator,
    Controller,
    Niching,
    Restart,
    Selector,
    Strategy,
    Survival,
)
from mutatis.genome.population import Population
from mutatis.settings import build
from mutatis.testing import encoding_checks, operator_checks, strategy_checks
from mutatis.testing.cases import BlockedError, Case, FaultError
from mutatis.testing.example_encodings import companions, encodings_for
from mutatis.testing.strategies import SEEDS, populations

_BASES: dict[str, Any] = {"operator": Operator, "encoding": Encoding, "decoder": Decoder}
_BASES |= {cls.kind: cls for cls in (Selector, Survival, Controller, Allocator, Niching, Restart)}
_TAKES = "audit takes an operator, encoding, decoder or strategy"


@attrs.frozen
class Failure:
    """A check that failed, with the simplest genome found that shows it, its mate, and the seed."""

    check: str
    message: str
    seed: int
    genome: Population | None
    mate: Population | None = None

    def __str__(self) -> str:
        lines = [f"{self.check}: {self.message}", f"  seed: {self.seed}"]
        if self.genome is not None:
            lines.append(f"  encoding: {json.dumps(self.genome.encoding.describe(brief=True))}")
        for name, each in (("genome", self.genome), ("mate", self.mate)):
            if each is not None:
                lines.append(f"  {name}: {json.dumps(_brief(each))}")
        return "\n".join(lines)


def _brief(population: Population) -> dict[str, Any]:
    """The genome without the cells that a file may leave out."""
    genome = population[0].to_dict()
    for name, schema in population.encoding.schema.items():
        plain = {c: s.default for c, s in schema.columns.items() if not s.labels}
        if len(schema.columns) > 1:
            genome[name] = [
                {c: v for c, v in row.items() if v != plain.get(c)} for row in genome[name]
            ]
    return genome


@attrs.frozen(slots=False)
class _Subject:
    """One component on one encoding. Its cases are drawn once, for all the checks."""

    component: Any
    encoding: Encoding
    seed: int
    examples: int
    context: Mapping[str, object]

    def search(self, test: Callable[[Case], None]) -> None:
        grown_by = (
            [self.component] if isinstance(self.component, Operator) else companions(self.encoding)
        )
        families = populations(self.encoding, min_size=3, max_size=3, grown_by=grown_by)
        phases = hypothesis.Phase.generate, hypothesis.Phase.shrink

        @hypothesis.seed(self.seed)
        @hypothesis.settings(
            max_examples=self.examples,
            database=None,
            deadline=None,
            phases=phases,
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(
            st.builds(Case, st.just(self.component), families, SEEDS, st.just(self.context))
        )
        def run(case: Case) -> None:
            test(case)

        run()

    @cached_property
    def cases(self) -> list[Case]:
        found: list[Case] = []
        self.search(found.append)
        return found


@attrs.frozen
class Check:
    """One property of one component. Call it in a test: it raises if the property fails."""

    _function: Callable[[Case], None]
    _subjects: Sequence[_Subject]
    _tried: set[int] = attrs.field(factory=set, init=False, eq=False)  # The encodings' ids.

    @property
    def claim(self) -> str:
        """What the check claims."""
        return self._function.__doc__ or ""

    @property
    def was_blocked(self) -> bool:
        """After `run`: whether another check's fault stopped every try on some encoding."""
        return any(id(subject.encoding) not in self._tried for subject in self._subjects)

    def __str__(self) -> str:
        return self._function.__name__

    def __call__(self) -> None:
        if failure := self.run():
            raise AssertionError(str(failure))

    def run(self) -> Failure | None:
        """The first failure on any encoding, shrunk; or None."""
        for subject in self._subjects:
            try:
                cases = subject.cases
            except Exception as error:
                return Failure(str(self), f"no genomes could be made: {error}", subject.seed, None)
            for case in cases:
                with suppress(BlockedError):
                    if failure := self._try(case):
                        return self._shrink(subject, failure)
                    self._tried.add(id(subject.encoding))
        return None

    def _try(self, case: Case) -> Failure | None:
        try:
            self._function(case)
        except BlockedError:
            raise
        except Exception as error:
            known = isinstance(error, FaultError | MutatisError)
            message = str(error) if known else f"{type(error).__name__}: {error}"
            mate = case.family[1:2] if getattr(case.component, "needs_mates", False) else None
            return Failure(str(self), message, case.seed, case.genome, mate)
        return None

    def _shrink(self, subject: _Subject, failure: Failure) -> Failure:
        failures = [failure]

        def test(case: Case) -> None:
            with suppress(BlockedError):
                if found := self._try(case):
                    failures.append(found)
                    raise FaultError

        try:
            subject.search(test)
        except FaultError, hypothesis.errors.Flaky:  # A fault that draws at random is flaky.
            return min(
                reversed(failures), key=lambda each: each.genome.nbytes if each.genome else 0
            )
        return failure


def find_audited(name: str) -> type[Component]:
    """The class of this name, among the kinds that have an audit."""
    kind = discovery.first_claim(name, *_BASES)
    if name not in discovery.names(kind):
        kind = discovery.first_claim(name, kind, *discovery.kinds())
    if kind not in _BASES:
        raise MutatisError(
            f"{name!r} is among the {kind}s, which have no audit. The {_TAKES}. "
            f"`mutatis plugins {name}` shows whether it loads."
        )
    found: type[Component] = discovery.find(kind, name)
    if isinstance(found, type) and issubclass(found, Component):
        require_usable(found)
    return found


def checks(
    component: object,
    *,
    encodings: Sequence[Encoding] = (),
    seed: int = 0,
    examples: int = 20,
    context: Mapping[str, object] | None = None,
) -> list[Check]:
    """The checks for an operator, encoding, decoder or strategy, given as itself or by its name.

    encodings: where to try it; by default on the examples of each encoding that it fits.
    examples: how many genomes to try on each.
    context: values that an operator reads, besides the fitness that the loop would give it.
    """
    if isinstance(component, str):
        component = find_audited(component)
    if isinstance(component, type) and issubclass(component, Encoding):
        encodings = encodings or component.examples()
    elif isinstance(component, Encoding):
        encodings, component = [component], type(component)
    elif isinstance(component, type) and issubclass(component, Operator | Decoder | Strategy):
        component = build(component, component.__name__, {})
    if not (
        isinstance(component, Operator | Decoder | Strategy)
        or (isinstance(component, type) and issubclass(component, Encoding))
    ):
        raise MutatisError(f"the {_TAKES}, got {component!r:.60}.")

    pairs: list[tuple[Any, Encoding]]
    if isinstance(component, type):
        functions, pairs = encoding_checks.ENCODING_CHECKS, [(each, each) for each in encodings]
    elif isinstance(component, Strategy):  # Each case is a whole run, so there are fewer.
        functions, examples = strategy_checks.CHECKS, max(examples // 4, 1)
        one_of_each = {type(each): each for each in reversed(encodings_for(component))}
        pairs = [(component, each) for each in encodings or one_of_each.values()]
    else:
        functions = (
            operator_checks.CHECKS
            if isinstance(component, Operator)
            else encoding_checks.DECODER_CHECKS
        )
        for encoding in encodings:
            component.require_fit(encoding)
        pairs = [(component, each) for each in encodings or encodings_for(component)]
    if not pairs:
        raise MutatisError(
            "there is no encoding to audit on. Pass encodings=, or give the encoding `examples`."
        )
    subjects = [_Subject(each, encoding, seed, examples, context or {}) for each, encoding in pairs]
    return [Check(function, subjects) for function in functions]


def audit(
    component: object,
    *,
    encodings: Sequence[Encoding] = (),
    seed: int = 0,
    examples: int = 20,
    context: Mapping[str, object] | None = None,
) -> list[Failure]:
    """Run all the `checks`, and return every failure."""
    every = checks(component, encodings=encodings, seed=seed, examples=examples, context=context)
    return [failure for check in every if (failure := check.run())]
