"""Weight mutation for leaving a plateau."""

import attrs

from mutatis.extension.settings import number, probability, setting
from mutatis_plugins.operators.mutate_weights import MutateWeights


@attrs.frozen(kw_only=True)
class AggressiveMutateWeights(MutateWeights):
    """`mutate_weights` on every weight, with steps three times as wide."""

    rate: float = setting(probability, 1.0)
    tau: float = setting(number(0), 1.5)
