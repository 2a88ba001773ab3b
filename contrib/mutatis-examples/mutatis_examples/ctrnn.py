"""A continuous-time recurrent network (Beer, 1995), whose time constants are genes."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import mutatis as mt
from mutatis.extension import Activation, Decoder, DecodingTask, Encoding, Network, networks_misfit


class LeakyNetwork(Network):
    """Each node moves towards activation(bias + gain * weighted inputs), at the rate 1 / tau."""

    def __init__(self, genome: Any, dt: float) -> None:
        self.inputs, self.outputs = genome.inputs, genome.outputs
        self.standardise = genome.encoding.standardise
        self.bias, self.gain = genome.column("nodes", "bias"), genome.column("nodes", "gain")
        self.share = -np.expm1(-dt / genome.column("nodes", "tau"))  # Stable for any dt.
        self.weights = np.zeros((len(self.bias), len(self.bias)))
        ends = genome.column("edges", "target"), genome.column("edges", "source")
        self.weights[ends] = genome.column("edges", "weight") * genome.column("edges", "enabled")
        names = np.array([node.activation for node in genome.nodes])
        self.activations = [(Activation.of(name), names == name) for name in np.unique(names)]
        self.reset()

    def reset(self) -> None:
        self.state = np.zeros(len(self.bias))

    def step(self, inputs: ArrayLike) -> NDArray[np.float64]:
        self.state[self.inputs] = self.standardise(inputs)
        goal = self.bias + self.gain * (self.weights @ self.state)
        for activation, nodes in self.activations:
            goal[nodes] = activation(goal[nodes])
        self.state += self.share * (goal - self.state)
        return np.array(self.state[self.outputs])


@attrs.frozen(kw_only=True)
class Ctrnn(Decoder):
    """Graphs with the node gene `tau`, as continuous-time networks whose nodes sum their inputs.

    dt: the time that passes in one step.
    """

    api_version = 1

    dt: float = 1.0

    def misfit(self, encoding: Encoding) -> str | None:
        tau = getattr(encoding, "node_genes", {}).get("tau")
        fits = isinstance(tau, mt.Real) and tau.low > 0
        return None if fits else 'it needs node_genes={"tau": mt.Real(low, high)}, above 0'

    def decode(self, population: mt.Population) -> list[Network]:
        return [LeakyNetwork(genome, self.dt) for genome in population]


_SIGNAL = np.repeat([0.5, -0.5, 0.25, 0.0], [14, 8, 4, 14])[:, None]
_KERNELS = [(1 - keep) * keep ** np.arange(len(_SIGNAL)) for keep in (0.6, 0.93)]
_SMOOTHED = np.array([np.convolve(_SIGNAL[:, 0], k)[: len(_SIGNAL)] for k in _KERNELS]).T


class Smoothing(DecodingTask):
    """Give a fast and a slow moving average of a signal. Fitness is the lower R² of the two."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (1, 2), self.decoder)

    def evaluate(self, population: mt.Population, seeds: Any) -> NDArray[np.float64]:
        errors = np.array([network(_SIGNAL) - _SMOOTHED for network in self.decode(population)])
        return np.asarray(1 - ((errors**2).mean(axis=1) / _SMOOTHED.var(axis=0)).max(axis=1))

    def goal(self) -> Mapping[str, Any]:
        return {"target": 0.99}

    def experiment(self) -> Mapping[str, Any]:
        genes = {"tau": {"real": [0.1, 100], "log": True}}
        graph = {"name": "graph", "inputs": 1, "outputs": 2, "recurrent": True}
        return {
            "encoding": graph | {"node_genes": genes},
            "decoder": f"{__name__}:Ctrnn",
            "steps": [{"operator": "gaussian", "rate": 0.4, "at_least_one": True}],
            "evolution": {"population": 30, "evaluations": 10_000},
        }
