"""The loop's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from mutatis.errors import MutatisError
from mutatis.evolution.control import OneFifthRule
from mutatis.extension.settings import build, choice, flag, number, probability, setting, whole

DEFAULT_GENERATIONS = 1000


def _direction(value: Any) -> str:
    spelt = choice("maximize", "minimize", "maximise", "minimise", "max", "min")(value)
    return f"{spelt[:3]}imize"


def _controller(value: Any) -> OneFifthRule | None:
    if isinstance(value, Mapping):
        return build(OneFifthRule, "one_fifth", value)
    return value if isinstance(value, OneFifthRule) else OneFifthRule() if flag(value) else None


def _target(value: Any) -> float | None:
    return None if value == "none" else number()(value)


@attrs.frozen(kw_only=True)
class LoopSettings:
    """How the loop selects, and when it stops.

    population: how many genomes there are, in every generation.
    elites: the share that passes on unchanged; at least one genome, unless the share is 0.
    immigrants: the share that is random founders.
    tournament: each parent is the best of this many, drawn at random.
    direction: "maximize" or "minimize".
    target: stop once a fitness is this good; "none" lifts a task's own target.
    generations: stop after this many, founders included. With no budget at all, 1,000.
    evaluations: stop after this many. The last generation is cut short to fit.
    size_penalty: what ranking charges for each enabled edge. Reports show raw fitness.
    newborn_age: an edge up to this many generations old is not charged.
    noisy: whether elites are evaluated again in each generation.
    one_fifth: true, or the rule's settings, to adapt the strength of parameter steps.
    max_children, per_kind, depth: for a brood, as in `propose_batch`. The whole population are
        then the elites: each gives a brood, and the best of them and the children go on.
    """

    name: ClassVar[str] = "evolution"

    population: int = setting(whole(1, 100_000_000), 150)
    elites: float = setting(probability, 0.1)
    immigrants: float = setting(probability, 0.02)
    tournament: int = setting(whole(1, 10_000), 3)
    direction: str = setting(_direction, "maximize")
    target: float | None = setting(_target, None)
    generations: int | None = setting(whole(1), None)
    evaluations: int | None = setting(whole(1), None)
    size_penalty: float = setting(number(0), 1e-4)
    newborn_age: int = setting(whole(0, 2**31 - 1), 2)
    noisy: bool = setting(flag, False)
    one_fifth: OneFifthRule | None = setting(_controller, None)
    max_children: int | None = setting(whole(1), None)
    per_kind: int = setting(whole(1), 1)
    depth: int = setting(whole(1), 1)

    def __attrs_post_init__(self) -> None:
        if self.evaluations is not None and self.evaluations < self.population:
            raise MutatisError(
                f"evolution: {self.evaluations} evaluations do not cover the first population of "
                f"{self.population}. Raise evaluations, or lower the population."
            )

    def require_room(self) -> None:
        """Refuse settings under which a mutator would have nothing to do, or that it ignores."""
        if self.elite_count + self.immigrant_count >= self.population:
            raise MutatisError(
                f"evolution: {self.elite_count} elites and {self.immigrant_count} immigrants leave "
                f"no room for children in a population of {self.population}. Lower their shares, "
                "or raise the population."
            )
        if (self.max_children, self.per_kind, self.depth) != (None, 1, 1):
            raise MutatisError(
                "evolution: max_children, per_kind and depth shape a brood, and this plan is none. "
                "Remove them, or use a preset such as cnn-neat."
            )

    @property
    def elite_count(self) -> int:
        return max(round(self.elites * self.population), 1) if self.elites else 0

    @property
    def immigrant_count(self) -> int:
        return round(self.immigrants * self.population)

    @property
    def generation_limit(self) -> int | None:
        return self.generations or (None if self.evaluations else DEFAULT_GENERATIONS)

    @property
    def sign(self) -> int:
        """Multiplies fitness into a score, for which more is always better."""
        return 1 if self.direction == "maximize" else -1
