"""The constraints and observers that a plan names, and the plugin managers that hold them."""

from functools import cached_property
from typing import Any

import attrs
import pluggy

from mutatis.errors import PluginError, Violation
from mutatis.extension.component import Component, hooks, manager_of
from mutatis.extension.constraint import Constraint, Observer
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array


@attrs.frozen
class Rules:
    """Each operator gets a small manager of its own: itself, and what is named here."""

    constraints: tuple[Constraint, ...] = ()
    observers: tuple[Observer, ...] = ()
    _managers: dict[type, Any] = attrs.field(factory=dict, init=False, eq=False, repr=False)

    @staticmethod
    def of(constraints: Any, observers: Any) -> Rules:
        """Rules from components, their names, or tables of a name with settings."""
        if constraints == () and observers == ():
            return NO_RULES
        return Rules(_components(Constraint, constraints), _components(Observer, observers))

    def __add__(self, other: Rules) -> Rules:
        return Rules(self.constraints + other.constraints, self.observers + other.observers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.constraints, self.observers)  # A worker builds its own managers.

    @cached_property
    def for_workers(self) -> "Rules":  # noqa: UP037 - attrs reads this as it makes the class.
        """Without the observers that need not travel, because they wrap no hook."""
        wrappers = tuple(o for o in self.observers if any(n.startswith("mutatis_") for n in dir(o)))
        return self if wrappers == self.observers else Rules(self.constraints, wrappers)

    @cached_property
    def leave_edits_alone(self) -> bool:
        """Whether they have nothing to say about a move once it has been drawn."""
        wraps = any(hasattr(each, "mutatis_apply") for each in self.constraints)
        return not (wraps or self.for_workers.observers)

    def hooks(self, operator: Operator) -> Any:
        """The hooks through which an operator is called."""
        cls = type(operator)
        if not (self.constraints or self.observers):
            return hooks(cls)
        if cls not in self._managers:
            self._managers[cls] = manager_of(cls, *self.constraints, *self.observers).hook
        return self._managers[cls]

    def observe_check(
        self, children: Population, genomes: Array, *, values_only: bool
    ) -> list[Violation]:
        """What the observers' own `mutatis_check` hooks find."""
        results = self._observing.mutatis_check(
            population=children, genomes=genomes, values_only=values_only
        )
        return [violation for result in results for violation in result]

    @cached_property
    def _observing(self) -> pluggy.HookRelay:
        return manager_of(*self.observers).hook

    def require_fit(self, encoding: Encoding) -> None:
        """Refuse a constraint that cannot judge an encoding."""
        for each in self.constraints:
            each.require_fit(encoding)


NO_RULES = Rules()


def _components[T: Component](base: type[T], given: Any) -> tuple[T, ...]:
    components = tuple(map(base.of, given if isinstance(given, list | tuple) else [given]))
    for each in components:
        for hook in ("mutatis_encode", "mutatis_decode"):
            if hasattr(each, hook):
                raise PluginError(
                    f"{each.blame} implements {hook}, which mutation never calls. Move it to an "
                    "encoding or a decoder."
                )
    return components
