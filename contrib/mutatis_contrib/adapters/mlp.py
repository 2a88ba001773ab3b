"""A multi-layer perceptron as a genome whose structure can change."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import mutatis as mt
from mutatis import MutatisError, Population
from mutatis.extension import require_legal
from mutatis.extension.settings import checked, choice
from mutatis_contrib.adapters.models import as_array, fitting, root_mean_square
from mutatis_plugins.activations.codes import ACTIVATIONS


class Layer(NamedTuple):
    """Computes activation(weight @ inputs + bias). A bias of None is 0."""

    weight: Any
    bias: Any = None
    activation: str = "identity"


def from_mlp(model: Any, encoding: str = "graph", **settings: Any) -> Population:
    """One "graph" or "masked" genome that computes what a perceptron does.

    `model` is a torch module that is a chain of linear layers and activations, or a list of
    (weight, bias, activation) with weights of shape (outputs, inputs). Parameters that need no
    gradient are frozen. `settings` are the encoding's.
    """
    name = checked("from_mlp", "encoding", choice("graph", "masked"), encoding)
    if isinstance(model, Sequence):
        return _genome([Layer(*layer) for layer in model], name, settings)
    inputs = _checked(_traced(model))[0].weight.shape[1]
    from mutatis_contrib.adapters.probing import Probe

    probe = Probe(model, inputs)
    given = _traced(model)  # Again, since running the model may have refreshed its weights.
    genome = _genome(given, name, settings)
    offset, scale = (
        np.array(settings.get(f"input_{n}", d)) for n, d in (("offset", 0), ("scale", 1))
    )
    network = mt.decode(genome)[0]
    probe.require_same(
        lambda rows: network(rows * scale + offset), [x[:2] for x in _checked(given)]
    )
    return genome


def _genome(given: list[Layer], name: str, settings: dict[str, Any]) -> Population:
    layers = _checked(given)
    widths = [layers[0].weight.shape[1], *(len(layer.weight) for layer in layers)]
    defaults: dict[str, Any] = {
        "wiring": "layers",
        "hidden_activation": layers[max(len(layers) - 2, 0)].activation,
        "output_activation": layers[-1].activation,
    } | fitting(array for layer in layers for array in layer[:2])
    if name == "masked":
        defaults["layers"] = widths
    else:
        # Edges come and go, so a graph has one scale. The finest layer's is safe for all.
        scales = filter(None, (root_mean_square(layer.weight) for layer in layers))
        defaults |= {"inputs": widths[0], "outputs": widths[-1], "hidden": widths[1:-1]}
        defaults["scale"] = min(scales, default=1.0)
    if fixed := settings.keys() & {"wiring", "layers", "inputs", "outputs", "hidden", "recurrent"}:
        raise MutatisError(f"from_mlp: the model decides {min(fixed)}. Remove that setting.")
    blank = mt.encoding(name, **defaults | settings).create(1, np.random.default_rng(0))
    return _filled(blank, layers, given)


def _traced(model: Any) -> list[Layer]:
    if not hasattr(model, "state_dict"):
        raise MutatisError(
            "a perceptron must be a torch module, or a list of (weight, bias, activation); "
            f"got {model!r:.60}."
        )
    from mutatis_contrib.adapters.torch_layers import layers_of

    return [Layer(*layer) for layer in layers_of(model)]


def _checked(given: list[Layer]) -> list[Layer]:
    layers = []
    for place, (weight, bias, activation) in enumerate(given):
        weight = as_array(f"layer {place}'s weight", weight)
        if bias is None:
            bias = np.zeros(weight.shape[:1], weight.dtype)
        bias = as_array(f"layer {place}'s bias", bias)
        if weight.ndim != 2 or not weight.size or bias.shape != weight.shape[:1]:
            raise MutatisError(
                f"layer {place} needs a weight of shape (outputs, inputs) and a bias of shape "
                f"(outputs,), got {weight.shape} and {bias.shape}."
            )
        activation = checked(f"layer {place}", "activation", choice(*ACTIVATIONS), activation)
        layers.append(Layer(weight, bias, activation))
    if not layers:
        raise MutatisError("the model has no linear layer. Give at least one.")
    for place, (before, layer) in enumerate(pairwise(layers), 1):
        if layer.weight.shape[1] != len(before.weight):
            raise MutatisError(
                f"layer {place} takes {layer.weight.shape[1]} inputs, but the one before gives "
                f"{len(before.weight)}. Weights have the shape (outputs, inputs)."
            )
    return layers


def _filled(blank: Population, layers: list[Layer], given: list[Layer]) -> Population:
    """Nodes are the inputs, the outputs and then the hidden layers; edges go by their targets."""
    nodes, edges = (
        {column: values.copy() for column, values in blank.tables[name].columns.items()}
        for name in ("nodes", "edges")
    )
    wired, node, edge = np.flatnonzero(edges["enabled"]), layers[0].weight.shape[1], 0
    for place in (-1, *range(len(layers) - 1)):
        weight, bias, activation = layers[place]
        own, links = slice(node, node + len(bias)), wired[edge : edge + weight.size]
        nodes["bias"][own], nodes["activation"][own] = bias, ACTIVATIONS.index(activation)
        edges["weight"][links] = weight.ravel()
        edges["frozen"][links], nodes["frozen"][own] = (
            not getattr(tensor, "requires_grad", True) for tensor in given[place][:2]
        )
        node, edge = own.stop, edge + weight.size
    tables = {
        n: blank.tables[n].replace(cells) for n, cells in (("nodes", nodes), ("edges", edges))
    }
    return require_legal(blank.replace(tables), "the model does not fit these settings")
