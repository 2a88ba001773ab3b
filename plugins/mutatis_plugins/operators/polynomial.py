"""Deb's polynomial mutation."""

from typing import NamedTuple

import attrs
import numpy as np

from mutatis.extension import Encoding
from mutatis.extension.settings import number, probability, setting
from mutatis.kernels import uniform
from mutatis.kernels.lowlevel import power
from mutatis_plugins.operators.gene_engine import ONE_OVER_ALL
from mutatis_plugins.operators.genewise import Gene, Genewise, distribution


class _Settings(NamedTuple):
    eta: float


@attrs.frozen(kw_only=True)
class Polynomial(Genewise):
    """Polynomial mutation, as in NSGA-II: a step that is scaled to the bounds, and stays in them.

    rate: the chance that a gene is chosen; by default one over the genome's mutable genes.
    eta: the distribution index. A larger one gives smaller steps.
    """

    rate: float | None = setting(probability, None)
    eta: float = setting(number(0), 20.0)

    def misfit(self, encoding: Encoding) -> str | None:
        for table, column, name, _ in encoding.tunable_columns:
            is_bounded = column in encoding.schema[table].domains or all(
                np.isfinite(end).all() for end in encoding.bounds_of(name)
            )
            if name in self.targets(encoding) and not is_bounded:
                return "its steps are scaled to the bounds, so give finite `bounds`"
        return super().misfit(encoding)

    def gene_rate(self) -> float:
        return ONE_OVER_ALL if self.rate is None else self.rate

    def settings(self) -> _Settings:
        return _Settings(self.eta)


@distribution(_Settings)
def _mutate(settings: _Settings, gene: Gene) -> float:
    span, chance = gene.high - gene.low, uniform(gene.key, 0)
    downward, tail = chance < 0.5, 2 * min(chance, 1 - chance)
    far_side = gene.high - gene.value if downward else gene.value - gene.low
    mass = tail + (1 - tail) * power(far_side / span, settings.eta + 1)
    step = (1 - power(mass, 1 / (settings.eta + 1))) * span * gene.strength
    return gene.value + (-step if downward else step)  # type: ignore[no-any-return]
