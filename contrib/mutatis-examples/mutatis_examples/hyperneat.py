"""HyperNEAT (Stanley, D'Ambrosio and Gauci, 2009): a small graph paints a large network."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import mutatis as mt
from mutatis.extension import Decoder, DecodingTask, Encoding, Network, networks_misfit
from mutatis.extension.settings import setting, whole


def _cells(side: int) -> NDArray[np.float64]:
    """The (y, x) of a square's cells, row by row."""
    return np.array(list(product(np.linspace(-1, 1, side), repeat=2)))


class Substrate(Network):
    """A sheet of inputs, fully joined to a sheet of linear outputs."""

    def __init__(self, weights: NDArray[Any]) -> None:
        self.weights = weights

    def __call__(self, inputs: ArrayLike) -> NDArray[Any]:
        return np.asarray(np.asarray(inputs) @ self.weights)

    step = __call__


@attrs.frozen(kw_only=True)
class HyperNeat(Decoder):
    """Ask each genome's network for the weight between every two cells, given their (y, x).

    side: the side of both sheets. One genome can be decoded at any size.
    """

    api_version = 1

    side: int = setting(whole(1, 64), 7)

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (4, 1), "feed-forward")

    def ports(self, encoding: Encoding) -> tuple[int, int]:
        return self.side**2, self.side**2

    def decode(self, population: mt.Population) -> list[Network]:
        cells = _cells(self.side)
        pairs = np.hstack([cells.repeat(len(cells), axis=0), np.tile(cells, (len(cells), 1))])
        painted = mt.decode(population, "feed-forward")(pairs)
        return [Substrate(weights.reshape(len(cells), -1)) for weights in painted]


_CELLS = _cells(7)
_MISSES = np.linalg.norm(_CELLS[:, None] * [1, -1] - _CELLS, axis=2)


class Mirror(DecodingTask):
    """Light one cell of a 7 x 7 image: its mirror image must be the brightest output.

    Fitness is 1, less the mean distance to the brightest output. The image is 2 wide.
    """

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (49, 49), self.decoder)

    def evaluate(self, population: mt.Population, seeds: Any) -> NDArray[np.float64]:
        brightest = [network(np.eye(49)).argmax(axis=1) for network in self.decode(population)]
        return np.asarray(1 - _MISSES[np.arange(49), brightest].mean(axis=1))

    def goal(self) -> Mapping[str, Any]:
        return {"target": 0.999}

    def experiment(self) -> Mapping[str, Any]:
        genes = {"activation": {"choice": ["gauss", "sin", "abs", "tanh"]}}
        graph = {"name": "graph", "inputs": 4, "outputs": 1, "output_activation": "identity"}
        return {
            "encoding": graph | {"wiring": "layers", "hidden": [4], "node_genes": genes},
            "decoder": f"{__name__}:HyperNeat",
            "steps": [
                {"operator": "gaussian", "rate": 0.2, "sigma_base": 0.1, "at_least_one": True}
            ],
            "evolution": {"population": 50, "evaluations": 20_000},
        }
