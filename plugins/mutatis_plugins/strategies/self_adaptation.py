"""Strengths that children inherit and vary."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.extension import Controller
from mutatis.extension.settings import number, setting, whole
from mutatis.kernels import Array
from mutatis_plugins.strategies.strength_limits import POSITIVE, require_between


@attrs.frozen(kw_only=True)
class SelfAdaptation(Controller):
    """Log-normal self-adaptation: a child's strength is its parent's times exp(tau * N(0, 1)).

    A founder's is 1. Selection does the rest, because a strength lasts only if its child does.
    But where every child fails, none passes a smaller strength on. So the children of a parent
    that has long been unbeaten try ever smaller ones.

    tau: how fast strengths change. Theory suggests 1/sqrt(genes).
    drought: past this age in generations, a parent's children also get a factor of
        2^-U(0, the excess), down to 2^-20.
    lowest, highest: the limits of strength.
    """

    tau: float = setting(number(0, 10), 0.25)
    drought: int = setting(whole(0), 16)
    lowest: float = setting(POSITIVE, 1e-9)
    highest: float = setting(POSITIVE, 10.0)

    def __attrs_post_init__(self) -> None:
        require_between(self.name, self.lowest, 1.0, self.highest)

    def draw(self, inherited: Array, rng: np.random.Generator, ages: ArrayLike = 0) -> Array:
        """Each child's strength, from the one that made its parent, and the parent's age."""
        strengths = inherited * rng.lognormal(0, self.tau, len(inherited))
        if (excess := np.subtract(ages, self.drought)).max(initial=0) > 0:
            strengths *= 0.5 ** (excess.clip(0, 20) * rng.random(len(inherited)))
        return np.minimum(np.maximum(strengths, self.lowest), self.highest)
