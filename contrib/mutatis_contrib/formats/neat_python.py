"""neat-python's JSON networks."""

import json
import math
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import MutatisError, Population
from mutatis.extension import Source, unknown
from mutatis_contrib.formats.networks import (
    NetworkFormat,
    genes_of,
    imported,
    only_graph,
    role_of,
)
from mutatis_contrib.formats.stages import levels
from mutatis_plugins.activations.codes import AGGREGATIONS

_SAME = ("identity", "relu", "elu", "selu", "clamped", "abs", "hat", "square", "cube")
_SCALED = ("sigmoid", "tanh", "sin", "gauss", "lelu", "softplus", "inv", "log", "exp")
ACTIVATION_NAMES = {name: name for name in _SAME} | {name: f"neat_{name}" for name in _SCALED}
# Each of ours that neat-python has, with the factor by which it multiplies the argument of ours.
_THEIRS = {ours: (theirs, 1.0) for theirs, ours in ACTIVATION_NAMES.items()} | {
    "tanh": ("tanh", 2.5),
    "sigmoid": ("sigmoid", 5.0),
}


@attrs.frozen(kw_only=True)
class NeatPython(NetworkFormat):
    """Reads and writes the feed-forward and recurrent networks of `export_network_json`.

    They come in as float64 graphs that compute the same, with bounds wide enough for every value.
    Inputs and outputs take our ids, in the file's order. A hidden node's id grows by the number of
    inputs, so it is the same in every network of a run.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".json",)

    def write(self, population: Population) -> bytes:
        return json.dumps(_write(only_graph(population, self.name)), indent=2).encode() + b"\n"

    def read(self, source: Source) -> Population | None:
        document = source.json
        if not (isinstance(document, dict) and {"network_type", "topology"} <= document.keys()):
            return None
        if not str(document.get("format_version", "1.0")).startswith("1."):
            raise MutatisError(
                f"it has neat-python's format {document['format_version']!r:.40}; we read 1.x."
            )
        if document["network_type"] not in ("feedforward", "recurrent"):
            raise MutatisError(
                f"a graph cannot hold neat-python's {document['network_type']!r:.40} networks, "
                "only feedforward and recurrent ones."
            )
        try:
            return _read(document)
        except (KeyError, TypeError, AttributeError, OverflowError) as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else error
            raise MutatisError(
                f"this neat-python network is damaged: {fault}. Export it again."
            ) from None


def _read(document: dict[str, Any]) -> Population:
    inputs, outputs = document["topology"]["input_keys"], document["topology"]["output_keys"]
    ports = {key: place for place, key in enumerate([*inputs, *outputs])}
    for kind, given in (("inputs", inputs), ("outputs", outputs)):
        if (count := document["topology"].get(f"num_{kind}", len(given))) != len(given):
            raise MutatisError(
                f"its num_{kind} is {count!r:.40}, but it lists {len(given)}. "
                f"Write the number {len(given)}."
            )
    if len(ports) != len(inputs) + len(outputs):
        raise MutatisError("its input_keys and output_keys repeat an id. Export it again.")
    listed = [node for node in document["nodes"] if ports.get(node["id"], math.inf) >= len(inputs)]
    ends = [link[end] for link in document["connections"] for end in ("from", "to")]
    keys = dict.fromkeys([*outputs, *(node["id"] for node in listed), *ends])
    lowest = min((key for key in keys if key not in ports), default=0)
    shift = max(len(inputs), len(ports) - lowest)
    ids = {key: key + shift for key in keys} | ports

    nodes = [
        {
            "id": ids[node["id"]],
            "bias": node["bias"],
            "gain": node["response"],
            "activation": _function(node, "activation", ACTIVATION_NAMES),
            "aggregation": _function(node, "aggregation", {name: name for name in AGGREGATIONS}),
            "frozen": node.get("frozen", False),
        }
        for node in listed
    ]
    # New nodes take after the network's own, outputs first and hidden nodes over those.
    activations = {node["id"] < len(ports): node["activation"] for node in nodes}
    output_activation = activations.get(True, "neat_sigmoid")
    # A source or an output that the file does not list is the constant 0.
    known = {*inputs, *(node["id"] for node in listed)}
    absent = [*outputs, *(link["from"] for link in document["connections"])]
    nodes += [
        {"id": ids[k], "activation": "identity"} for k in dict.fromkeys(absent) if k not in known
    ]
    for link in document["connections"]:
        if link["to"] not in known:
            raise MutatisError(
                f"a connection leads to node {link['to']!r:.40}, which the file does not list."
            )
    edges = [
        {
            "source": ids[c["from"]],
            "target": ids[c["to"]],
            "weight": c["weight"],
            "enabled": c.get("enabled", True),
            "frozen": c.get("frozen", False),
        }
        for c in document["connections"]
    ]
    return imported(
        {"nodes": nodes, "edges": edges},
        inputs=len(inputs),
        outputs=len(outputs),
        recurrent=document["network_type"] == "recurrent",
        hidden_activation=activations.get(False, output_activation),
        output_activation=output_activation,
    )


def _function(node: dict[str, Any], kind: str, names: dict[str, str]) -> str:
    name = node[kind]["name"].strip().lower()
    if node[kind].get("custom"):
        raise MutatisError(
            f"node {node['id']} has the custom {kind} {name!r:.40}, whose code is not in the file. "
            "Only neat-python's built-in functions can be read."
        )
    if name not in names:
        raise MutatisError(f"node {node['id']!r:.40}: {unknown(kind, name, names)}")
    return names[name]


def _key_of(node: int, inputs: int) -> int:
    """neat-python's key for one of our ids: inputs count down from -1, and outputs up from 0."""
    return -1 - node if node < inputs else node - inputs


