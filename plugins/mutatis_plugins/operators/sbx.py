"""Deb and Agrawal's simulated binary crossover."""

from typing import ClassVar, NamedTuple

import attrs

from mutatis.extension.settings import number, probability, setting
from mutatis.kernels import uniform
from mutatis.kernels.lowlevel import power
from mutatis_plugins.operators.genewise import Gene, Genewise, distribution


class _Settings(NamedTuple):
    eta: float
    swap: float


@attrs.frozen(kw_only=True)
class Sbx(Genewise):
    """Simulated binary crossover, as in NSGA-II, over the genes that the two parents share.

    A chosen gene lands near one parent's value, by a spread in proportion to their difference.

    rate: the chance that a gene is chosen.
    eta: the distribution index. A larger one keeps children nearer to the parents.
    swap: the chance that a chosen gene lands by the mate's value, and not by its own.
    """

    needs_mates: ClassVar[bool] = True

    rate: float = setting(probability, 0.5)
    eta: float = setting(number(0), 15.0)
    swap: float = setting(probability, 0.5)

    def gene_rate(self) -> float:
        return self.rate

    def settings(self) -> _Settings:
        return _Settings(self.eta, self.swap)


@distribution(_Settings)
def _cross(settings: _Settings, gene: Gene) -> float:
    if gene.value == gene.mate:
        return gene.value
    swapped = uniform(gene.key, 1) < settings.swap
    near, far = (gene.mate, gene.value) if swapped else (gene.value, gene.mate)
    room = gene.high - near if near > far else near - gene.low
    # The part of the distribution that lies past the bound is left out.
    chance = uniform(gene.key, 0) * (2 - power(1 + 2 * room / abs(near - far), -settings.eta - 1))
    spread = power(chance if chance <= 1 else 1 / (2 - chance), 1 / (settings.eta + 1))
    return (near + far) / 2 + spread * (near - far) / 2  # type: ignore[no-any-return]
