"""One graph, to read and to edit, for operators in plain Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

import numpy as np

from mutatis import Choice, Genome, Integer, MutatisError, Population, Real
from mutatis.extension import Cell, Draft, Tabular
from mutatis.kernels import Array
from mutatis_plugins.encodings.wiring import Wiring
from mutatis_plugins.topology.naming import name_node

_Real = Literal["weight", "bias", "gain"]
_Name = Literal["activation", "aggregation"]


class GraphSettings(Tabular, Protocol):
    """A graph genome's encoding, as far as an operator in plain Python needs it."""

    inputs: int
    outputs: int
    recurrent: bool
    self_loops: bool
    fixed_slots: bool
    max_edges: int | None
    max_nodes: int | None
    activation_pool: tuple[str, ...]
    hidden_activation: str
    output_activation: str
    node_genes: Mapping[str, Real | Integer | Choice]
    edge_genes: Mapping[str, Real | Integer | Choice]

    def bounds_of(self, name: str) -> tuple[float, float]: ...
    def count(self, population: Population, table: str, genomes: Array) -> Array: ...


class Pairs(Sequence[tuple[int, int]]):
    """(source, target) pairs, each made only if it is read. An operator draws one of hundreds."""

    def __init__(self, ids: Array, sources: Array, targets: Array) -> None:
        self._ids, self._sources, self._targets = ids, sources, targets

    def __len__(self) -> int:
        return len(self._sources)

    @overload
    def __getitem__(self, index: int) -> tuple[int, int]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[int, int]]: ...
    def __getitem__(self, index: int | slice) -> tuple[int, int] | list[tuple[int, int]]:
        if isinstance(index, slice):
            return list(self)[index]
        return self._ids.item(self._sources[index]), self._ids.item(self._targets[index])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(
            self._ids[self._sources].tolist(), self._ids[self._targets].tolist(), strict=True
        )

    def __add__(self, others: Iterable[Any]) -> list[Any]:
        return [*self, *others]

    def __radd__(self, others: Iterable[Any]) -> list[Any]:
        return [*others, *self]

    def __repr__(self) -> str:
        return repr(list(self))


class Node(Protocol):
    """A row of `nodes`. It has an attribute for each further gene too."""

    id: int
    bias: float
    gain: float
    activation: str
    aggregation: str
    frozen: bool
    born: int

    def _asdict(self) -> dict[str, Any]: ...


class Edge(Protocol):
    """A row of `edges`. It has an attribute for each further gene too."""

    source: int
    target: int
    weight: float
    enabled: bool
    frozen: bool
    born: int

    def _asdict(self) -> dict[str, Any]: ...


class NoSuchAttribute:
    """What a type checker takes a misspelt attribute of a graph for, so that it refuses any use."""


class GraphGenome(Genome):
    """A genome with `nodes` and `edges`. Its other lists are much quicker to make than those."""

    if TYPE_CHECKING:
        population: Population
        nodes: list[Node]
        edges: list[Edge]

        @property
        def encoding(self) -> GraphSettings: ...
        @overload
        def get(self, table: str, key: object, column: _Real) -> float: ...
        @overload
        def get(self, table: str, key: object, column: _Name) -> str: ...
        @overload
        def get(self, table: str, key: object, column: str) -> Cell: ...
        def get(self, table: str, key: object, column: str) -> Cell: ...
        def __getattr__(self, name: str) -> NoSuchAttribute: ...  # type: ignore[override]

    @property
    def inputs(self) -> list[int]:
        """The ids of the inputs."""
        return list(range(self.encoding.inputs))

    @property
    def outputs(self) -> list[int]:
        """The ids of the outputs."""
        return list(range(self.encoding.inputs, self.encoding.inputs + self.encoding.outputs))

    @property
    def hidden(self) -> list[int]:
        """The ids of the hidden nodes."""
        return self._list("nodes", "id")[self.encoding.inputs + self.encoding.outputs :]

    @property
    def mutable_nodes(self) -> list[int]:
        """The ids of the nodes that may change, which leaves out inputs and frozen nodes."""
        ids = self._list("nodes", "id")
        return [ids[row] for row in self.mutable_rows("nodes")]

    @property
    def mutable_edges(self) -> Pairs:
        """(source, target) of each edge that is enabled and not frozen."""
        mutable = self.column("edges", "enabled") > self.column("edges", "frozen")
        sources, targets = self.column("edges", "source"), self.column("edges", "target")
        return Pairs(self.column("nodes", "id"), sources[mutable], targets[mutable])

    def weight(self, source: int, target: int) -> float:
        """An edge's weight."""
        return float(self.get("edges", (source, target), "weight"))

    def has_room(self, *, edges: int = 0, nodes: int = 0) -> bool:
        """Whether the caps allow this many more enabled edges, and nodes."""
        encoding, own = self.encoding, np.array([self._place])
        wanted = ("edges", edges, encoding.max_edges), ("nodes", nodes, encoding.max_nodes)
        return all(
            cap is None or more <= 0 or encoding.count(self.population, table, own)[0] + more <= cap
            for table, more, cap in wanted
        )

    def reaches(self, source: int, target: int) -> bool:
        """Whether a path of enabled edges leads from one node to another. Each reaches itself."""
        return self._wiring.reaches(source, target)

    def can_add_edge(self, source: int, target: int) -> bool:
        """Whether adding this edge, or enabling it, gives a legal child within the caps."""
        return self._wiring.can_add_edge(self, source, target)

    @cached_property
    def _wiring(self) -> Wiring:
        return Wiring(self)


