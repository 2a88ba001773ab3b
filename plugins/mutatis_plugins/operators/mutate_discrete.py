"""Change whole-number and categorical genes."""

from typing import ClassVar

import attrs

from mutatis.extension.settings import number, probability, setting
from mutatis_plugins.operators.gene_engine import ONE_OVER_ALL
from mutatis_plugins.operators.parameter import Perturbation, Strength


@attrs.frozen(kw_only=True)
class MutateDiscrete(Perturbation):
    """Move each chosen whole number by at least 1, and give each chosen choice another option.

    rate: the chance that a gene is chosen; by default one over the genome's genes of these kinds.
    sigma: the standard deviation of a whole number's step before rounding, in half ranges.
    """

    kinds: ClassVar[tuple[str, ...]] = ("integer", "choice")

    rate: float | None = setting(probability, None)  # type: ignore[assignment]
    sigma: float = setting(number(0), 0.1)

    def gene_rate(self) -> float:
        return ONE_OVER_ALL if self.rate is None else self.rate

    def strength(self) -> Strength:
        return Strength(sigma_base=self.sigma)
