"""The plan that needs no tuning."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from mutatis import FromContext, one_of
from mutatis.extension import Encoding, Operator, settings
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.add_edge import AddEdge
from mutatis_plugins.operators.correlated import Correlated
from mutatis_plugins.operators.gaussian import Gaussian
from mutatis_plugins.operators.iso_line import IsoLine
from mutatis_plugins.operators.mutate_discrete import MutateDiscrete
from mutatis_plugins.operators.silent_edge import SilentEdge
from mutatis_plugins.operators.silent_node import SilentNode
from mutatis_plugins.presets.activations import ActivationChoice
from mutatis_plugins.strategies.covariance import Covariance

_SELECTION = ("select", "tournament", "breeders", "elites", "survival", "species", "shares")
_SELF_ADAPTIVE = {
    "population": 10,
    "elites": 0.2,
    "breeders": 0.2,
    "control": "self_adaptive",
    "restart": True,
}


@attrs.frozen(kw_only=True)
class Auto(ActivationChoice):
    """Steps whose sizes and correlations are learnt, silent growth, and restarts.

    It brings its own loop settings, whose controller chooses among the steps. With another
    controller, or with settings for selection such as `elites`, children get only the exploring
    steps: along the line to a mate, Gaussian, and structural. It needs mates, which the loop gives.

    line: the chance that an exploring child steps along the line to its mate.
    probability: the chance that it makes a structural move, where there is structure.
    """

    line: float = settings.setting(settings.probability, 0.3)
    probability: float = settings.setting(settings.probability, 0.6)

    def steps(self, encoding: Encoding) -> Sequence[Any]:
        reals, wholes, choices = (
            tuple(encoding.names_of(kind)) for kind in ("real", "integer", "choice")
        )
        steps = []

        def add(operators: Operator | Mapping[Any, int], when: str, otherwise: float) -> None:
            if not isinstance(operators, Operator):
                steps.append(one_of(operators, FromContext(when, otherwise)))
            elif operators.misfit(encoding) is None:
                steps.append(one_of([operators], FromContext(when, otherwise)))

        add(Correlated(), "correlate", 0)
        add(SilentNode(), "grow", 0)
        if isinstance(encoding, Wired) and encoding.recurrent:
            add(SilentEdge(), "grow", 0)  # Silent nodes alone never join into a loop.
        add(IsoLine(iso_sigma=0, line_sigma=1.1), "explore", self.line)
        if reals or not (wholes or choices):
            on = reals if wholes or choices else None
            gaussian = Gaussian(
                on=on, rate=1, sigma_base=0.8, sigma_rel=0.1, reset_share=0, newborn_sigma=1
            )
            add({gaussian: 1}, "explore", 1)
        discrete = 0.5 if reals or (wholes and choices) else 1
        if wholes:
            add(MutateDiscrete(on=wholes, at_least_one=True), "explore", discrete)
        if choices:
            add(MutateDiscrete(on=choices, at_least_one=True), "switch", discrete)
        if isinstance(encoding, Wired):
            moves = {AddEdge(sigma=0.5): 7, "split_edge": 1, "remove_edge": 2}
            add(moves, "explore", self.probability)
            for operator in self.activation_operators():
                add(operator, "switch", self.probability / 10)
        return steps

    def loop(self) -> Mapping[str, Any]:
        return {
            "population": 8,
            "elites": 0.25,
            "breeders": 0.25,
            "tournament": 1,
            "immigrants": 0,
            "control": "alternating",
        }

    def loop_with(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        control = given.get("control")
        name = control.get("name") if isinstance(control, Mapping) else control
        cls = name if isinstance(name, type) else type(name)
        is_learnt = issubclass(cls, Covariance) or name in ("alternating", "covariance")
        # A centre has no use for selection, so whoever sets that up wants the search that has.
        if not is_learnt and any(key in given for key in ("control", *_SELECTION)):
            return {**self.loop(), **_SELF_ADAPTIVE}
        if "restart" in given:  # The user's rule takes the place of the controller's own.
            return {**self.loop(), "control": {"name": "alternating", "restart": False}}
        return self.loop()
