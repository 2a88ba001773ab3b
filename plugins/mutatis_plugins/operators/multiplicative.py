"""Scale some genes by a random factor."""

import attrs

from mutatis.extension.settings import number, setting
from mutatis_plugins.operators.parameter import Perturbation, Strength


@attrs.frozen(kw_only=True)
class Multiplicative(Perturbation):
    """Multiply each chosen gene by 1 + N(0, sigma²).

    sigma: the relative size of a step.
    """

    sigma: float = setting(number(0), 0.1)

    def strength(self) -> Strength:
        return Strength(sigma_rel=self.sigma)  # The noise is symmetric, so |w| serves for w.
