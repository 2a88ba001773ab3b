"""Plastic networks (Floreano and Urzelai, 2000): each edge has a learning rule and a rate."""

from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import mutatis as mt
from mutatis.extension import Activation, Decoder, DecodingTask, Encoding, Network, networks_misfit

RULES: dict[str, Callable[[float, float, float], float]] = {
    "fixed": lambda pre, post, weight: 0.0,
    "hebb": lambda pre, post, weight: pre * post,
    "anti-hebb": lambda pre, post, weight: -pre * post,
    "oja": lambda pre, post, weight: post * (pre - post * weight),
}
GENES = {"rule": mt.Choice(list(RULES)), "rate": mt.Real(0.01, 10, log=True)}


class PlasticNetwork(Network):
    """A feed-forward network whose weights change after each step, within ±5, until a reset."""

    def __init__(self, genome: Any) -> None:
        self.inputs, self.outputs = genome.inputs, genome.outputs
        self.standardise = genome.encoding.standardise
        self.edges, nodes = [e for e in genome.edges if e.enabled], {n.id: n for n in genome.nodes}
        self.into = {node: [edge for edge in self.edges if edge.target == node] for node in nodes}
        order = TopologicalSorter({n: [e.source for e in self.into[n]] for n in nodes})
        computed = [nodes[node] for node in order.static_order() if node not in self.inputs]
        self.nodes = [(node, Activation.of(node.activation)) for node in computed]
        self.reset()

    def reset(self) -> None:
        self.weights = {edge: edge.weight for edge in self.edges}

    def step(self, inputs: ArrayLike) -> NDArray[np.float64]:
        values = dict(zip(self.inputs, self.standardise(np.asarray(inputs)).tolist(), strict=True))
        for node, activation in self.nodes:
            total = sum(self.weights[edge] * values[edge.source] for edge in self.into[node.id])
            values[node.id] = float(activation(node.bias + node.gain * total))
        for edge, weight in self.weights.items():
            change = RULES[edge.rule](values[edge.source], values[edge.target], weight)
            self.weights[edge] = min(max(weight + edge.rate * change, -5), 5)
        return np.array([values[output] for output in self.outputs])


class Hebbian(Decoder):
    """Feed-forward graphs with the edge genes `rule` and `rate`, as plastic networks of sums."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        if not GENES.keys() <= getattr(encoding, "edge_genes", {}).keys():
            return f"it needs edge_genes={GENES}"
        return "it runs feed-forward graphs only" if getattr(encoding, "recurrent", True) else None

    def decode(self, population: mt.Population) -> list[Network]:
        return [PlasticNetwork(genome) for genome in population]


# Each lesson also comes reversed, so a network that cannot learn scores 0.5 at best.
_ANSWERS = np.array([[1, 1, -1], [1, -1, 1], [-1, -1, 1], [-1, 1, -1]])
_LIVES = [np.c_[np.tile(np.eye(3), (2, 1)), [*answers, 0, 0, 0]] for answers in _ANSWERS]


class Recall(DecodingTask):
    """See three cues, each with its answer as a fourth input; then answer the cues alone."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (4, 1), self.decoder)

    def evaluate(self, population: mt.Population, seeds: Any) -> NDArray[np.float64]:
        given = np.array([[net(life)[3:, 0] for life in _LIVES] for net in self.decode(population)])
        return np.asarray(1 - abs(given - _ANSWERS).mean(axis=(1, 2)) / 2)

    def goal(self) -> Mapping[str, Any]:
        return {"target": 0.98}

    def experiment(self) -> Mapping[str, Any]:
        return {
            "encoding": {"name": "graph", "inputs": 4, "outputs": 1, "edge_genes": GENES},
            "decoder": f"{__name__}:Hebbian",
            "steps": [
                {"operator": "gaussian", "rate": 0.15, "sigma_base": 0.3, "at_least_one": True}
            ],
            "evolution": {"population": 30, "evaluations": 5000},
        }
