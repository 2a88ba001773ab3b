"""Rastrigin's function: a bowl covered in local minima."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import Population, decode
from mutatis.extension import Encoding, Task
from mutatis.kernels import Array
from mutatis_plugins.encodings.flat import Flat


@attrs.frozen(kw_only=True)
class Rastrigin(Task):
    """Rastrigin's function of a flat genome, minimised. It has no target, and its least is 0."""

    plain_python: ClassVar[bool] = False

    def misfit(self, encoding: Encoding) -> str | None:
        if isinstance(encoding, Flat) and encoding.is_vector and not encoding.shapes:
            return None
        return "it scores one vector, so use a flat encoding with `genes`"

    def evaluate(self, population: Population, seeds: Array) -> Array:
        genes = decode(population, "array").astype(float)
        return (10 + genes**2 - 10 * np.cos(2 * np.pi * genes)).sum(axis=1)  # type: ignore[no-any-return]

    def goal(self) -> Mapping[str, Any]:
        return {"direction": "minimize", "noisy": False}

    def experiment(self) -> Mapping[str, Any]:
        span = [-5.12, 5.12]
        return {
            "encoding": {"name": "flat", "genes": 100, "bounds": span, "init_range": span},
            "evolution": {"population": 150, "generations": 500, "tournament": 6},
            "steps": [
                {
                    "operator": "gaussian",
                    "rate": 0.007,
                    "sigma_base": 0.05,
                    "sigma_rel": 0.3,
                    "reset_share": 0.3,
                    "at_least_one": True,
                }
            ],
        }
