"""Add normal noise to some genes."""

import attrs

from mutatis.extension.settings import interval, number, probability, setting
from mutatis_plugins.operators.parameter import Perturbation, Strength


@attrs.frozen(kw_only=True)
class Gaussian(Perturbation):
    """Add N(0, sigma²) to each chosen gene, with sigma = sigma_base + sigma_rel * |value|.

    For a gene with a domain, sigma is (sigma_base + sigma_rel) times the domain's scale, and a
    reset draws from the whole domain. A whole number moves by at least 1, and a choice takes
    another option.

    sigma_base: the part of sigma that every gene gets, times the encoding's scale.
    sigma_rel: the part that grows with the gene.
    reset_share: the share of chosen genes that are drawn afresh instead.
    reset_range: where those are drawn, times the encoding's scale; by default its init_range.
    """

    sigma_base: float = setting(number(0), 0.02)
    sigma_rel: float = setting(number(0), 0.08)
    reset_share: float = setting(probability, 0.1)
    reset_range: tuple[float, float] | None = setting(interval, None)

    def strength(self) -> Strength:
        return Strength(self.sigma_base, self.sigma_rel, self.reset_share, self.reset_range)
