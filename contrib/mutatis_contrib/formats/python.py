"""A network as a Python file that needs the standard library alone."""

import math
from typing import ClassVar

import attrs

from mutatis import Population
from mutatis.extension import Activation, Aggregation
from mutatis_contrib.formats.networks import NetworkFormat, only_graph
from mutatis_contrib.formats.source_code import Listing, in_rows, name_of, names_called, wrapped
from mutatis_plugins.activations.aggregations import median
from mutatis_plugins.activations.printing import ARITHMETIC, Language, indented
from mutatis_plugins.activations.tracing import fold_of, formula_of

_PYTHON = Language(
    ARITHMETIC
    | {"divide": "divide({}, {})", "where": "{1} if {0} else {2}"}
    | {"logical_and": "{} and {}", "logical_or": "{} or {}", "logical_not": "not {}"}
    | {name: f"math.{name}({{}})" for name in ("tanh", "erf", "erfc")},
    lambda constant: repr(constant) if math.isfinite(constant) else f'float("{constant}")',
)
# Python raises an error where other arithmetic gives an infinity or a NaN. These do not.
_HELPERS = {
    "divide": "(a, b):\n    return a / b if b else a * math.copysign(math.inf, b)",
    "minimum": "(a, b):\n    return b if b < a or b != b else a",
    "maximum": "(a, b):\n    return b if b > a or b != b else a",
    "floor": "(x):\n    return x // 1.0 if math.isfinite(x) else x",
    "sqrt": "(x):\n    return math.sqrt(x) if x >= 0 else math.nan",
    "exp": "(x):\n    return math.inf if x > 709.78 else math.exp(x)",
    "expm1": "(x):\n    return math.inf if x > 709.78 else math.expm1(x)",
    "log": "(x):\n    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan",
    "log1p": "(x):\n    return math.log1p(x) if x > -1 else -math.inf if x == -1 else math.nan",
    "sin": "(x):\n    return math.sin(x) if math.isfinite(x) else math.nan",
    "cos": "(x):\n    return math.cos(x) if math.isfinite(x) else math.nan",
    "sigmoid": "(x):\n    return 0.0 if x < -709.78 else 1 / (1 + math.exp(-x))",
    "power": """(a, b):
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1:
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf""",
}
_MEDIAN = [
    "ranked = sorted(terms) or [0.0]",
    "return (ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2]) / 2",
]
_RESET = '''\
def reset(state=STATE):
    """Forget earlier steps."""
    state[:] = [0.0] * len(state)'''


@attrs.frozen(kw_only=True)
class Python(NetworkFormat):
    """Writes one network as a Python file, whose `network(inputs)` takes and gives a list.

    A recurrent network remembers earlier calls, until `reset()`.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".py",)

    def write(self, population: Population) -> bytes:
        listing = Listing(only_graph(population, self.name))
        functions = [
            *map(_activation, listing.activations),
            *map(_aggregation, listing.aggregations),
        ]
        called = names_called(functions)
        helpers = [f"def {name}{text}" for name, text in _HELPERS.items() if name in called]
        top = [f'"""{listing.summary}"""']
        top += ["import math"] * any("math." in text for text in (*helpers, *functions))
        if listing.inputs[0].name is not None:
            names = in_rows([repr(each.name) for each in listing.inputs], 1)
            top.append("\n".join(["INPUT_NAMES = [", *names, "]"]))
        if listing.recurrent:
            top.append(f"STATE = [0.0] * {len(listing.nodes)}  # The nodes' last values.")
        parts = ["\n\n".join(top), _network(listing), *[_RESET] * listing.recurrent]
        parts += [*functions, *helpers, *([_tables(listing)] if listing.is_large else [])]
        return ("\n\n\n".join(parts) + "\n").encode()


def _network(listing: Listing) -> str:
    inputs = len(listing.inputs)
    body = [
        '"""A list of inputs to a list of outputs."""',
        f"if len(inputs) != {inputs}:",
        f'    raise ValueError(f"the network takes a list of {inputs}, got {{len(inputs)}}")',
        "inputs = [float(value) for value in inputs]",
        *(_from_tables(listing) if listing.is_large else _written_out(listing)),
    ]
    return _function(f"network(inputs{', state=STATE' * listing.recurrent})", body)


def _written_out(listing: Listing) -> list[str]:
    lines, inputs = [], len(listing.inputs)
    for place in listing.inputs_read():
        name = listing.inputs[place].name
        comment = "" if name is None else f"  # {name!r}"
        lines.append(f"{listing.variable(place)} = {listing.standardised(place)}{comment}")
    for node in listing.nodes:
        lines += wrapped(
            f"{listing.variable(node.place)} = {listing.expression(node, '[{terms}]')}"
        )
    nodes = [listing.variable(inputs + place) for place in range(len(listing.nodes))]
    if listing.recurrent:
        lines += wrapped(f"state[:] = [{', '.join(nodes)}]")
    return lines + wrapped(f"return [{', '.join(nodes[: listing.outputs])}]")


def _from_tables(listing: Listing) -> list[str]:
    inputs, recurrent = len(listing.inputs), listing.recurrent
    return [
        "values = [(value - offset) / scale for value, (offset, scale) in zip(inputs, SCALING)]",
        f"values += {'state' if recurrent else f'[0.0] * {len(listing.nodes)}'}",
        "for place, activation, aggregation, bias, gain, sources, weights in NODES:",
        "    terms = [weight * values[source] for source, weight in zip(sources, weights)]",
        f"    {f'state[place - {inputs}]' if recurrent else 'values[place]'} = "
        "activation(bias + gain * aggregation(terms))",
        f"return state[:{listing.outputs}]"
        if recurrent
        else f"return values[{inputs}:{inputs + listing.outputs}]",
    ]


def _tables(listing: Listing) -> str:
    rows = [
        f"({node.place}, {name_of(node.activation)}, {name_of(node.aggregation)}, {node.bias!r}, "
        f"{node.gain!r}, {tuple(node.sources)}, {tuple(node.weights)})"
        for node in listing.nodes
    ]
    return "\n".join(
        [
            "# Each input's offset and scale.",
            "SCALING = [",
            *in_rows([each[1:] for each in listing.inputs], 2),
            "]",
            "# The values are the inputs, the outputs and the hidden nodes. Each row has a node's",
            "# place among them, its functions, bias and gain, and its edges' sources and weights.",
            "NODES = [",
            *in_rows(rows, 1),
            "]",
        ]
    )


def _activation(activation: Activation) -> str:
    return _function(
        f"{name_of(activation)}(x)", _PYTHON.spell(formula_of(activation), "return {}")
    )


def _aggregation(aggregation: Aggregation) -> str:
    if aggregation == median:
        return _function(f"{name_of(aggregation)}(terms)", _MEDIAN)
    start, step, finish = fold_of(aggregation)
    first, rest = ("terms[0]", "terms[1:]") if start is None else (repr(start), "terms")
    body = [
        "if not terms:",
        f"    return {start or 0.0!r}",
        f"total = {first}",
        f"for term in {rest}:",
        *indented(_PYTHON.spell(step, "total = {}")),
        *["count = float(len(terms))"] * finish.reads("count"),
        *_PYTHON.spell(finish, "return {}"),
    ]
    return _function(f"{name_of(aggregation)}(terms)", body)


def _function(head: str, body: list[str]) -> str:
    return "\n".join([f"def {head}:", *indented(body)])
