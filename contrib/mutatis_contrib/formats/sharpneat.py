"""SharpNEAT's `.net` files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs

from mutatis import MutatisError, Population
from mutatis.extension import Format, Source, require_listed
from mutatis_contrib.formats.networks import imported
from mutatis_plugins.encodings.graph import Graph
from mutatis_plugins.topology.reachable import reachable

# Each function that a graph can hold, as our activation and a gain.
_FUNCTIONS = {
    "LeakyReLU": ("sharpneat_leaky_relu", 1.0),
    "ReLU": ("relu", 1.0),
    "Logistic": ("sigmoid", 1.0),
    "LogisticSteep": ("sigmoid", 4.9),
    "TanH": ("tanh", 1.0),
    "ScaledELU": ("selu", 1.0),
    "Linear": ("clamped", 1.0),
    "Sine": ("sin", 2.0),
    "Gaussian": ("gauss", 2.5),
    "BipolarSigmoid": ("tanh", 2.45),
}
_BY_LOWER_CASE = {name.lower(): cells for name, cells in _FUNCTIONS.items()}
_WHOLE = r"(\d{1,16})"
_NUMBER = r"([-+]?(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?)"


@attrs.frozen(kw_only=True)
class SharpNeat(Format):
    """Reads SharpNEAT's networks, as float64 graphs without biases that keep the file's ids.

    By SharpNEAT's custom, hold input 0 at 1.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".net",)

    def read(self, source: Source) -> Population:
        lines = _Lines(source.text)
        counts = lines.one(f"{_WHOLE} {_WHOLE}", "the numbers of inputs and outputs, as in `3 2`")
        inputs, outputs = map(int, counts)
        (updates,) = lines.one(f"acyclic|cyclic {_WHOLE}", "`acyclic`, or `cyclic 1`")
        if updates and int(updates) != 1:
            raise MutatisError(
                f"a graph cannot hold `cyclic {updates}`: its nodes update once a step. Write "
                f"`cyclic 1`, and step the network {updates} times on each input."
            )
        edges: list[dict[str, Any]] = [
            {"source": int(start), "target": int(end), "weight": float(weight)}
            for start, end, weight in lines.each(f"{_WHOLE} {_WHOLE} {_NUMBER}")
        ]
        expected = "a connection, as in `0 5 -1.25`, or an activation function, as in `0 ReLU`"
        functions = [lines.one(r"(0) ([a-z]\w*)", expected), *lines.each(rf"{_WHOLE} ([a-z]\w*)")]
        chosen = list(lines.each(f"{_WHOLE} {_WHOLE}"))
        lines.finish()
        names, own = _table(functions, "function"), _table(chosen, "node")
        usual = _cells(names, 0)["activation"]
        require_listed(Graph(inputs=inputs, outputs=outputs), 1, len(edges))
        ends = (edge[end] for edge in edges for end in ("source", "target"))
        nodes = [
            {"id": node, **_cells(names, int(own.get(node, 0)))}
            for node in dict.fromkeys([*range(inputs, inputs + outputs), *ends, *own])
            if node >= inputs
        ]
        if not updates:
            _silence_unreached(nodes, edges, inputs)
        return imported(
            {"nodes": nodes, "edges": edges},
            inputs=inputs,
            outputs=outputs,
            recurrent=bool(updates),
            biases=False,
            hidden_activation=usual,
            output_activation=usual,
        )


def _silence_unreached(
    nodes: list[dict[str, Any]], edges: list[dict[str, Any]], inputs: int
) -> None:
    """SharpNEAT reads an acyclic network's nodes that no input reaches before it activates them.

    So they send 0, whatever their function gives for 0. If no input has an edge, it activates none.
    """
    onward: dict[int, set[int]] = defaultdict(set)
    for edge in edges:
        onward[edge["source"]].add(edge["target"])
    reached = reachable((source for source in onward if source < inputs), onward)
    for edge in edges:
        edge["enabled"] = edge["source"] in reached
    for node in () if reached else nodes:
        node["activation"] = "identity"


class _Lines:
    """The lines that say something. Their form tells the sections apart, so blank ones are free."""

    def __init__(self, text: str) -> None:
        said = (" ".join(line.partition("#")[0].split()) for line in text.splitlines())
        self._rest = ((number, line) for number, line in enumerate(said, 1) if line)
        self._next = next(self._rest, None)

    def each(self, pattern: str) -> Iterator[tuple[Any, ...]]:
        """Take the fields of lines for as long as they have this form."""
        form = re.compile(pattern, re.IGNORECASE | re.ASCII)
        while self._next and (match := form.fullmatch(self._next[1])):
            self._next = next(self._rest, None)
            yield match.groups()

    def one(self, pattern: str, expected: str) -> tuple[Any, ...]:
        """Take the fields of a line that must have this form."""
        if fields := next(self.each(pattern), None):
            return fields
        if not self._next:
            raise MutatisError(f"it is cut short: expected {expected}. Save it again.")
        raise MutatisError(f"line {self._next[0]}: expected {expected}; got {self._next[1]!r:.60}.")

    def finish(self) -> None:
        """Refuse anything further."""
        if self._next:
            raise MutatisError(
                f"line {self._next[0]}: expected an activation function, a node with its function, "
                f"or the end; got {self._next[1]!r:.60}."
            )


def _table(rows: list[tuple[Any, ...]], kind: str) -> dict[int, str]:
    table: dict[int, str] = {}
    for key, value in rows:
        if int(key) in table:
            raise MutatisError(f"{kind} {key} is listed twice. Keep one line.")
        table[int(key)] = value
    return table


def _cells(names: dict[int, str], function: int) -> dict[str, Any]:
    if function not in names:
        raise MutatisError(f"a node has the function {function}, which is not listed. Add it.")
    if names[function].lower() not in _BY_LOWER_CASE:
        raise MutatisError(
            f"a graph cannot hold SharpNEAT's activation {names[function]!r:.40}, only: "
            f"{', '.join(_FUNCTIONS)}."
        )
    activation, gain = _BY_LOWER_CASE[names[function].lower()]
    return {"activation": activation, "gain": gain}
