"""What every encoding that decodes to a network has in common."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from mutatis import MutatisError, Population
from mutatis.extension import Activation, Aggregation, Encoding
from mutatis.extension.settings import flag, number, setting, several, text
from mutatis_plugins.activations.aggregations import STANDARD_AGGREGATIONS
from mutatis_plugins.activations.codes import ACTIVATIONS, AGGREGATIONS
from mutatis_plugins.activations.settings import (
    activation_setting,
    aggregation_setting,
    collect_functions,
    name_or_function,
)
from mutatis_plugins.activations.standard import STANDARD_ACTIVATIONS


@attrs.frozen(kw_only=True)
class NetworkEncoding(Encoding):
    """An encoding whose genomes can be networks.

    recurrent: whether cycles are allowed. All nodes then update together, from the last step.
    hidden_activation: the activation of new hidden nodes: a name, or a function of your own.
    output_activation: the activation of the outputs.
    aggregation: how new nodes, and the outputs, combine their weighted inputs.
    activations, aggregations: the functions that nodes may have besides the built-in ones. Those
        that another setting names are added for you.
    input_names: a name for each input, which drawings and exported source show.
    input_offset: networks read (input - input_offset) / input_scale. One number, or one per input.
    input_scale: see input_offset.
    """

    recurrent: bool = setting(flag, False)
    hidden_activation: str = activation_setting("tanh")
    output_activation: str = activation_setting("tanh")
    aggregation: str = aggregation_setting("sum")
    activations: tuple[Activation, ...] = setting(several(name_or_function), ())
    aggregations: tuple[Aggregation, ...] = setting(several(name_or_function), ())
    input_names: tuple[str, ...] = setting(several(text), ())
    input_offset: tuple[float, ...] = setting(several(number(), least=1), 0.0)
    input_scale: tuple[float, ...] = setting(several(number(), least=1), 1.0)

    def __attrs_post_init__(self) -> None:
        collect_functions(self, Activation, STANDARD_ACTIVATIONS)
        collect_functions(self, Aggregation, STANDARD_AGGREGATIONS)
        super().__attrs_post_init__()
        inputs = self.ports[0] if self.ports else 1
        if len(self.input_names) not in (0, inputs):
            raise MutatisError(
                f"{self.name}: input_names has {len(self.input_names)} names, for {inputs} "
                "inputs. Give one name per input."
            )
        for name in ("input_offset", "input_scale"):
            if len(getattr(self, name)) not in (1, inputs):
                raise MutatisError(
                    f"{self.name}: {name} has {len(getattr(self, name))} numbers, for {inputs} "
                    "inputs. Give one number, or one per input."
                )
        if 0 in self.input_scale:
            raise MutatisError(
                f"{self.name}: inputs are divided by input_scale, so it cannot be 0."
            )

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        own = {"activations": self.activations, "aggregations": self.aggregations}
        named = {key: [each.reference for each in own[key]] for key in own if own[key]}
        return super().describe(brief=brief) | named

    @cached_property
    def activation_names(self) -> tuple[str, ...]:
        """The activations that nodes may have. A node stores the place of its own in this list."""
        return ACTIVATIONS + tuple(each.name for each in self.activations)

    @cached_property
    def aggregation_names(self) -> tuple[str, ...]:
        """The same for aggregations."""
        return AGGREGATIONS + tuple(each.name for each in self.aggregations)

    @property
    @abstractmethod
    def ports(self) -> tuple[int, int] | None:
        """The networks' numbers of inputs and outputs, or None if genomes are not networks."""

    @abstractmethod
    def as_graphs(self, population: Population) -> Population:
        """The same networks, as tables of nodes and edges."""

    def from_graphs(self, graphs: Population, original: Population) -> Population:
        """The reverse of `as_graphs`, for graphs that differ from the original's in values only."""
        return graphs

    @property
    def decoder(self) -> str:
        return "recurrent" if self.recurrent else "feed-forward"

    def sample_inputs(self, rng: np.random.Generator) -> Any:
        return rng.normal(size=(3, self.ports[0])) if self.ports else None

    def standardise(self, inputs: Any) -> Any:
        """Inputs as the networks read them."""
        if self.input_offset == (0,) and self.input_scale == (1,):
            return inputs
        return (inputs - np.array(self.input_offset)) / np.array(self.input_scale)


def network_misfit(encoding: Encoding, ports: tuple[int, int] | None = None) -> str | None:
    """Why an encoding does not give networks with these ports, or None if it does."""
    if not isinstance(encoding, NetworkEncoding) or encoding.ports is None:
        return "its genomes are not networks; use graph, masked, or flat with `layers`"
    if ports not in (None, encoding.ports):
        return "it needs {} inputs and {} outputs, not {} and {}".format(
            *ports or (), *encoding.ports
        )
    return None
