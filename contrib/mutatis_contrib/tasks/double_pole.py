"""Balancing two poles, with every variable in view."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import attrs
import numpy as np

from mutatis import Population, decode
from mutatis.extension import Encoding, Task
from mutatis.extension.settings import setting, whole
from mutatis.kernels import Array, kernel, spread
from mutatis_contrib.tasks.cart import START, act, is_upright
from mutatis_plugins.decoders.program import Memory, Program, advance
from mutatis_plugins.encodings.network import NetworkEncoding, network_misfit

_RANGES = np.array([4.8, 2, 0.52, 2, 0.52, 2])


@attrs.frozen(kw_only=True)
class DoublePole(Task):
    """Balance two poles on a cart. Fitness is the number of actions survived.

    The six inputs are x / 4.8, x' / 2, and θ / 0.52 and θ' / 2 for the long pole and the short.
    The output, within ±1, is the force in units of 10 N.

    actions: how many solve it; each lasts 0.02 s.
    """

    plain_python: ClassVar[bool] = False

    actions: int = setting(whole(1), 100_000)

    def misfit(self, encoding: Encoding) -> str | None:
        return network_misfit(encoding, (6, 1))

    def evaluate(self, population: Population, seeds: Array) -> Array:
        compiled, encoding = decode(population).compiled, cast(NetworkEncoding, population.encoding)
        shifts = encoding.standardise(np.zeros(6))
        factors = encoding.standardise(1 / _RANGES) - shifts
        survived = np.empty(len(population), np.int64)
        arguments = compiled.program, factors, shifts, self.actions, survived
        spread(_balance, len(survived), 50_000 * len(survived), *arguments, scratch=compiled.memory)
        return survived

    def goal(self) -> Mapping[str, Any]:
        return {"direction": "maximize", "target": self.actions}

    def experiment(self) -> Mapping[str, Any]:
        return {
            "encoding": {"name": "graph", "inputs": 6, "outputs": 1, "biases": False},
            "evolution": {"population": 40, "evaluations": 200_000, "elites": 0.05},
            "steps": [
                {"operator": "gaussian", "rate": 0.7, "sigma_base": 0.15, "sigma_rel": 0.15},
                {"one_of": {"add_edge": 2, "split_edge": 1, "remove_edge": 1}, "probability": 0.1},
            ],
        }


@kernel
def _balance(
    program: Program,
    factors: Array,
    shifts: Array,
    actions: int,
    survived: Array,
    memory: Memory,
    start: int,
    stop: int,
) -> None:
    for genome in range(start, stop):
        memory.values[:] = 0
        state, count = START, 0
        while count < actions:
            for port in range(6):
                memory.values[port] = state[port] * factors[port] + shifts[port]
            advance(program, genome, memory)
            state = act(state, np.float64(memory.values[6]))
            if not is_upright(state):
                break
            count += 1
        survived[genome] = count
