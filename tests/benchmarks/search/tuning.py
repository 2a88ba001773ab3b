"""The problems on which the default search's constants were chosen. None is a reported row.

`PROBLEMS[name](instance)` gives an experiment. Each instance is another random member of its kind.
"""

from functools import partial

import numpy as np

import mutatis as mt


def experiment(fitness, encoding, budget, target="none", *, noisy=False):
    """An experiment that minimises a batched fitness."""
    goal = {"direction": "minimize", "target": target, "evaluations": budget, "noisy": noisy}
    return {"task": mt.batched(fitness), "encoding": encoding, "evolution": goal}


def graph(inputs, outputs=1, **settings):
    return {"name": "graph", "inputs": inputs, "outputs": outputs, **settings}


def bit_rows(count):
    return (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(float)


def sign_error(rows, signs):
    """The mean squared error, or 0 once every sign is right."""

    def error(networks):
        outputs = networks(rows)[:, :, 0].astype(float)
        return ((outputs - signs) ** 2).mean(axis=1) * ~(outputs * signs > 0).all(axis=1)

    return error


def truth_table(inputs, rng, **settings):
    rows = bit_rows(inputs)
    signs = rng.permutation(np.arange(len(rows)) % 2 * 2 - 1)
    return experiment(sign_error(rows, signs), graph(inputs, **settings), 10_000, 0)


def four_terms(rng, **settings):
    """An OR of four ANDs, each of three of six inputs."""
    rows = bit_rows(6)
    terms = [rows[:, rng.permutation(6)[:3]] == rng.integers(2, size=3) for _ in range(4)]
    signs = np.all(terms, axis=2).any(axis=0) * 2 - 1
    return experiment(sign_error(rows, signs), graph(6, **settings), 10_000, 0)


def regression(inputs, function, share, rng, **settings):
    """A function of 48 random points, to within a share of its variance."""
    points = rng.uniform(-1, 1, (48, inputs))
    values = function(points, rng)
    values = 0.35 * (values - values.mean()) / values.std()

    def error(networks):
        return ((networks(points)[:, :, 0] - values) ** 2).mean(axis=1)

    budget, target = (10_000, share * 0.35**2) if share else (5000, "none")
    return experiment(error, graph(inputs, **settings), budget, target)


def teacher(points, rng):
    weights = rng.normal(0, 2.5 / points.shape[1] ** 0.5, (points.shape[1] + 1, 3))
    return np.tanh(points @ weights[1:] + weights[0] / 2) @ rng.normal(size=3)


def narrow_teacher(rng):
    """Under a constraint that no silent node can keep."""
    limited = {"constraints": [{"name": "max_fan_in", "limit": 3}]}
    return regression(4, teacher, 0.1, rng) | limited


def bump(points, rng):
    return np.exp(-1.5 * ((points - rng.normal(0, 0.1, 2)) ** 2).sum(axis=1))


def wave(points, rng):
    return np.sin(3 * points[:, 0] + rng.normal()) + 0.5 * rng.normal() * points[:, 1]


def miscount(rng):
    """The rows that a classifier gets wrong: a fitness made of plateaus."""
    points = rng.uniform(-1, 1, (60, 3))
    labels = (values := teacher(points, rng) + bump(points[:, :2], rng)) > np.median(values)
    return experiment(
        lambda networks: ((networks(points)[:, :, 0] > 0) != labels).sum(axis=1), graph(3), 8000, 1
    )


def plant(rng, *, blind):
    """A drift and two unstable linear modes on one actuator, to be held for 400 steps."""
    rates = np.array([0, 1, rng.uniform(7, 11)]) * rng.uniform(6, 10)

    def steps_short(networks):
        place, speed = np.tile([0, 0.04, 0], (len(networks), 1)), np.zeros((len(networks), 3))
        held, steps = np.ones(len(networks), bool), np.zeros(len(networks))
        while held.any() and steps.max() < 400:
            seen = place * [0.3, 2, 2] if blind else np.hstack([place * [0.3, 2, 2], speed / 2])
            force = 12 * networks.step(seen)
            speed += 0.025 * held[:, None] * (rates * (place - force / 9.8) + [1, 0, 0] * force)
            place += 0.025 * held[:, None] * speed
            held &= (abs(place) < [2.5, 0.6, 0.6]).all(axis=1)
            steps += held
        return -steps

    memory = {"recurrent": True, "self_loops": True, "biases": False} if blind else {}
    return experiment(steps_short, graph(3 if blind else 6, **memory), 5000, -400)


def starts(seeds, count):
    return np.array([np.random.default_rng(seed).uniform(-1, 1, count) for seed in seeds]).T


def swing(gravity, motor, damping, top_speed, networks, seeds):
    """An arm whose motor is too weak to lift it at once, from a random start."""
    angle, spin = starts(seeds, 2) * [[np.pi], [1.5]]
    cost = 0
    for _ in range(110):
        seen = np.column_stack([(np.cos(angle) + 0.3) / 0.65, np.sin(angle) / 0.7, spin / 3])
        torque = motor * networks.step(seen)[:, 0]
        spin = spin + 0.08 * (gravity * np.sin(angle) + torque - damping * spin)
        spin = spin.clip(-top_speed, top_speed)
        angle = (angle + 0.08 * spin + np.pi) % (2 * np.pi) - np.pi
        cost += 0.25 * angle**2 + 0.02 * spin**2
    return cost


def rotor(rng):
    """An undamped arm with a stronger motor, for which spinning round is a local optimum."""
    gravity = rng.uniform(9, 15)
    motor, top_speed = gravity * rng.uniform(0.3, 0.5), gravity**0.5 * rng.uniform(2.05, 2.35)
    return experiment(partial(swing, gravity, motor, 0, top_speed), graph(3), 4000, noisy=True)


def regulator(rng):
    """A random unstable linear system of ten states and three controls, from a random start."""
    drift, control = rng.normal(0, 0.3, (10, 10)), rng.normal(0, 0.8, (3, 10))

    def cost(networks, seeds):
        state, total = starts(seeds, 10).T / 2, 0
        for _ in range(100):
            alive = (size := (state**2).sum(axis=1)) < 30
            state = state + 0.1 * alive[:, None] * (state @ drift + networks.step(state) @ control)
            total += np.where(alive, size / 60, 1)
        return total

    return experiment(cost, graph(10, 3), 2000, noisy=True)


def vector(genes, function, rng, *, rotate=False, rugged=False):
    optimum = rng.uniform(-2, 2, genes)
    turn = np.linalg.qr(rng.normal(size=(genes, genes)))[0] if rotate else np.eye(genes)
    encoding = {"name": "flat", "genes": genes, **({"init_range": [-5, 5]} if rugged else {})}
    ending = (10_000, "none") if rugged else (40_000, 1e-6)
    return experiment(lambda x: function((x - optimum) @ turn), encoding, *ending)


def badly_scaled(x):
    return (x**2 * np.geomspace(1, 1e5, x.shape[1])).sum(axis=1)


def cigar(x):
    return x[:, 0] ** 2 + 1e5 * (x[:, 1:] ** 2).sum(axis=1)


def winding_valley(x):
    return x[:, 0] ** 2 + (50 * (x[:, 1:] - np.sin(1.5 * x[:, :-1])) ** 2 + x[:, 1:] ** 2 / 10).sum(
        1
    )


def egg_box(x):
    return (x**2 + 6 * (1 - np.cos(5 * x))).sum(axis=1)


def schaffer(x):
    radius = np.hypot(x[:, 1:], x[:, :-1])
    return (radius**0.5 * (1 + np.sin(50 * radius**0.2) ** 2)).sum(axis=1)


def noisy_bowl(rng):
    optimum = rng.uniform(-2, 2, 10)

    def cost(x, seeds):  # Its noise differs between genomes, so shared seeds do not cancel it.
        noise = np.random.default_rng(seeds[0]).normal(size=len(x))
        return ((x - optimum) ** 2).sum(axis=1) + noise

    return experiment(cost, {"name": "flat", "genes": 10}, 3000, noisy=True)


_KINDS = {
    "truth table of 4": partial(truth_table, 4),
    "truth table of 5": partial(truth_table, 5),
    "four terms of 6": four_terms,
    "teacher": partial(regression, 4, teacher, 0.03),
    "teacher, fan-in 3": narrow_teacher,
    "teacher, no target": partial(regression, 6, teacher, None),
    "bump": partial(regression, 2, bump, 0.1),
    "wave": partial(regression, 2, wave, 0.04),
    "miscount": miscount,
    "plant": partial(plant, blind=False),
    "blind plant": partial(plant, blind=True),
    "swing": lambda rng: experiment(partial(swing, 11, 2.6, 0.05, 9), graph(3), 4000, noisy=True),
    "rotor": rotor,
    "regulator": regulator,
    "badly scaled": partial(vector, 20, badly_scaled),
    "cigar": partial(vector, 12, cigar, rotate=True),
    "winding valley": partial(vector, 8, winding_valley, rotate=True),
    "egg box": partial(vector, 60, egg_box, rugged=True),
    "Schaffer": partial(vector, 20, schaffer, rugged=True),
    "noisy bowl": noisy_bowl,
}
PROBLEMS = {
    name: lambda instance, kind=kind: kind(np.random.default_rng([17, instance]))
    for name, kind in _KINDS.items()
}
