"""One genome as an `nn.Module`."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from mutatis import MutatisError, Population
from mutatis.kernels import Array
from mutatis_contrib.adapters.torch_functions import activating, aggregating
from mutatis_contrib.formats.stages import levels, stages_of
from mutatis_plugins.activations.aggregations import added
from mutatis_plugins.activations.codes import functions_of
from mutatis_plugins.activations.tracing import value_of_none


class GenomeModule(nn.Module):
    """Has a parameter `weights` for the edges, and `biases` for the nodes, in the genome's order.

    It computes with them clipped to the bounds, and with frozen genes as they were. So whatever
    training does, the module and the genome that it gives back agree.
    """

    def __init__(self, genome: Population, encoding: Any, limits: dict[str, Array]) -> None:
        super().__init__()
        nodes, edges = genome.tables["nodes"], genome.tables["edges"]
        self.weights = nn.Parameter(torch.tensor(edges["weight"]))
        self.biases = nn.Parameter(torch.tensor(nodes["bias"]))
        self._constants(gains=nodes["gain"])
        self._constants(offset=np.array(encoding.input_offset, nodes["bias"].dtype))
        self._constants(scale=np.array(encoding.input_scale, nodes["bias"].dtype))
        self._constants(weights_limits=limits["edges"], biases_limits=limits["nodes"])

    def genes(self) -> tuple[Tensor, Tensor]:
        """The weights and biases that are in effect."""
        weights, biases = (self.get_buffer(f"{name}_limits") for name in ("weights", "biases"))
        return _within(self.weights, weights), _within(self.biases, biases)

    def _constants(self, **arrays: Array) -> None:
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def _standardised(self, inputs: Any) -> Tensor:
        inputs = torch.as_tensor(inputs, dtype=self.biases.dtype, device=self.biases.device)
        return (inputs - self.get_buffer("offset")) / self.get_buffer("scale")  # type: ignore[no-any-return]


def _within(values: Tensor, limits: Tensor) -> Tensor:
    low, high = limits
    return torch.where(low == high, low, values.clamp(low, high))


class ConvModule(GenomeModule):
    """Images (batch, channels, height, width) to (batch, classes). Each edge has its kernel."""

    def __init__(self, genome: Population, encoding: Any, limits: dict[str, Array]) -> None:
        super().__init__(genome, encoding, limits)
        nodes, edges = genome.tables["nodes"], genome.tables["edges"]
        self.image, self.rows = encoding.image, edges["enabled"].nonzero()[0].tolist()
        shapes = encoding.kernel_shapes(genome).tolist()
        self.kernels = nn.ParameterList(
            nn.Parameter(
                torch.tensor(encoding.kernel(genome, edges["kernel"].item(row), shapes[row])),
                requires_grad=not edges["frozen"][row],
            )
            for row in self.rows
        )
        self._steps = [
            (
                node,
                tuple(nodes[name].item(node) for name in ("channels", "height", "width")),
                activating(functions_of(genome).activation(nodes["activation"].item(node))),
                [
                    (k, r, edges["source"].item(r))
                    for k, r in enumerate(self.rows)
                    if edges["target"][r] == node
                ],
            )
            for level in levels(genome)
            for node in level
        ]

    def forward(self, images: Tensor) -> Tensor:
        images = self._standardised(images)
        if images.shape[1:] == self.image[1:] and self.image[0] == 1:
            images = images[:, None]
        if images.shape[1:] != self.image:
            expected = ", ".join(map(str, self.image))
            raise MutatisError(
                f"images must have the shape (batch, {expected}), with channels before height and "
                f"width; got {tuple(images.shape)}."
            )
        weights, biases, gains = (
            values.unbind() for values in (*self.genes(), self.get_buffer("gains"))
        )
        maps, kernels = {0: images}, list(self.kernels)
        for node, shape, activation, incoming in self._steps:
            total = biases[node].expand(len(images), *shape)
            for index, row, source in incoming:
                total = total + _convolve(
                    maps[source], kernels[index] * (weights[row] * gains[node])
                )
            maps[node] = activation(total)
        return maps[1].flatten(1)


def _convolve(maps: Tensor, kernel: Tensor) -> Tensor:
    if maps.shape[2:] == kernel.shape[2:]:  # One matrix product is several times quicker.
        return functional.linear(maps.flatten(1), kernel.flatten(1))[..., None, None]
    return functional.conv2d(maps, kernel)


class FeedForwardModule(GenomeModule):
    """Inputs (..., inputs) to (..., outputs)."""

    def __init__(self, genome: Population, encoding: Any, limits: dict[str, Array]) -> None:
        super().__init__(genome, encoding, limits)
        self.inputs, outputs = encoding.ports
        stages, places = stages_of(genome)
        self._groups = [
            (
                activating(stage.activation),
                None if stage.aggregation == added else aggregating(stage.aggregation),
                value_of_none(stage.aggregation),
            )
            for stage in stages
        ]
        for group, stage in enumerate(stages):
            arrays = {"nodes": stage.nodes, "sources": stage.sources, "cells": stage.cells}
            self._constants(**{f"{name}{group}": array for name, array in arrays.items()})
        self._constants(outputs=places[self.inputs : self.inputs + outputs])

    def forward(self, inputs: Tensor) -> Tensor:
        if np.shape(inputs)[-1:] != (self.inputs,):
            raise MutatisError(
                f"inputs must have the shape (..., {self.inputs}), got {tuple(np.shape(inputs))}."
            )
        values, (weights, biases) = self._standardised(inputs), self.genes()
        for group, (activation, aggregation, of_none) in enumerate(self._groups):
            nodes, sources, cells = (
                self.get_buffer(f"{n}{group}") for n in ("nodes", "sources", "cells")
            )
            if aggregation is None or not len(sources):
                matrix = weights.new_zeros(len(sources), len(nodes))
                total = values[..., sources] @ matrix.index_put(
                    (cells[1], cells[2]), weights[cells[0]]
                )
                total = total + of_none if of_none else total
            else:
                terms = values[..., sources[cells[1]]] * weights[cells[0]]
                total = aggregation(terms)[..., None]
            total = biases[nodes] + self.get_buffer("gains")[nodes] * total
            values = torch.cat([values, activation(total)], -1)
        return values[..., self.get_buffer("outputs")]

    def step(self, inputs: ArrayLike) -> Array:
        """One row to one, as an array with no gradient: what a task asks of a network."""
        with torch.no_grad():
            outputs: Tensor = self(inputs)
        return outputs.numpy(force=True)
