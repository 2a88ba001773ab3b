"""What the built-in parameter operators share: their settings, and how they reach the kernel."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis.extension import Binding, Limits
from mutatis.extension.settings import (
    InvalidSettingError,
    flag,
    number,
    probability,
    setting,
    whole,
)
from mutatis_plugins.operators.gene_engine import ONE_OVER_ROOT, GeneOperator, Samplers, Target
from mutatis_plugins.operators.perturbation import (
    SPARSE_RATE,
    Distribution,
    Genes,
    Ranges,
    force,
    jump,
    visit_all,
)


def rate_or_auto(value: Any) -> float | str:
    """A probability, or "auto" for 1/sqrt(N)."""
    if not isinstance(value, str):
        return probability(value)
    if value.lower() != "auto":
        raise InvalidSettingError('between 0 and 1, or "auto" for 1/sqrt(genes)')
    return "auto"


class Strength(NamedTuple):
    """How chosen genes change."""

    sigma_base: float = 0.0
    sigma_rel: float = 0.0
    reset_share: float = 0.0
    reset_range: tuple[float, float] | None = None


@attrs.frozen(kw_only=True)
class Perturbation(GeneOperator):
    """A parameter operator that chooses each gene by chance, and resets it or adds normal noise.

    A whole number's step is rounded, and is at least 1. A choice takes another option.

    rate: the chance that a gene is chosen; "auto" is 1/sqrt(the genome's mutable genes).
    at_least_one: whether a genome that chance left unchanged gets one change.
    newborn_age: a gene up to this many generations old, and not a founder's, is newborn.
    newborn_sigma: a factor on the size of a newborn gene's steps.
    newborn_rate: a factor on its rate.
    """

    advice: ClassVar[Mapping[str, str]] = {
        "rate-exceeded": "Those are resets, so a lower reset_share helps too.",
        "rate-missed": "For this operator, check sigma and newborn_rate.",
    }

    kinds: ClassVar[tuple[str, ...]] = ("real", "integer", "choice")

    rate: float | str = setting(rate_or_auto, 0.05)
    at_least_one: bool = setting(flag, False)
    newborn_age: int = setting(whole(0, 2**31 - 1), 2)
    newborn_sigma: float = setting(number(0), 0.3)
    newborn_rate: float = setting(number(0), 1.0)

    @abstractmethod
    def strength(self) -> Strength:
        """How chosen genes change."""

    def gene_rate(self) -> float:
        return ONE_OVER_ROOT if isinstance(self.rate, str) else self.rate

    def sparse_rate(self) -> tuple[float, float]:
        return max(self.newborn_rate, 1.0), SPARSE_RATE

    def nanoseconds_a_row(self) -> float:
        return 0.15 + min(4 * rate, 0.9) if (rate := self.gene_rate()) >= 0 else 0.5

    def in_domain(self, distribution: Distribution, limits: Limits) -> Distribution:
        """The distribution for a gene with a domain, whose 0 says nothing of its usual size."""
        sigma = distribution.sigma_base + distribution.sigma_rel
        return distribution._replace(sigma_base=sigma, sigma_rel=0.0)

    def samplers(
        self, binding: Binding, names: tuple[str, str], target: Target, limits: Limits
    ) -> Samplers:
        genes, rate = self._genes(binding, names[0], target, limits), self.gene_rate()
        is_sparse = rate * self.sparse_rate()[0] <= SPARSE_RATE
        # A sampler is compiled only if some genome may need it.
        needs = (
            (visit_all, rate < 0 or not is_sparse),
            (jump, is_sparse),
            (force, self.at_least_one),
        )
        return Samplers(*(binding.routine(each, genes) if used else (0, 0) for each, used in needs))

    def _genes(self, binding: Binding, table: str, target: Target, limits: Limits) -> Genes:
        sigma_base, sigma_rel, reset_share, reset_range = self.strength()
        newborn = self.newborn_age, self.newborn_sigma, self.newborn_rate
        distribution = Distribution(reset_share, sigma_base, sigma_rel, *newborn)
        if limits.declared:
            distribution = self.in_domain(distribution, limits)
        ranges = Ranges(*limits.in_coordinates()[:6])
        real = ranges.low.dtype.type
        if reset_range and not limits.declared:
            ranges = ranges._replace(init_low=real(reset_range[0]), init_high=real(reset_range[1]))
        born = None
        if births := binding.encoding.schema[table].columns.get("born"):
            born = binding.column(table, "born"), np.dtype(births.dtype).type(0)
        ordered = {"integer": True, "choice": False}.get(limits.kind)
        converts = None if limits.is_linear else True
        return Genes(target, distribution, ranges, real(0), born, converts, ordered)