class GraphDraft(Draft):
    """A child graph, edited by node id."""

    parent: GraphGenome
    _known: Wiring | None = None

    if TYPE_CHECKING:

        @property
        def mate(self) -> GraphGenome: ...
        @overload
        def get(self, table: str, key: object, column: _Real) -> float: ...
        @overload
        def get(self, table: str, key: object, column: _Name) -> str: ...
        @overload
        def get(self, table: str, key: object, column: str) -> Cell: ...
        def get(self, table: str, key: object, column: str) -> Cell: ...

    def reaches(self, source: int, target: int) -> bool:
        """Whether a path of enabled edges now leads from one node to another."""
        return self._wiring().reaches(source, target)

    def can_add_edge(self, source: int, target: int) -> bool:
        """Whether this edge can be added or enabled, given the edits so far."""
        return self._wiring().can_add_edge(self, source, target)

    def sweep(self) -> list[int]:
        """Remove the hidden nodes that the edits left on no path from an input to an output.

        Frozen genes, and nodes that the parent had on no such path either, stay. Returns the ids
        that went, which the child's record lists too.
        """
        before, now = self.parent._wiring, self._wiring()
        kept = now.live() | (before.ahead.keys() - before.live()) | before.held()
        ports = self.parent.encoding.inputs + self.parent.encoding.outputs
        swept = sorted(node for node in now.ahead.keys() - kept if node >= ports)
        for node in swept:
            self.remove_node(node)
            self.note("swept", node)
        return swept

    def _wiring(self) -> Wiring:
        wiring = self._known = self._known or Wiring(self.parent)
        wiring.update(self, self._touched)
        self._touched.clear()
        return wiring

    def weight(self, source: int, target: int) -> float:
        """An edge's weight."""
        return float(self.get("edges", (source, target), "weight"))

    def set_weight(self, source: int, target: int, weight: float) -> None:
        """Change an edge's weight."""
        self.set("edges", (source, target), weight=weight)

    def set_node(self, node: int, **cells: object) -> None:
        """Change a node's `bias`, `activation` or other cells."""
        self.set("nodes", node, **cells)

    def add_edge(self, source: int, target: int, weight: float, **cells: object) -> None:
        """Add an edge, or enable a disabled one. `cells` are its further genes."""
        cells["weight"] = weight
        if "kernel" in self._schemas["edges"].columns.keys() - cells.keys():
            cells["kernel"] = int(self.rng.integers(2**53))
        if self.has("edges", (source, target)) and not self.get(
            "edges", (source, target), "enabled"
        ):
            self.set("edges", (source, target), enabled=True, born=self.parent.generation, **cells)
        else:
            self.add("edges", source=source, target=target, **cells)

    def disable_edge(self, source: int, target: int) -> None:
        """Switch an edge off."""
        self.set("edges", (source, target), enabled=False)

    def add_node(self, between: tuple[int, int] | None = None, **cells: object) -> int:
        """Add a hidden node, and return its id.

        With `between`, it is the id that every split of that edge gives, so crossover matches it.
        """
        if self.parent.encoding.fixed_slots:
            raise MutatisError(
                "a masked genome has all its nodes already; add edges to a spare one."
            )
        source, target = between or self.rng.integers(2**53, size=2).tolist()
        ids, attempt = self.parent.column("nodes", "id"), 0
        while self.has("nodes", node := name_node(ids, source, target, attempt)):
            attempt += 1
        self.add("nodes", id=node, **cells)
        return int(node)

    def remove_node(self, node: int) -> None:
        """Delete a hidden node with its edges. In a masked genome, switch its edges off."""
        ids, row = self.parent.column("nodes", "id"), self.parent.find("nodes", (node,))
        sources, targets = (self.parent.column("edges", end) for end in ("source", "target"))
        own = (sources == row) | (targets == row)
        pairs = [*Pairs(ids, sources[own], targets[own]), *self._added["edges"]]
        pairs = [pair for pair in dict.fromkeys(pairs) if node in pair and self.has("edges", pair)]
        if self.parent.encoding.fixed_slots:
            for pair in pairs:
                if self.get("edges", pair, "enabled"):
                    self.disable_edge(*pair)
            return
        for pair in pairs:
            self.drop("edges", pair)
        self.drop("nodes", node)
