"""The loop's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.errors import MutatisError, offer
from mutatis.evolution.selection import FunctionSelector
from mutatis.extension import discovery
from mutatis.extension.encoding import no_bounds as is_none
from mutatis.extension.strategy import (
    Allocator,
    Controller,
    Niching,
    Restart,
    Selector,
    Strategy,
    Survival,
)
from mutatis.kernels.compiler import Array
from mutatis.settings import (
    Check,
    InvalidSettingError,
    build,
    choice,
    number,
    probability,
    setting,
    whole,
)

DEFAULT_GENERATIONS = 1000
BUDGETS = ("generations", "evaluations", "timesteps")
# The setting that names each kind of strategy.
KEY_OF_KIND = {
    "selector": "select",
    "survival": "survival",
    "controller": "control",
    "allocator": "shares",
    "niche": "species",
    "restart": "restart",
}
STRATEGIES = tuple(KEY_OF_KIND.values())


def _direction(value: Any) -> str:
    spelt = choice("maximize", "minimize", "maximise", "minimise", "max", "min")(value)
    return f"{spelt[:3]}imize"


def _or_none[T](check: Check[T]) -> Check[T | None]:
    """TOML has no null, so a setting is lifted with the word."""
    return lambda value: None if is_none(value) else check(value)


def _noisy(value: object) -> bool | None:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return None
    if not isinstance(value, bool | np.bool_):
        raise InvalidSettingError('true, false or "auto"')
    return bool(value)


def _strategy(base: type[Strategy]) -> Check[Any]:
    """A strategy, its class, its name or a table. `true`, or a table with no name, is the usual."""

    def check(value: object) -> Strategy | None:
        if isinstance(value, type) and issubclass(value, base):
            return build(value, value.__name__, {})
        if base is Selector and callable(value):
            return FunctionSelector(value)
        usual = None if base is Controller else discovery.default(base.kind)
        value = {} if value is True and usual else value
        if isinstance(value, Mapping):
            value = {"name": usual, **value}
        name = value["name"] if isinstance(value, dict) else value
        if name is False or (is_none(name) and not isinstance(value, dict)) or name == "none":
            return None
        if not isinstance(name, str | base):
            either = "true, false, " if base in (Allocator, Niching, Restart) else ""
            raise InvalidSettingError(
                f"{either}a name, or a table of a name and settings",
                offer(name, discovery.names(base.kind)),
            )
        return base.of(value)

    return check


@attrs.frozen(kw_only=True)
class LoopSettings:
    """How the loop selects, and when it stops. A preset may bring other defaults.

    population: how many genomes there are, in every generation.
    elites: the share that passes on unchanged; at least one genome, unless the share is 0.
    immigrants: the share that is random founders.
    breeders: the share, best first, among which parents and mates are chosen.
    select: the selector that chooses them; by default a tournament.
    tournament: the size of that default tournament.
    survival: the rule that chooses the next population; by default "generational".
    direction: "maximize" or "minimize".
    target: stop once a fitness is this good; "none" lifts a task's own target.
    generations: stop after this many, founders included. With no budget at all, 1,000.
    evaluations: stop after this many. The last generation is cut short to fit.
    timesteps: stop once a task that counts its steps, as Gymnasium's does, has taken this many.
    size_penalty: what ranking charges for each enabled edge, in the units of the fitness. Reports
        show raw fitness. Without it, size only breaks ties.
    newborn_age: an edge up to this many generations old is not charged.
    noisy: whether one genome can get different scores. By default the loop finds out, at a cost of
        1 to 2% of the evaluations; false spares that.
    control: the controller of the step size, by its name or as a table with a `name` and settings.
    shares: true, a name or a table, to let each `one_of` favour what has been succeeding.
    restart: true, a name or a table, to start again after a stall.
    species: true, a name or a table, to select within species.
    max_children, per_kind, depth: for a brood, as in `propose_batch`. The whole population are
        then the elites: each gives a brood, and the best of them and the children go on.
    """

    name: ClassVar[str] = "evolution"

    population: int = setting(whole(1, 100_000_000), 150)
    elites: float = setting(probability, 0.1)
    immigrants: float = setting(probability, 0.02)
    breeders: float = setting(probability, 1.0)
    select: Selector | None = setting(_strategy(Selector), None)
    tournament: int = setting(whole(1, 10_000), 3)
    survival: Survival | None = setting(_strategy(Survival), None)
    direction: str = setting(_direction, "maximize")
    target: float | None = setting(_or_none(number()), None)
    generations: int | None = setting(_or_none(whole(1)), None)
    evaluations: int | None = setting(_or_none(whole(1)), None)
    timesteps: int | None = setting(_or_none(whole(1)), None)
    size_penalty: float = setting(number(0), 0.0)
    newborn_age: int = setting(whole(0, 2**31 - 1), 2)
    noisy: bool | None = setting(_noisy, None)
    control: Controller | None = setting(_strategy(Controller), None)
    shares: Allocator | None = setting(_strategy(Allocator), None)
    restart: Restart | None = setting(_strategy(Restart), None)
    species: Niching | None = setting(_strategy(Niching), None)
    max_children: int | None = setting(whole(1), None)
    per_kind: int = setting(whole(1), 1)
    depth: int = setting(whole(1), 1)

    def strategies(self) -> dict[str, Strategy]:
        """Those that a run starts with, by their settings' names."""
        given = {key: own for key in STRATEGIES if (own := getattr(self, key)) is not None}
        return {
            "select": self.select
            or Selector.named(discovery.default("selector"), {"size": self.tournament}),
            "survival": self.survival or Survival.named(discovery.default("survival"), {}),
            **given,
        }

    def require_fit(self, *, brood: bool, cost: int) -> None:
        """Refuse settings under which the plan would have nothing to do, or that it ignores."""
        if self.evaluations is not None and self.evaluations < self.population * cost:
            each = f", at {cost} for each genome" * (cost > 1)
            raise MutatisError(
                f"evolution: {self.evaluations} evaluations do not cover the first population of "
                f"{self.population}{each}. Raise evaluations, or lower the population."
            )
        if brood:
            unused = self.select or self.survival or self.shares or self.species
            if unused or (self.control and not self.control.one_strength):
                raise MutatisError(
                    "evolution: a brood has a child of every kind from every member, at one "
                    "strength. Remove select, survival, shares and species, and any control that "
                    "gives children strengths of their own."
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
        plain = attrs.asdict(self, recurse=False)
        return plain | {key: plain[key].describe() for key in STRATEGIES if plain[key] is not None}

    def scores(self, fitness: Array) -> Array:
        """Fitness such that more is better, and NaN and both infinities are worst."""
        scores = self.sign * fitness
        scores[~np.isfinite(scores)] = -np.inf
        return scores

    def penalised(self, scores: Array, sizes: Array) -> Array:
        """Scores, less the penalty for size."""
        return scores - self.size_penalty * sizes if self.size_penalty else scores

    @property
    def elite_count(self) -> int:
        return max(round(self.elites * self.population), 1) if self.elites else 0

    @property
    def immigrant_count(self) -> int:
        return round(self.immigrants * self.population)

    @property
    def generation_limit(self) -> int | None:
        return self.generations or (
            None if self.evaluations or self.timesteps else DEFAULT_GENERATIONS
        )

    @property
    def sign(self) -> int:
        """Multiplies fitness into a score, for which more is always better."""
        return 1 if self.direction == "maximize" else -1

    @property
    def target_score(self) -> float | None:
        return None if self.target is None else self.sign * self.target
