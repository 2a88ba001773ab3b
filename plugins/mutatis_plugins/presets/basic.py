"""The plain plan: small steps in the weights, and now and then one in the structure."""

from collections.abc import Sequence
from typing import Any

import attrs

from mutatis import one_of
from mutatis.extension import Encoding, settings
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.gaussian import Gaussian
from mutatis_plugins.presets.activations import ActivationChoice


@attrs.frozen(kw_only=True)
class Basic(ActivationChoice):
    """`gaussian` with at least one change; then, where there is structure, sometimes one move.

    `gaussian` changes genes of every domain. The move adds an edge (50%), splits one (25%), or
    removes an edge or a node (25%). A change of activation, where it is wanted, is as likely as a
    split.

    probability: the chance of the structural move.
    """

    probability: float = settings.setting(settings.probability, 0.2)

    def steps(self, encoding: Encoding) -> Sequence[Any]:
        steps: list[Any] = [Gaussian(at_least_one=True)]
        if isinstance(encoding, Wired):
            weights: dict[Any, float] = {
                "add_edge": 4,
                "split_edge": 2,
                "remove_edge": 1,
                "remove_node": 1,
            }
            weights |= dict.fromkeys(self.activation_operators(), 2)
            steps.append(one_of(weights, self.probability))
        return steps
