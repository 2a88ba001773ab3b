"""Episodes of networks on the cart, compiled."""

from typing import Any, NamedTuple, cast

import numpy as np

from mutatis import Population, decode
from mutatis.kernels import Array, kernel, spread
from mutatis_contrib.tasks.cart import START, act, is_upright
from mutatis_plugins.decoders.program import Memory, Program, advance
from mutatis_plugins.encodings.network import NetworkEncoding

# What a network is given is the state, divided by these.
RANGES = np.array([4.8, 2, 0.52, 2, 0.52, 2])
WINDOW = 100  # The last actions, over which the jiggle is summed.


class _Senses(NamedTuple):
    variables: Array
    factors: Array
    shifts: Array


def balance(population: Population, seen: tuple[int, ...], actions: int) -> tuple[Array, Array]:
    """Each genome's actions survived, given these variables of the state; and its jiggle.

    That is the sum of |x| + |x'| + |θ1| + |θ1'| after each of the last WINDOW of those actions.
    """
    compiled, encoding = decode(population).compiled, cast(NetworkEncoding, population.encoding)
    variables = np.array(seen)
    shifts = encoding.standardise(np.zeros(len(seen)))
    senses = _Senses(variables, encoding.standardise(1 / RANGES[variables]) - shifts, shifts)
    survived, jiggles = np.empty(len(population), np.int64), np.zeros((len(population), WINDOW))
    arguments: tuple[Any, ...] = compiled.program, senses, actions, survived, jiggles
    spread(_balance, len(survived), 50_000 * len(survived), *arguments, scratch=compiled.memory)
    return survived, jiggles.sum(axis=1)


@kernel
def _balance(
    program: Program,
    senses: _Senses,
    actions: int,
    survived: Array,
    jiggles: Array,
    memory: Memory,
    start: int,
    stop: int,
) -> None:
    for genome in range(start, stop):
        memory.values[:] = 0
        state, count = START, 0
        while count < actions:
            for port, variable in enumerate(senses.variables):
                memory.values[port] = state[variable] * senses.factors[port] + senses.shifts[port]
            advance(program, genome, memory)
            state = act(state, np.float64(memory.values[len(senses.variables)]))
            if not is_upright(state):
                break
            jiggle = abs(state[0]) + abs(state[1]) + abs(state[2]) + abs(state[3])
            jiggles[genome, count % WINDOW] = jiggle
            count += 1
        survived[genome] = count
