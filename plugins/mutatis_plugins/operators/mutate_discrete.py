"""Change whole-number and categorical genes."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from mutatis.extension import Batch, Tunable
from mutatis.extension.settings import number, probability, setting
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

    def rates(self, batch: Batch, tunables: list[Tunable]) -> float | NDArray[np.float64]:
        if self.rate is not None:
            return self.rate
        return np.divide(1, sum(tunable.count(batch) for tunable in tunables), dtype=np.float64)

    def strength(self) -> Strength:
        return Strength(sigma_base=self.sigma)
