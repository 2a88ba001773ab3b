"""The choice, which every preset offers, to evolve activations too."""

import attrs

from mutatis.extension import Operator, Preset
from mutatis.extension.settings import flag, setting
from mutatis_plugins.operators.mutate_activation import MutateActivation


@attrs.frozen(kw_only=True)
class ActivationChoice(Preset):
    """A preset that has `mutate_activation` only on request.

    evolve_node_activations: whether nodes' activations mutate too.
    pin_outputs: whether the outputs then keep theirs.
    """

    evolve_node_activations: bool = setting(flag, False)
    pin_outputs: bool = setting(flag, False)

    def activation_operators(self) -> list[Operator]:
        """The operator, if it is wanted."""
        return [MutateActivation(pin_outputs=self.pin_outputs)] * self.evolve_node_activations
