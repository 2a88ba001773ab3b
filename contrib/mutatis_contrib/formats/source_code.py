"""What the formats `python` and `c` share: a network as a list of nodes, and how those read."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import numpy as np

from mutatis import Population
from mutatis.extension import Activation, Aggregation
from mutatis.kernels import Array
from mutatis_contrib.formats.stages import levels
from mutatis_plugins.activations.aggregations import added
from mutatis_plugins.activations.codes import functions_of
from mutatis_plugins.activations.printing import indented
from mutatis_plugins.activations.standard import identity
from mutatis_plugins.activations.tracing import value_of_none
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.topology.reachable import reachable

# A larger network goes into tables. Compilers take minutes, or give up, on a function that long.
_MOST_WRITTEN_OUT = 500
_WIDTH = 100


class Input(NamedTuple):
    """The network reads (input - offset) / scale."""

    name: str | None
    offset: float
    scale: float


class Node(NamedTuple):
    """A node that is no input. Its sources are places among the network's values."""

    place: int
    activation: Activation
    aggregation: Aggregation
    bias: float
    gain: float
    sources: list[int]
    weights: list[float]


class Listing:
    """The nodes that reach an output, in an order in which to compute them.

    The network's values are its inputs, then its outputs, and then these hidden nodes.
    """

    def __init__(self, graph: Population) -> None:
        encoding = cast(Wired, graph.encoding)
        count, self.outputs, self.recurrent = encoding.inputs, encoding.outputs, encoding.recurrent
        offsets, scales = (
            np.broadcast_to(each, count).tolist()
            for each in (encoding.input_offset, encoding.input_scale)
        )
        names = encoding.input_names or [None] * count
        self.inputs = list(map(Input, names, offsets, scales, strict=True))
        self.nodes = _nodes(graph, count, self.outputs)
        self.edges = sum(len(node.sources) for node in self.nodes)
        self.is_large = count + len(self.nodes) + self.edges > _MOST_WRITTEN_OUT
        self.activations = list(dict.fromkeys(node.activation for node in self.nodes))
        self.aggregations = list(dict.fromkeys(node.aggregation for node in self.nodes))
        if not self.is_large:  # These are written in place.
            self.activations = [each for each in self.activations if each != identity]
            fed = {node.aggregation for node in self.nodes if node.sources}
            self.aggregations = [each for each in self.aggregations if each in fed - {added}]

    @property
    def summary(self) -> str:
        """A sentence for the top of the file."""
        kind = "recurrent" if self.recurrent else "feed-forward"
        counts = {
            "input": len(self.inputs),
            "output": self.outputs,
            "hidden node": len(self.nodes) - self.outputs,
            "edge": self.edges,
        }
        sizes = ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
        return f"A {kind} network from Mutatis: {sizes}."

    def variable(self, place: int) -> str:
        """The name of a value, in a network that is written out."""
        inputs, ports = len(self.inputs), len(self.inputs) + self.outputs
        if place < inputs:
            return f"input{place}"
        return f"output{place - inputs}" if place < ports else f"hidden{place - ports}"

    def read(self, place: int) -> str:
        """What an edge from this place reads: in a recurrent network, the last step's value."""
        inputs = len(self.inputs)
        is_last = self.recurrent and place >= inputs
        return f"state[{place - inputs}]" if is_last else self.variable(place)

    def inputs_read(self) -> list[int]:
        """The inputs that have an edge."""
        read = {source for node in self.nodes for source in node.sources}
        return [place for place in range(len(self.inputs)) if place in read]

    def standardised(self, place: int) -> str:
        """An input as the network reads it."""
        (_, offset, scale), text = self.inputs[place], f"inputs[{place}]"
        if offset:
            text = _added([text, repr(-offset)])
        return text if scale == 1 else f"({text}) / {scale!r}" if offset else f"{text} / {scale!r}"

    def expression(self, node: Node, listed: str) -> str:
        """What a node computes. `listed` spells a list, from its `terms` and their `count`."""
        pairs = zip(node.sources, node.weights, strict=True)
        terms = [f"{weight!r} * {self.read(source)}" for source, weight in pairs]
        if not terms:
            terms = [repr(start)] if (start := value_of_none(node.aggregation)) else []
        elif node.aggregation != added:
            arguments = listed.format(terms=", ".join(terms), count=len(terms))
            terms = [f"{name_of(node.aggregation)}({arguments})"]
        if terms and node.gain != 1:
            terms = [f"{node.gain!r} * ({_added(terms)})"]
        total = _added([repr(node.bias)] * bool(node.bias or not terms) + terms)
        if node.activation != identity:
            return f"{name_of(node.activation)}({total})"
        return f"({total})" if len(total) > _WIDTH // 2 else total  # So that it can be wrapped.


def name_of(function: Activation | Aggregation) -> str:
    """Its name in the file, which no keyword or library function has."""
    return f"{function.name}_{function.kind}"


def names_called(functions: Iterable[str]) -> set[str]:
    """The names that this source calls, so that a file has only the helpers that it needs."""
    return set(re.findall(r"\b\w+(?=\()", "\n".join(functions)))


def wrapped(statement: str) -> list[str]:
    """A statement of ours as lines, which break only inside its brackets."""
    joined = statement.replace(" * ", "\0*\0").replace(" = ", "\0=\0")
    for sign in "+-":
        joined = joined.replace(f" {sign} ", f" {sign}\0")
    options = {"break_long_words": False, "break_on_hyphens": False}
    lines = textwrap.wrap(joined, _WIDTH - 4, subsequent_indent="    ", **options)  # type: ignore[arg-type]
    return [line.replace("\0", " ") for line in lines]


def in_rows(items: Sequence[object], width: int = 6) -> list[str]:
    """The lines of a table."""
    texts = [f"{item}," for item in items]
    return indented(" ".join(texts[i : i + width]) for i in range(0, len(texts), width))


def _added(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")


def _nodes(graph: Population, inputs: int, outputs: int) -> list[Node]:
    nodes, edges, functions = graph.tables["nodes"], graph.tables["edges"], functions_of(graph)
    enabled = edges["enabled"]
    sources, weights = edges["source"][enabled].tolist(), _shortest(edges["weight"][enabled])
    starts = edges["target"][enabled].searchsorted(np.arange(len(nodes) + 1)).tolist()
    behind = {row: set(sources[starts[row] : starts[row + 1]]) for row in range(inputs, len(nodes))}
    needed = reachable(range(inputs + outputs), behind)
    order = [row for level in levels(graph) for row in level if row in needed]
    hidden = [row for row in order if row >= inputs + outputs]
    places = {row: place for place, row in enumerate([*range(inputs + outputs), *hidden])}
    biases, gains = _shortest(nodes["bias"]), _shortest(nodes["gain"])
    return [
        Node(
            places[row],
            functions.activation(nodes["activation"].item(row)),
            functions.aggregation(nodes["aggregation"].item(row)),
            biases[row],
            gains[row],
            [places[source] for source in sources[starts[row] : starts[row + 1]]],
            weights[starts[row] : starts[row + 1]],
        )
        for row in order
    ]


def _shortest(values: Array) -> list[float]:
    """A float32 as the decimal that it stands for: 0.1, and not 0.10000000149."""
    numbers: list[float] = values.astype(bytes).astype(float).tolist()
    return numbers
