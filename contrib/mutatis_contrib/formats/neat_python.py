"""neat-python's JSON networks."""

import math
from typing import Any

import attrs

from mutatis import MutatisError, Population
from mutatis.errors import unknown
from mutatis.extension import Format
from mutatis_plugins.encodings.graph import Graph
from mutatis_plugins.functions import AGGREGATIONS

_SAME = ("identity", "relu", "elu", "selu", "clamped", "abs", "hat", "square", "cube")
_SCALED = ("sigmoid", "tanh", "sin", "gauss", "lelu", "softplus", "inv", "log", "exp")
ACTIVATION_NAMES = {name: name for name in _SAME} | {name: f"neat_{name}" for name in _SCALED}
_USUAL_BOUND = 5.0


@attrs.frozen(kw_only=True)
class NeatPython(Format):
    """Feed-forward and recurrent networks that neat-python's `export_network_json` wrote.

    They come in as float64 graphs that compute the same, with bounds wide enough for every value.
    Inputs and outputs take our ids, in the file's order. A hidden node's id grows by the number of
    inputs, so it is the same in every network of a run.
    """

    def read(self, document: Any) -> Population | None:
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
                f"a connection leads to node {link['to']}, which the file does not list."
            )
    edges = [
        {
            "source": ids[c["from"]],
            "target": ids[c["to"]],
            "weight": c["weight"],
            "enabled": c.get("enabled", True),
        }
        for c in document["connections"]
    ]

    values = [abs(row.get("weight", row.get("bias", 0))) for row in (*nodes, *edges)]
    largest = max(filter(math.isfinite, values), default=0)
    # Twice the largest value, so that none sits on a bound where it could only shrink.
    bound = _USUAL_BOUND if largest < _USUAL_BOUND else float(math.ceil(min(2 * largest, 1e307)))
    recurrent = document["network_type"] == "recurrent"
    encoding = Graph(
        inputs=len(inputs),
        outputs=len(outputs),
        recurrent=recurrent,
        self_loops=recurrent,
        dtype="float64",
        bounds=(-bound, bound),
        hidden_activation=activations.get(False, output_activation),
        output_activation=output_activation,
    )
    return encoding.read({"nodes": nodes, "edges": edges})


def _function(node: dict[str, Any], kind: str, names: dict[str, str]) -> str:
    name = node[kind]["name"]
    if node[kind].get("custom"):
        raise MutatisError(
            f"node {node['id']} has the custom {kind} {name!r:.40}, whose code is not in the file. "
            "Only neat-python's built-in functions can be read."
        )
    if name not in names:
        raise MutatisError(f"node {node['id']}: {unknown(kind, name, names)}")
    return names[name]
