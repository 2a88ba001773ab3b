"""One step of one small network, and a user's activation against a built-in one."""

import neat
import numpy as np

import mutatis as mt
from mutatis.extension import activation
from tests.benchmarks.graphs import population
from tests.benchmarks.timing import Job, compare, race
from tests.neat_peer import neat_config, to_neat

STEPS = 200


def _stepping(step, row):
    def episode():
        for _ in range(STEPS):
            step(row)

    return Job(episode, STEPS)


def _founder(inputs, hidden, **settings):
    encoding = mt.encoding(
        "graph", inputs=inputs, outputs=1, wiring="layers", hidden=hidden, **settings
    )
    return encoding.create(1, np.random.default_rng(1))[0]


def one_step():
    """Each side gets the same row: a list, which suits neat-python, or an environment's array."""
    genomes = {
        "2 inputs, no hidden node": _founder(2, []),
        "4 inputs, 3 hidden nodes": _founder(4, [3]),
        "4 inputs, 3 hidden nodes, recurrent": _founder(4, [3], recurrent=True),
        "graph S": population("S")[0],
    }
    for name, genome in genomes.items():
        config, nn = neat_config(*genome.encoding.ports), neat.nn
        kind = nn.RecurrentNetwork if genome.encoding.recurrent else nn.FeedForwardNetwork
        steps = {
            "ours": mt.decode(genome).step,
            "neat-python": kind.create(to_neat(genome, config), config).activate,
        }
        array = np.random.default_rng(1).uniform(-1, 1, genome.encoding.inputs)
        for form, row in (("a list", array.tolist()), ("an array", array)):
            seconds = race({who: _stepping(step, row) for who, step in steps.items()})
            yield compare(f"one step on {form}, {name}", "µs a step", seconds, "neat-python", 1)


@activation
def softsign(x, xp):
    return x / (1 + xp.abs(x))


@activation
def swish(x, xp):
    return x / (1 + xp.exp(-x))


@activation
def own_tanh(x, xp):
    return xp.tanh(x)


def _all_with(function, genomes):
    """The same graphs, with this activation in every node."""
    described = genomes.encoding.describe() | {"hidden_activation": function}
    encoding = mt.encoding(described.pop("name"), **described)
    nodes = genomes.tables["nodes"]
    code = encoding.activation_names.index(encoding.hidden_activation)
    codes = np.where(nodes["id"] < encoding.inputs, 0, code).astype(np.uint8)
    tables = genomes.tables | {"nodes": nodes.replace({"activation": codes})}
    return mt.Population(encoding, tables, genomes.generation)


def own_activation():
    """The peer is `tanh`, which is the one built-in activation that the kernels need not call."""
    for rows in (1, 256):
        inputs = np.random.default_rng(1).uniform(-1, 1, (rows, 4))

        def job(function, inputs=inputs):
            genomes = _all_with(function, population("S"))
            return Job(lambda: mt.decode(genomes)(inputs), len(genomes) * len(inputs))

        for function in (softsign, swish, own_tanh):
            seconds = race({"ours": job(function), "built-in tanh": job("tanh")})
            work = f"a user's {function.name}: decode and run {rows} row{'s' * (rows > 1)}, S"
            yield compare(work, "µs a row", seconds, "built-in tanh", 0.8)
