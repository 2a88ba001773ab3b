"""Steps along the line to a mate."""

from typing import ClassVar, NamedTuple

import attrs

from mutatis.extension.settings import number, setting
from mutatis_plugins.operators.genewise import Gene, Genewise, distribution, normal


class _Settings(NamedTuple):
    iso_sigma: float
    line_sigma: float


@attrs.frozen(kw_only=True)
class IsoLine(Genewise):
    """Iso+LineDD (Vassiliades and Mouret, 2018): x + iso_sigma * N + line_sigma * n * (mate - x).

    N is drawn for each gene, and n once for the child. Good genomes tend to differ along the
    directions that are safe to move in. A gene that the mate lacks takes only the first step.

    iso_sigma: the size of each gene's own step, times the encoding's scale and the strength.
    line_sigma: the size of the step along the difference.
    """

    needs_mates: ClassVar[bool] = True

    iso_sigma: float = setting(number(0), 0.01)
    line_sigma: float = setting(number(0), 0.2)

    def gene_rate(self) -> float:
        return 1.0

    def settings(self) -> _Settings:
        return _Settings(self.iso_sigma, self.line_sigma)


@distribution(_Settings)
def _step(settings: _Settings, gene: Gene) -> float:
    line = settings.line_sigma * gene.shared_normal * (gene.mate - gene.value)
    iso = settings.iso_sigma * gene.scale * gene.strength
    return gene.value + line + (iso * normal(gene.key) if iso else 0.0)
