"""Exclusive or: the smallest problem that needs a hidden node."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import DecodingTask, Encoding, as_networks, networks_misfit
from mutatis.kernels import Array
from mutatis_contrib.tasks.few_parents import few_parents

_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)
_ANSWERS = np.array([0, 1, 1, 0], float)


@attrs.frozen(kw_only=True)
class Xor(DecodingTask):
    """Exclusive or. Fitness is 4 less the squared errors over the four rows, and 3.9 solves it."""

    plain_python: ClassVar[bool] = False

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (2, 1), self.decoder)

    def evaluate(self, population: Population, seeds: Array) -> Array:
        errors = as_networks(self.decode(population))(_INPUTS)[:, :, 0] - _ANSWERS
        return 4 - (errors**2).sum(axis=1)  # type: ignore[no-any-return]

    def goal(self) -> Mapping[str, Any]:
        return {"direction": "maximize", "target": 3.9, "noisy": False}

    def experiment(self) -> Mapping[str, Any]:
        return {
            "encoding": {"name": "graph", "inputs": 2, "outputs": 1},
            "evolution": few_parents(patience=120) | {"control": "self_adaptive"},
            "steps": [
                {
                    "operator": "gaussian",
                    "rate": 1,
                    "sigma_base": 0.8,
                    "reset_share": 0,
                    "newborn_sigma": 1,
                },
                {
                    "one_of": {
                        "add_edge": {"weight": 7, "sigma": 0.5},
                        "split_edge": 1,
                        "remove_edge": 2,
                    },
                    "probability": 0.6,
                },
            ],
        }
