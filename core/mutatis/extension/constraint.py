"""The base classes of constraints, which narrow an operator's moves, and of observers."""

from collections.abc import Generator
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension.component import Component
from mutatis.extension.operator import Operator
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.population import Population
from mutatis.hookspecs import hookimpl
from mutatis.kernels.compiler import Array


@attrs.frozen(kw_only=True)
class Constraint(Component):
    """Strikes moves, of any operator, where it is named. Write `allows`, `excess` or both."""

    kind: ClassVar[str] = "constraint"

    def allows(self, operator: Operator, batch: Batch, loci: Array) -> Array:
        """Whether each move may be made, judged as records show it: edges and nodes by id."""
        return np.ones(len(loci), bool)

    def excess(self, population: Population) -> Array | None:
        """How far each genome is past the limit. A child is rejected if it is further than before.

        So a parent that is past the limit already can still change, and come back.
        """
        return None

    @hookimpl(wrapper=True)
    def mutatis_candidates(self) -> Generator[None, Candidates, Candidates]:
        found = yield
        return (
            found._replace(judges=(*found.judges, self)) if isinstance(found, Candidates) else found
        )


@attrs.frozen(kw_only=True)
class Observer(Component):
    """Sees the moves that are made, where it is named, and changes nothing."""

    kind: ClassVar[str] = "constraint"  # They share an entry-point group.

    def observe(self, operator: Operator, genomes: Array, moves: list[Any]) -> None:
        """Called with a batch of children's indices, and their moves as records show them.

        That happens in the caller's process, once the children are made. To watch the making, wrap
        `mutatis_apply` with `@hookimpl(wrapper=True)`, which runs where the operator does.
        """


def constraint(name: str, /, **settings: Any) -> Constraint:
    """The constraint of this name, with these settings."""
    return Constraint.named(name, settings)
