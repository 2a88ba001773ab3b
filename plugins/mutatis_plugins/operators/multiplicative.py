"""Scale some genes by a random factor."""

from typing import ClassVar

import attrs

from mutatis.extension import Limits
from mutatis.extension.settings import number, setting
from mutatis_plugins.operators.parameter import Perturbation, Strength
from mutatis_plugins.operators.perturbation import Distribution


@attrs.frozen(kw_only=True)
class Multiplicative(Perturbation):
    """Multiply each chosen gene by 1 + N(0, sigma²); a logarithmic one by exp(N(0, sigma²)).

    sigma: the relative size of a step.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real",)

    sigma: float = setting(number(0), 0.1)

    def strength(self) -> Strength:
        return Strength(sigma_rel=self.sigma)  # The noise is symmetric, so |w| serves for w.

    def in_domain(self, distribution: Distribution, limits: Limits) -> Distribution:
        if limits.log:
            return distribution._replace(sigma_base=self.sigma / float(limits.scale), sigma_rel=0.0)
        return distribution
