"""The task and its experiment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mutatis import Population, decode
from mutatis.extension import Encoding, Task
from mutatis_trees.encoding import Tree

_POINTS = np.stack(np.meshgrid(*[np.linspace(-1, 1, 21)] * 2), axis=-1).reshape(-1, 2)
_INSIDE = np.hypot(*_POINTS.T) < 0.8


class Disc(Task):
    """Tell the points of a grid that lie in a disc from the rest. Fitness is the accuracy."""

    api_version = 1

    def misfit(self, encoding: Encoding) -> str | None:
        fits = isinstance(encoding, Tree) and encoding.features == 2
        return None if fits else "it needs trees with two features"

    def evaluate(self, population: Population, seeds: Any) -> Any:
        return np.array([(classify(_POINTS) == _INSIDE).mean() for classify in decode(population)])

    def goal(self) -> Mapping[str, Any]:
        return {"target": 0.9}

    def experiment(self) -> Mapping[str, Any]:
        return {
            "encoding": {"name": "tree", "features": 2, "bounds": [-1, 1]},
            "evolution": {"population": 60, "generations": 300},
            "steps": [
                {"operator": "gaussian", "rate": 0.3, "sigma_base": 0.1},
                {"operator": "branch", "probability": 0.4},
            ],
            "constraints": [{"name": "max_leaves", "limit": 12}],
        }
