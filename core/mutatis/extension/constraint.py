"""The base classes of constraints, which narrow an operator's moves, and of observers."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension.applicable import Applicable
from mutatis.extension.component import manager_of
from mutatis.extension.operator import Operator
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.population import Population
from mutatis.hookspecs import hookimpl
from mutatis.kernels.compiler import Array


@attrs.frozen(kw_only=True)
class Constraint(Applicable):
    """Rules out some moves, whichever operator proposes them. Write `allows`, `excess` or both."""

    kind: ClassVar[str] = "constraint"

    def allows(self, operator: Operator, batch: Batch, loci: Array) -> Array:
        """Whether each move may be made, judged as records show it: edges and nodes by id."""
        return np.ones(len(loci), bool)

    def excess(self, population: Population) -> Array | None:
        """How far each genome is past the limit. A child is rejected if it is further than before.

        So a parent that is past the limit already can still change, and come back.
        """
        return None

    def repair(self, population: Population, rng: np.random.Generator) -> Population:
        """The genomes, pruned to fit. The loop calls it on founders that are past the limit.

        This version changes nothing, so the loop draws others, and in the end refuses the run.
        """
        return population

    def overshoot(self, population: Population) -> Array | None:
        """The `excess`, plus one for each violation that its own `mutatis_check` finds."""
        excess = self.excess(population)
        if not hasattr(self, "mutatis_check"):
            return excess
        results = manager_of(self).hook.mutatis_check(
            population=population, genomes=np.arange(len(population)), values_only=False
        )
        broken = [violation.genome for result in results for violation in result]
        counts = np.bincount(np.array(broken, np.int64), minlength=len(population))
        return counts if excess is None else counts + np.maximum(excess, 0)

    @hookimpl(wrapper=True)
    def mutatis_candidates(self) -> Generator[None, Candidates, Candidates]:
        found = yield
        return (
            found._replace(judges=(*found.judges, self)) if isinstance(found, Candidates) else found
        )


@attrs.frozen(kw_only=True)
class Observer(Applicable):
    """Sees the moves that are made, where it is named, and changes nothing."""

    kind: ClassVar[str] = "constraint"  # They share an entry-point group.

    def observe(self, operator: Operator, genomes: Array, moves: list[Any]) -> None:
        """Called with a batch of children's indices, and their moves as records show them.

        That happens in the caller's process, once the children are made. To watch the making, wrap
        `mutatis_apply` with `@hookimpl(wrapper=True)`, which runs where the operator does.
        """


type _Named = str | Mapping[str, object]
type ConstraintsLike = Constraint | _Named | Sequence[Constraint | _Named]
"""One constraint or several. Each is an instance, a name, or a table of a name and settings."""
type ObserversLike = Observer | _Named | Sequence[Observer | _Named]


def constraint(name: str, /, **settings: object) -> Constraint:
    """The constraint of this name, with these settings."""
    return Constraint.named(name, settings)