def _write(graph: Population) -> dict[str, Any]:
    encoding: Any = graph.encoding
    inputs, outputs = encoding.ports
    (nodes, edges), ids = genes_of(graph), graph.tables["nodes"]["id"]
    # The file has no offset or scale for the inputs, so the weights and biases take them in.
    offset, scale = (
        np.broadcast_to(values, inputs).tolist()
        for values in (encoding.input_offset, encoding.input_scale)
    )
    shifts: dict[int, float] = {}
    connections = []
    for edge in edges:
        weight = edge.weight
        if edge.source < inputs:
            weight /= scale[edge.source]
            if edge.enabled and offset[edge.source]:
                shifts[edge.target] = shifts.get(edge.target, 0) - weight * offset[edge.source]
        ends = {"from": _key_of(edge.source, inputs), "to": _key_of(edge.target, inputs)}
        connections.append(ends | {"weight": weight, "enabled": edge.enabled} | _frozen(edge))
    if not encoding.recurrent:  # Readers may compute the nodes in the order that they are listed.
        places = {ids.item(row): place for place, rows in enumerate(levels(graph)) for row in rows}
        nodes = sorted(nodes, key=lambda node: places.get(node.id, math.inf))
    return {
        "format_version": "1.0",
        "network_type": "recurrent" if encoding.recurrent else "feedforward",
        "metadata": {"generation": graph[0].generation},
        "topology": {
            "num_inputs": inputs,
            "num_outputs": outputs,
            "input_keys": [_key_of(node, inputs) for node in range(inputs)],
            "output_keys": list(range(outputs)),
        },
        "nodes": [_written_node(node, shifts.get(node.id), encoding) for node in nodes],
        "connections": connections,
    }


def _written_node(node: Any, shift: float | None, encoding: Any) -> dict[str, Any]:
    role = role_of(node.id, encoding)
    if role == "input":
        node = node._replace(activation="identity", aggregation="none", bias=0.0, gain=1.0)
    if node.activation not in _THEIRS:
        raise MutatisError(
            f"node {node.id} has the activation {node.activation}, which neat-python lacks. "
            "Write ONNX instead, or leave it out of the encoding's activations."
        )
    if role != "input" and node.aggregation not in AGGREGATIONS:
        raise MutatisError(
            f"node {node.id} has the aggregation {node.aggregation}, which neat-python lacks. "
            "Write ONNX instead."
        )
    if shift is not None and node.aggregation != "sum":
        raise MutatisError(
            f"neat-python has no input_offset, and node {node.id} cannot take it into its bias, "
            f"because its aggregation is {node.aggregation}. Write ONNX instead."
        )
    activation, factor = _THEIRS[node.activation]
    return {
        "id": _key_of(node.id, encoding.inputs),
        "type": role,
        "activation": {"name": activation, "custom": False},
        "aggregation": {"name": node.aggregation, "custom": False},
        "bias": (node.bias + node.gain * (shift or 0)) / factor,
        "response": node.gain / factor,
    } | _frozen(node)


def _frozen(gene: Any) -> dict[str, bool]:
    """A key of our own, which other readers pass over."""
    return {"frozen": True} if gene.frozen else {}
