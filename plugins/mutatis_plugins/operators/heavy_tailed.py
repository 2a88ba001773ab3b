"""Steps that are mostly small, and now and then very large."""

from typing import NamedTuple

import attrs
import numpy as np

from mutatis.extension.settings import number, probability, setting
from mutatis.kernels.lowlevel import power
from mutatis_plugins.operators.genewise import Gene, Genewise, distribution, point_in_disc


class _Settings(NamedTuple):
    sigma: float
    degrees: float


@attrs.frozen(kw_only=True)
class HeavyTailed(Genewise):
    """Add sigma times a draw from Student's t to each chosen gene: by default a Cauchy step.

    rate: the chance that a gene is chosen.
    sigma: the size of a usual step, times the encoding's scale.
    degrees: of freedom. 1 is the Cauchy distribution, and more come ever nearer to the normal.
    """

    rate: float = setting(probability, 0.05)
    sigma: float = setting(number(0), 0.05)
    degrees: float = setting(number(0.1, 1e6), 1.0)

    def gene_rate(self) -> float:
        return self.rate

    def settings(self) -> _Settings:
        return _Settings(self.sigma, self.degrees)


@distribution(_Settings)
def _step(settings: _Settings, gene: Gene) -> float:
    x, square = point_in_disc(gene.key)  # Bailey's polar method.
    t = x * np.sqrt(settings.degrees * (power(square, -2 / settings.degrees) - 1) / square)
    return gene.value + settings.sigma * gene.scale * gene.strength * t  # type: ignore[no-any-return]
