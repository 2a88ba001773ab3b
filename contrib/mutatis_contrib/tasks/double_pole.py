"""Balancing two poles, with every variable in view."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from mutatis import Population
from mutatis.extension import DecodingTask, Encoding, networks_misfit
from mutatis.extension.settings import setting, whole
from mutatis.kernels import Array
from mutatis_contrib.tasks.balancing import balance
from mutatis_contrib.tasks.few_parents import few_parents


@attrs.frozen(kw_only=True)
class DoublePole(DecodingTask):
    """Balance two poles on a cart. Fitness is the number of actions survived.

    The six inputs are x / 4.8, x' / 2, and θ / 0.52 and θ' / 2 for the long pole and the short.
    The output, within ±1, is the force in units of 10 N.

    actions: how many solve it; each lasts 0.02 s.
    """

    plain_python: ClassVar[bool] = False
    seen: ClassVar[tuple[int, ...]] = (0, 1, 2, 3, 4, 5)

    actions: int = setting(whole(1), 100_000)

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, (len(self.seen), 1), self.decoder)

    def evaluate(self, population: Population, seeds: Array) -> Array:
        return self.balance(population, self.actions)[0]

    def balance(self, population: Population, actions: int) -> tuple[Array, Array]:
        """Each genome's actions survived, of this many, and its jiggle."""
        return balance(population, self.decode(population), self.seen, actions)

    def goal(self) -> Mapping[str, Any]:
        return {"direction": "maximize", "target": self.actions, "noisy": False}

    def experiment(self) -> Mapping[str, Any]:
        return {
            "encoding": {"name": "graph", "inputs": len(self.seen), "outputs": 1, "biases": False},
            "evolution": few_parents(patience=60),
            "steps": [
                {"operator": "iso_line", "iso_sigma": 0.5, "line_sigma": 1.0},
                {"one_of": {"add_edge": 2, "split_edge": 1, "remove_edge": 1}, "probability": 0.06},
            ],
        }
