"""The base classes of the loop's own parts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mutatis.extension.applicable import Applicable
from mutatis.extension.generation import Contest, Outcome, Pool, Proposal

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


def state[T](initial: T) -> T:
    """A field that holds what a strategy has learnt. It is saved, and it is not a setting."""
    return attrs.field(default=initial, repr=False, eq=False)


@attrs.frozen(kw_only=True)
class Strategy(Applicable):
    """A part of the loop. It never changes: `learn` gives the one for the next generation."""

    def learn(self, outcome: Outcome) -> Self:
        """The strategy after a generation. Make it with `attrs.evolve(self, field=value)`."""
        return self

    @property
    def has_stalled(self) -> bool:
        """Whether the loop should start again from founders."""
        return False

    def restarted(self, initial: Self) -> Self:
        """The strategy after a restart. By default it is as it was before the first generation."""
        return initial

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        learnt = {field.alias for field in attrs.fields(type(self)) if not field.repr}
        return {k: v for k, v in super().describe(brief=brief).items() if k not in learnt}


@attrs.frozen(kw_only=True)
class Selector(Strategy, ABC):
    """Chooses parents and mates."""

    kind: ClassVar[str] = "selector"

    @abstractmethod
    def select(self, scores: Floats, count: int, rng: np.random.Generator) -> Indices:
        """The indices of `count` parents. The scores are finite, and more is better."""


@attrs.frozen(kw_only=True)
class Survival(Strategy, ABC):
    """Chooses the next population."""

    kind: ClassVar[str] = "survival"

    @abstractmethod
    def survive(self, contest: Contest, count: int, rng: np.random.Generator) -> Indices:
        """The indices of `count` different genomes of the contest."""


@attrs.frozen(kw_only=True)
class Controller(Strategy):
    """Controls the step size: write `draw` and `update`, or for more say, `propose` and `learn`."""

    kind: ClassVar[str] = "controller"
    one_strength: ClassVar[bool] = False  # Whether all children get the same, as a brood needs.

    def draw(self, inherited: Floats, rng: np.random.Generator, ages: ArrayLike = 0) -> Floats:
        """Each child's strength, given the one that made its parent, and the parent's age."""
        return np.ones(len(inherited))

    def update(self, gains: ArrayLike, strengths: ArrayLike) -> Self:
        """The controller after these children, given by how much each beat its parent."""
        return self

    def propose(self, pool: Pool, parents: Indices, rng: np.random.Generator) -> Proposal:
        """How to make the next children, for which these parents were selected from the pool."""
        ages = pool.generation - pool.population.generation[parents]
        return Proposal(self.draw(pool.strengths[parents], rng, ages))

    def learn(self, outcome: Outcome) -> Self:
        return self.update(outcome.gains, outcome.strengths) if len(outcome.scores) else self


@attrs.frozen(kw_only=True)
class Allocator(Strategy, ABC):
    """Adaptive operator selection: it sets the weights of each `one_of`."""

    kind: ClassVar[str] = "allocator"

    @abstractmethod
    def weigh(self, names: Sequence[str], weights: Floats) -> Floats:
        """New weights for one step's operators, which are named as in `Outcome.uses`."""


@attrs.frozen(kw_only=True)
class Niching(Strategy, ABC):
    """Divides the population into species, within which parents are selected."""

    kind: ClassVar[str] = "niche"

    @abstractmethod
    def divide(self, pool: Pool, ranking: Indices) -> list[Indices]:
        """The genomes of `ranking` in groups, each of them best first."""

    def allot(self, species: list[Indices], scores: Floats, children: int) -> list[int]:
        """Each species' number of children. By default it follows its members' mean rank."""
        ordered = np.sort(scores[np.concatenate(species)])
        ranks = [ordered.searchsorted(scores[members], "right").mean() for members in species]
        ends = np.rint(np.cumsum([0, *ranks]) / sum(ranks) * children).astype(int)
        return cast(list[int], np.diff(ends).tolist())


@attrs.frozen(kw_only=True)
class Restart(Strategy, ABC):
    """Decides when the search starts again from founders. The champion is kept."""

    kind: ClassVar[str] = "restart"

    @property
    @abstractmethod
    def has_stalled(self) -> bool:
        """Whether the loop should start again from founders."""
