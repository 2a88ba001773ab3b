"""Moving a table's scaling into a genome, so that it takes raw rows and gives raw targets."""

from typing import NamedTuple

import attrs
import numpy as np

from mutatis import Population
from mutatis.kernels import Array
from mutatis_plugins.encodings.network import NetworkEncoding


class Scaling(NamedTuple):
    """Standardised values are (raw - offset) / scale."""

    offset: Array | float = 0.0
    scale: Array | float = 1.0

    @classmethod
    def of(cls, columns: Array) -> Scaling:
        """Each column's mean and standard deviation. A constant column keeps a scale of 1."""
        varies = np.ptp(columns, axis=0) > 0
        return cls(columns.mean(axis=0), np.where(varies, columns.std(axis=0), 1.0))

    def apply(self, raw: Array) -> Array:
        return (raw - self.offset) / self.scale

    def undo(self, standardised: Array) -> Array:
        return standardised * self.scale + self.offset


def folded(
    genome: Population, inputs: Scaling, outputs: Scaling | None, names: list[str]
) -> tuple[Population, Scaling, Scaling]:
    """A genome that was evolved on standardised values, for raw ones; and the scaling still due.

    None is due, unless the encoding has no input scale, or the outputs are not plain sums.
    """
    old = genome.encoding
    if not isinstance(old, NetworkEncoding):
        return genome, inputs, outputs or Scaling()
    new = attrs.evolve(
        old,
        dtype="float64",  # A large offset would swamp a float32's digits.
        input_offset=tuple(inputs.undo(np.array(old.input_offset))),
        input_scale=tuple(inputs.scale * np.array(old.input_scale)),
        input_names=tuple(names) or old.input_names,
    )
    if outputs is None or not _has_plain_outputs(old.as_graphs(genome), old):
        return new.encode([genome[0].to_dict()]), Scaling(), outputs or Scaling()

    new = attrs.evolve(new, bounds=None)
    genome = new.encode([genome[0].to_dict()])
    graph = new.as_graphs(genome)
    nodes, edges, own = graph.tables["nodes"], graph.tables["edges"], _outputs(new)
    factors, biases = np.ones(len(nodes)), nodes["bias"].copy()
    factors[own], biases[own] = outputs.scale, outputs.undo(biases[own])
    tables = {
        "nodes": nodes.replace({"bias": biases}),
        "edges": edges.replace({"weight": edges["weight"] * factors[edges["target"]]}),
    }
    return new.from_graphs(graph.replace(tables), genome), Scaling(), Scaling()


def _outputs(encoding: NetworkEncoding) -> Array:
    inputs, outputs = encoding.ports or (0, 0)
    return np.arange(inputs, inputs + outputs)


def _has_plain_outputs(graph: Population, encoding: NetworkEncoding) -> bool:
    """Whether the outputs are weighted sums that no other node reads."""
    nodes, edges, own = graph.tables["nodes"], graph.tables["edges"], _outputs(encoding)
    return bool(
        (nodes["activation"][own] == encoding.activation_names.index("identity")).all()
        and (nodes["aggregation"][own] == encoding.aggregation_names.index("sum")).all()
        and not np.isin(edges["source"][edges["enabled"]], own).any()
    )
