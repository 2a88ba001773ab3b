"""The loop's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.evolution.control import CONTROLS, Control, OneFifthRule
from mutatis.evolution.restarts import Restart
from mutatis.evolution.shares import AdaptiveShares
from mutatis.evolution.species import Speciation
from mutatis.extension.encoding import no_bounds as is_none
from mutatis.kernels.compiler import Array
from mutatis.settings import (
    Check,
    InvalidSettingError,
    build,
    choice,
    flag,
    number,
    probability,
    setting,
    whole,
)

DEFAULT_GENERATIONS = 1000
BUDGETS = ("generations", "evaluations")


def _direction(value: Any) -> str:
    spelt = choice("maximize", "minimize", "maximise", "minimise", "max", "min")(value)
    return f"{spelt[:3]}imize"


def _or_none(check: Check) -> Check:
    """TOML has no null, so a setting is lifted with the word."""
    return lambda value: None if is_none(value) else check(value)


def _rule(cls: Any) -> Check:
    def check(value: Any) -> Any:
        if isinstance(value, Mapping):
            return build(cls, cls.name, value)
        if isinstance(value, bool):
            return cls() if value else None
        if not isinstance(value, cls):
            raise InvalidSettingError("true, false or a table of its settings")
        return value

    return _or_none(check)


def _control(value: Any) -> Any:
    if value is False or isinstance(value, Control):
        return value or None
    settings = dict(value) if isinstance(value, Mapping) else {"name": value}
    name = choice("none", *CONTROLS)(settings.pop("name", None))
    return None if name == "none" else build(CONTROLS[name], name, settings)


@attrs.frozen(kw_only=True)
class LoopSettings:
    """How the loop selects, and when it stops. A preset may bring other defaults.

    population: how many genomes there are, in every generation.
    elites: the share that passes on unchanged; at least one genome, unless the share is 0.
    immigrants: the share that is random founders.
    breeders: the share, best first, among which parents and mates are chosen.
    tournament: each parent is the best of this many, drawn at random.
    direction: "maximize" or "minimize".
    target: stop once a fitness is this good; "none" lifts a task's own target.
    generations: stop after this many, founders included. With no budget at all, 1,000.
    evaluations: stop after this many. The last generation is cut short to fit.
    size_penalty: what ranking charges for each enabled edge. Reports show raw fitness.
    newborn_age: an edge up to this many generations old is not charged.
    noisy: whether elites are evaluated again in each generation.
    control: adapts the strength of parameter steps: "one_fifth", "self_adaptive", "gesmr" or
        "none"; or a table with that `name` and its settings.
    shares: true, or a table of settings, to let each `one_of` favour what has been succeeding.
    restart: true, or a table of settings, to start again after a stall.
    species: true, or a table of settings, to select within species.
    max_children, per_kind, depth: for a brood, as in `propose_batch`. The whole population are
        then the elites: each gives a brood, and the best of them and the children go on.
    """

    name: ClassVar[str] = "evolution"

    population: int = setting(whole(1, 100_000_000), 150)
    elites: float = setting(probability, 0.1)
    immigrants: float = setting(probability, 0.02)
    breeders: float = setting(probability, 1.0)
    tournament: int = setting(whole(1, 10_000), 3)
    direction: str = setting(_direction, "maximize")
    target: float | None = setting(_or_none(number()), None)
    generations: int | None = setting(_or_none(whole(1)), None)
    evaluations: int | None = setting(_or_none(whole(1)), None)
    size_penalty: float = setting(number(0), 1e-4)
    newborn_age: int = setting(whole(0, 2**31 - 1), 2)
    noisy: bool = setting(flag, False)
    control: Control | None = setting(_control, None)
    shares: AdaptiveShares | None = setting(_rule(AdaptiveShares), None)
    restart: Restart | None = setting(_rule(Restart), None)
    species: Speciation | None = setting(_rule(Speciation), None)
    max_children: int | None = setting(whole(1), None)
    per_kind: int = setting(whole(1), 1)
    depth: int = setting(whole(1), 1)

    def __attrs_post_init__(self) -> None:
        if self.evaluations is not None and self.evaluations < self.population:
            raise MutatisError(
                f"evolution: {self.evaluations} evaluations do not cover the first population of "
                f"{self.population}. Raise evaluations, or lower the population."
            )

    def require_fit(self, *, brood: bool) -> None:
        """Refuse settings under which the plan would have nothing to do, or that it ignores."""
        if brood:
            if self.shares or self.species or not isinstance(self.control, OneFifthRule | None):
                raise MutatisError(
                    "evolution: a brood has a child of every kind from every member, at one "
                    'strength. Remove shares and species, and any control but "one_fifth".'
                )
        elif self.elite_count + self.immigrant_count >= self.population:
            raise MutatisError(
                f"evolution: {self.elite_count} elites and {self.immigrant_count} immigrants leave "
                f"no room for children in a population of {self.population}. Lower their shares, "
                "or raise the population."
            )
        elif (self.max_children, self.per_kind, self.depth) != (None, 1, 1):
            raise MutatisError(
                "evolution: max_children, per_kind and depth shape a brood, and this plan is none. "
                "Remove them, or use a preset such as cnn-neat."
            )

    def describe(self) -> dict[str, Any]:
        """Every setting, as plain data."""
        plain = attrs.asdict(self, filter=lambda field, _: bool(field.repr))
        return plain | (
            {"control": {"name": self.control.name, **plain["control"]}} if self.control else {}
        )

    def scores(self, fitness: Array) -> Array:
        """Fitness such that more is better, and NaN and both infinities are worst."""
        return np.where(np.isfinite(fitness), self.sign * fitness, -np.inf)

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

    @property
    def target_score(self) -> float | None:
        return None if self.target is None else self.sign * self.target
