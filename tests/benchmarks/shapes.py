"""Populations of any size, in shapes that the engine was not tuned to.

Each shape takes a number of genomes, and a factor on their size. At 1 a genome has about 500 genes.
"""

import numpy as np

import mutatis as mt

INPUTS, OUTPUTS = 8, 4


def _graphs(wirings, enabled=1.0, **settings):
    """Genomes from (nodes, sources, targets), with nodes counted from the inputs to the outputs."""
    encoding, rng = mt.encoding("graph", inputs=INPUTS, outputs=OUTPUTS, **settings), _rng()
    ports, pairs, sizes = INPUTS + OUTPUTS, [], []
    for nodes, sources, targets in wirings:
        rows = np.r_[:INPUTS, ports + rng.permutation(nodes - ports), INPUTS:ports]
        pairs.append(np.unique(rows[targets] << 32 | rows[sources]))
        sizes.append(nodes)
    ends = np.concatenate(pairs)
    ids = np.concatenate([np.arange(size) for size in sizes])
    edges = encoding.new_table(
        "edges",
        np.array([len(own) for own in pairs]),
        rng,
        source=ends & 0xFFFFFFFF,
        target=ends >> 32,
        weight=rng.uniform(-1, 1, len(ends)),
        enabled=rng.random(len(ends)) < enabled,
    )
    tables = {"nodes": encoding.new_table("nodes", np.array(sizes), rng, id=ids), "edges": edges}
    population = mt.Population(encoding, tables, np.zeros(len(sizes), np.int32))
    assert not mt.check(population)
    return population


def _rng():
    return np.random.default_rng(1)


def _random(nodes, edges, rng, cycles=False):
    """Every node has a way in and a way out; the other edges join any two."""
    fed, feeding = np.arange(INPUTS, nodes), np.arange(nodes - OUTPUTS)
    sources = rng.integers(nodes - OUTPUTS, size=edges - len(fed) - len(feeding))
    targets = rng.integers(
        INPUTS if cycles else np.maximum(sources + 1, INPUTS), nodes, len(sources)
    )
    sources = np.r_[sources, rng.integers(np.minimum(fed, nodes - OUTPUTS)), feeding]
    targets = np.r_[targets, fed, rng.integers(np.maximum(feeding + 1, INPUTS), nodes)]
    return nodes, sources[sources != targets], targets[sources != targets]


def _repeated(population, count):
    """Twenty different genomes are enough to defeat the processor's guesses."""
    return population[np.arange(count) % len(population)]


def random_graphs(count, nodes, edges, enabled=1.0, **settings):
    rng, cycles = _rng(), settings.get("recurrent", False)
    wirings = [_random(nodes, edges, rng, cycles) for _ in range(min(count, 20))]
    return _repeated(_graphs(wirings, enabled, **settings), count)


def _chains(count, size):
    nodes = 250 * size
    sources = np.r_[:INPUTS, INPUTS : nodes - OUTPUTS - 1, [nodes - OUTPUTS - 1] * OUTPUTS]
    wiring = nodes, sources, np.r_[[INPUTS] * INPUTS, INPUTS + 1 : nodes]
    return _repeated(_graphs([wiring] * min(count, 20)), count)


def _uneven(count, size):
    """One genome holds half of all the genes."""
    large = random_graphs(1, 50 * size * min(count, 100), 200 * size * min(count, 100))
    small = random_graphs(99, 50 * size, 200 * size)
    return _repeated(mt.concatenate([large, small]), count)


def _created(name, settings):
    return lambda count, size: mt.encoding(name, **settings(size)).create(count, _rng())


def _random_with(**options):
    return lambda count, size: random_graphs(count, 100 * size, 400 * size, **options)


_PORTS = {"inputs": INPUTS, "outputs": OUTPUTS}
SHAPES = {
    "flat": _created("flat", lambda size: {"genes": 500 * size}),
    "flat float64 with bounds per gene": _created(
        "flat",
        lambda size: {"genes": 500 * size, "dtype": "float64", "bounds": (-5, [5] * 500 * size)},
    ),
    "flat layers": _created("flat", lambda size: {"layers": (INPUTS, 40 * size, OUTPUTS)}),
    "masked": _created(
        "masked", lambda size: {"layers": (INPUTS, 40 * size, OUTPUTS), "wiring": "layers"}
    ),
    "masked, mostly spare": _created(
        "masked", lambda size: {"layers": (INPUTS, 40 * size, OUTPUTS)}
    ),
    "conv": _created(
        "conv",
        lambda size: {
            "image": (4, 4),
            "classes": 2,
            "hidden_channels": 1,
            "wiring": "layers",
            "hidden": [2] * 25 * size,
        },
    ),
    "random graph": _random_with(),
    "deep chain": _chains,
    "wide layer": _created(
        "graph", lambda size: _PORTS | {"wiring": "layers", "hidden": 40 * size}
    ),
    "recurrent": _random_with(recurrent=True),
    "mostly disabled": _random_with(enabled=0.2),
    "very uneven": _uneven,
    "float64 graph with caps": _random_with(dtype="float64", max_edges=10**7, max_nodes=10**7),
}
