"""Tasks that played no part in the tuning of `auto`."""

import itertools

import numpy as np

import mutatis as mt

BITS = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
POINTS = np.random.default_rng(0).uniform(-1, 1, (40, 2))


@mt.batched
def parity(networks, seeds):
    return ((networks(BITS)[:, :, 0] - BITS.sum(axis=1) % 2) ** 2).sum(axis=1)


@mt.batched
def product(networks, seeds):
    return ((networks(POINTS)[:, :, 0] - POINTS.prod(axis=1)) ** 2).mean(axis=1)


@mt.batched
def rosenbrock(genes, seeds):
    x = genes.astype(float)
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


@mt.batched
def far_sphere(genes, seeds):
    return 1000 + ((genes.astype(float) - 3) ** 2).sum(axis=1)


def _minimised(task, encoding, target="none"):
    return {
        "task": task,
        "encoding": encoding,
        "evolution": {"direction": "minimize", "target": target},
    }


UNSEEN = {
    "parity of 3 bits, graph": _minimised(
        parity, {"name": "graph", "inputs": 3, "outputs": 1}, 0.2
    ),
    "fitting x * y, masked": _minimised(product, {"name": "masked", "layers": [2, 6, 1]}, 0.005),
    "Rosenbrock, 10 genes": _minimised(rosenbrock, {"name": "flat", "genes": 10}),
    "1,000 + a sphere, 200 genes": _minimised(far_sphere, {"name": "flat", "genes": 200}),
    "`rastrigin`": {"task": "rastrigin"},
    "`MountainCar-v0`": {
        "task": {"name": "gymnasium", "environment": "MountainCar-v0", "threshold": -130}
    },
}
