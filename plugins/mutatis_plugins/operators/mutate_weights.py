"""NEAT's weight mutation."""

from collections.abc import Sequence

import attrs

from mutatis.extension import Encoding
from mutatis.extension.settings import interval, number, probability, setting
from mutatis_plugins.operators.parameter import Perturbation, Strength


@attrs.frozen(kw_only=True)
class MutateWeights(Perturbation):
    """Reset a few edge weights, and add N(0, tau²) to most of the others.

    rate: the chance that a weight which is not reset moves.
    tau: the size of that step, times the encoding's scale.
    reset_probability: the chance that a weight is drawn afresh.
    reset_range: where it is drawn, times the encoding's scale.
    on: which values; by default the weights, or all of an encoding that has none by that name.
    """

    rate: float = setting(probability, 0.8)
    tau: float = setting(number(0), 0.5)
    reset_probability: float = setting(probability, 0.1)
    reset_range: tuple[float, float] = setting(interval, (-2.0, 2.0))

    def targets(self, encoding: Encoding) -> Sequence[str]:
        return self.on or (["weights"] if "weights" in encoding.tunables else encoding.tunables)

    def gene_rate(self) -> float:
        return self.reset_probability + (1 - self.reset_probability) * self.rate

    def strength(self) -> Strength:
        share = self.reset_probability / (self.gene_rate() or 1)
        return Strength(sigma_base=self.tau, reset_share=share, reset_range=self.reset_range)
