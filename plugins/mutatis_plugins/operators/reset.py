"""Draw some genes afresh."""

import attrs

from mutatis.extension.settings import interval, setting
from mutatis_plugins.operators.parameter import Perturbation, Strength


@attrs.frozen(kw_only=True)
class Reset(Perturbation):
    """Replace each chosen gene with a uniform draw.

    reset_range: where it is drawn, times the encoding's scale; by default its init_range. A
        gene with a domain is drawn from all of that.
    """

    reset_range: tuple[float, float] | None = setting(interval, None)

    def strength(self) -> Strength:
        return Strength(reset_share=1.0, reset_range=self.reset_range)
