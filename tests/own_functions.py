"""Activations and aggregations as users write them, each with a twin in plain arithmetic."""

import math

import numpy as np

from mutatis.extension import activation, aggregation
from tests.samples import graph


@activation
def softsign(x, xp):
    return x / (1 + xp.abs(x))


@activation
def mish(x, xp):
    return x * xp.tanh(xp.log1p(xp.exp(xp.minimum(x, 20))))


@activation
def stairs(x, xp):
    return xp.floor(x) + (x > 0) * 0.25 - xp.sign(x) + x % 2 + +x // 3


@activation
def window(x, xp):
    return xp.where(((x >= -1) & (x <= 1)) | ~(x != 3.5), xp.cos(x), -(0 - x))


@activation
def powers(x, xp):
    return 0.9 ** xp.clip(x, -9, 9) + abs(x) ** 1.5 - (2 + xp.square(x)) ** -2 + xp.sqrt(x * x + 1)


@activation
def special(x, xp):
    return xp.erf(x / xp.sqrt(2)) - xp.log(1 + x**2) * xp.sigmoid(-x) + xp.expm1(-abs(x)) / xp.pi


@activation
def with_numpy(x, xp):
    return np.float64(2) * np.tanh(x) + np.maximum(1, softsign(x, xp) + 1)


@activation
def constant(x, xp):
    return 0.5


@aggregation(start=0, finish=lambda total, count, xp: xp.sqrt(total / count))
def rms(total, term, xp):
    return total + term * term


@aggregation
def fading(total, term, xp):
    return 0.5 * total - term


@aggregation(start=-0.25)
def at_least(total, term, xp):
    return xp.maximum(total, term)


@activation
def sinc(x):
    return 1.0 if x == 0 else math.sin(x) / x


@aggregation
def spread(terms):
    return max(terms) - min(terms) if terms else 0.0


ACTIVATIONS = {
    softsign: lambda x: x / (1 + abs(x)),
    mish: lambda x: x * math.tanh(math.log(1 + math.exp(x))),
    stairs: lambda x: math.floor(x) + (x > 0) / 4 - (x > 0) + (x < 0) + x % 2 + x // 3,
    window: lambda x: math.cos(x) if abs(x) <= 1 or x == 3.5 else x,
    powers: lambda x: (
        0.9 ** max(-9, min(x, 9)) + abs(x) ** 1.5 - 1 / (2 + x * x) ** 2 + math.hypot(x, 1)
    ),
    special: lambda x: (
        math.erf(x / 2**0.5)
        - math.log(1 + x * x) / (1 + math.exp(x))
        + (math.exp(-abs(x)) - 1) / math.pi
    ),
    with_numpy: lambda x: 2 * math.tanh(x) + 1 + max(0, x / (1 + abs(x))),
    constant: lambda x: 0.5,
}
AGGREGATIONS = {
    rms: lambda terms: math.sqrt(np.mean(np.square(terms))) if terms else 0,
    fading: lambda terms: sum(
        (-term if place else term) / 2 ** (len(terms) - 1 - place)
        for place, term in enumerate(terms)
    ),
    at_least: lambda terms: max([-0.25, *terms]),
}
POINTS = np.array([[-100, -13, -2, -1, -0.5, 0, 0.25, 1, 3.5, 13, 100]]).T


def one_output_each(activations, **settings):
    """A network with one input, and an output for each of these names or functions."""
    names = [getattr(each, "name", each) for each in activations]
    nodes = [{"id": 1 + place, "activation": name} for place, name in enumerate(names)]
    edges = [(0, node["id"], 1) for node in nodes]
    return graph(*edges, nodes=nodes, outputs=len(nodes), activations=list(activations), **settings)


def every_fan_in(aggregation, **settings):
    """A network with four inputs, whose output n aggregates the first n of them."""
    edges = [(source, 4 + n, 1) for n in range(5) for source in range(n)]
    settings |= {"output_activation": "identity", "aggregation": aggregation}
    return graph(*edges, inputs=4, outputs=5, **settings)
