"""Episodes of networks on the cart. Those of the built-in networks are compiled."""

from typing import Any, NamedTuple, cast

import numpy as np

from mutatis import Population
from mutatis.extension import Network, Networks, as_networks
from mutatis.kernels import Array, kernel, spread
from mutatis_contrib.tasks.cart import START, act, is_upright
from mutatis_plugins.decoders.networks import CompiledNetworks
from mutatis_plugins.decoders.program import Memory, Program, advance
from mutatis_plugins.encodings.network import NetworkEncoding

# What a network is given is the state, divided by these.
RANGES = np.array([4.8, 2, 0.52, 2, 0.52, 2])
WINDOW = 100  # The last actions, over which the jiggle is summed.


class _Senses(NamedTuple):
    variables: Array
    factors: Array
    shifts: Array


def balance(
    population: Population, networks: Networks, seen: tuple[int, ...], actions: int
) -> tuple[Array, Array]:
    """Each genome's actions survived, given these variables of the state; and its jiggle.

    That is the sum of |x| + |x'| + |θ1| + |θ1'| after each of the last WINDOW of those actions.
    """
    if not isinstance(networks, CompiledNetworks):
        survived, jiggle = zip(
            *(episode(n, seen, actions) for n in as_networks(networks)), strict=True
        )
        return np.array(survived), np.array(jiggle)
    compiled, encoding = networks.compiled, cast(NetworkEncoding, population.encoding)
    variables = np.array(seen)
    shifts = encoding.standardise(np.zeros(len(seen)))
    senses = _Senses(variables, encoding.standardise(1 / RANGES[variables]) - shifts, shifts)
    counts, jiggles = np.empty(len(population), np.int64), np.zeros((len(population), WINDOW))
    arguments: tuple[Any, ...] = compiled.program, senses, actions, counts, jiggles
    spread(_balance, len(counts), 50_000 * len(counts), *arguments, scratch=compiled.memory)
    compiled.functions.raise_failure()
    return counts, jiggles.sum(axis=1)


def episode(network: Network, seen: tuple[int, ...], actions: int) -> tuple[int, float]:
    """The same for one network of any kind, stepped from Python."""
    network.reset()
    state, jiggles, ranges = START, list[float](), RANGES.tolist()
    while len(jiggles) < actions:
        (output,) = network.step([state[variable] / ranges[variable] for variable in seen])
        if not is_upright(state := act(state, float(output))):
            break
        jiggles.append(sum(map(abs, state[:4])))
    return len(jiggles), sum(jiggles[-WINDOW:])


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
