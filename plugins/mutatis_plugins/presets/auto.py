"""The plan that needs no tuning."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from mutatis import one_of
from mutatis.extension import Encoding, settings
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.add_edge import AddEdge
from mutatis_plugins.operators.gaussian import Gaussian
from mutatis_plugins.operators.iso_line import IsoLine
from mutatis_plugins.presets.activations import ActivationChoice


@attrs.frozen(kw_only=True)
class Auto(ActivationChoice):
    """A few parents, steps that find their own size, and a restart after each stall.

    It brings its own loop settings, and it needs mates, which the loop gives it.

    line: the chance of a step along the line to a mate, before the Gaussian one.
    probability: the chance of a structural move, where there is structure.
    """

    line: float = settings.setting(settings.probability, 0.3)
    probability: float = settings.setting(settings.probability, 0.6)

    def steps(self, encoding: Encoding) -> Sequence[Any]:
        steps = [
            one_of([IsoLine(iso_sigma=0, line_sigma=1.1)], self.line),
            Gaussian(rate=1, sigma_base=0.8, sigma_rel=0.1, reset_share=0, newborn_sigma=1),
        ]
        if isinstance(encoding, Wired):
            weights = {AddEdge(sigma=0.5): 7, "split_edge": 1, "remove_edge": 2}
            weights |= dict.fromkeys(self.activation_operators(), 1)
            steps.append(one_of(weights, self.probability))
        return steps

    def loop(self) -> Mapping[str, Any]:
        return {
            "population": 10,
            "elites": 0.2,
            "breeders": 0.2,
            "tournament": 1,
            "immigrants": 0,
            "control": "self_adaptive",
            "restart": True,
        }
