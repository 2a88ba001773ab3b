"""Rechenberg's rule of one fifth."""

from typing import ClassVar, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.extension import Controller, state
from mutatis.extension.settings import number, setting, whole
from mutatis.kernels import Array
from mutatis_plugins.strategies.strength_limits import require_between


@attrs.frozen(kw_only=True)
class OneFifthRule(Controller):
    """Widens steps while more than a fifth of children beat their parents, and else narrows them.

    window: how many children are judged together; 20 to 50 is sensible.
    factor: strength is divided by this after a good window, and multiplied after a poor one.
    lowest, highest: the limits of strength.
    strength: the value to pass to `Mutator.mutate`.
    """

    one_strength: ClassVar[bool] = True

    window: int = setting(whole(1), 40)
    factor: float = setting(number(0.01, 1), 0.85)
    lowest: float = setting(number(0), 0.01)
    highest: float = setting(number(0, 1e30), 10.0)
    strength: float = setting(number(0), 1.0)
    pending: tuple[bool, ...] = state(())

    def __attrs_post_init__(self) -> None:
        require_between(self.name, self.lowest, self.strength, self.highest)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        """The same strength for every child."""
        return np.full(len(inherited), self.strength)

    def update(self, gains: ArrayLike, strengths: ArrayLike = ()) -> Self:
        """The rule after these children, given by how much each beat its parent, or whether."""
        outcomes = np.concatenate([self.pending, np.ravel(gains)]) > 0
        judged = len(outcomes) // self.window * self.window
        strength = self.strength
        for successes in outcomes[:judged].reshape(-1, self.window).sum(axis=1).tolist():
            if 5 * successes != self.window:
                strength *= 1 / self.factor if 5 * successes > self.window else self.factor
                strength = min(max(strength, self.lowest), self.highest)
        return attrs.evolve(self, strength=strength, pending=tuple(outcomes[judged:].tolist()))
