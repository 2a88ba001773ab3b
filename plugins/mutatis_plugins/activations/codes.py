"""The codes by which nodes know their activations and aggregations."""

from typing import NamedTuple

from mutatis import MutatisError, Population
from mutatis.extension import Activation, Aggregation
from mutatis_plugins.activations.aggregations import STANDARD_AGGREGATIONS
from mutatis_plugins.activations.standard import STANDARD_ACTIVATIONS

# The built-in names. An encoding's `activation_names` and `aggregation_names` go on with its own.
ACTIVATIONS: tuple[str, ...] = tuple(each.name for each in STANDARD_ACTIVATIONS)
AGGREGATIONS: tuple[str, ...] = tuple(each.name for each in STANDARD_AGGREGATIONS)
IDENTITY, TANH = ACTIVATIONS.index("identity"), ACTIVATIONS.index("tanh")
SUM = AGGREGATIONS.index("sum")


class Functions(NamedTuple):
    """The functions that follow the built-in ones in an encoding's codes."""

    own_activations: tuple[Activation, ...]
    own_aggregations: tuple[Aggregation, ...]

    def activation(self, code: int) -> Activation:
        """The activation of this code."""
        return (STANDARD_ACTIVATIONS + self.own_activations)[code]

    def aggregation(self, code: int) -> Aggregation:
        """The aggregation of this code."""
        return (STANDARD_AGGREGATIONS + self.own_aggregations)[code]


def functions_of(graphs: Population) -> Functions:
    """What the codes in a population of nodes and edges stand for."""
    return Functions(_own(graphs, Activation, ACTIVATIONS), _own(graphs, Aggregation, AGGREGATIONS))


def _own[T: (Activation, Aggregation)](
    graphs: Population, kind: type[T], standard: tuple[str, ...]
) -> tuple[T, ...]:
    # The column's labels decide, since a subclass may have added to them.
    encoding = graphs.encoding
    labels = encoding.schema["nodes"].columns[kind.kind].labels
    if labels == standard:
        return ()
    if labels[: len(standard)] != standard[: len(labels)]:
        raise MutatisError(
            f"{encoding.name}: its {kind.kind}s must begin with the built-in ones, in their order. "
            f"Name your own in the setting `{kind.kind}s`."
        )
    listed = {each.name: each for each in getattr(encoding, f"{kind.kind}s", ())}
    return tuple(listed.get(name) or kind.of(str(name)) for name in labels[len(standard) :])
