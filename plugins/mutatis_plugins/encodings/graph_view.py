"""One graph, to read and to edit, for operators in plain Python."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mutatis import MutatisError
from mutatis.genome.draft import Draft
from mutatis.genome.view import Genome
from mutatis.kernels import Array
from mutatis_plugins.topology.naming import name_node


class Pairs(Sequence[tuple[int, int]]):
    """(source, target) pairs, each made only if it is read. An operator draws one of hundreds."""

    def __init__(self, ids: Array, sources: Array, targets: Array) -> None:
        self._ids, self._sources, self._targets = ids, sources, targets

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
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


class GraphGenome(Genome):
    """A genome with `nodes` and `edges`. Its other lists are much quicker to make than those."""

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
    def mutable_edges(self) -> Pairs:
        """(source, target) of each edge that is enabled and not frozen."""
        mutable = self.column("edges", "enabled") > self.column("edges", "frozen")
        sources, targets = self.column("edges", "source"), self.column("edges", "target")
        return Pairs(self.column("nodes", "id"), sources[mutable], targets[mutable])

    def has_room(self, *, edges: int = 0, nodes: int = 0) -> bool:
        """Whether the caps allow this many more enabled edges, and nodes."""
        encoding, own = self.encoding, np.array([self.index])
        wanted = ("edges", edges, encoding.max_edges), ("nodes", nodes, encoding.max_nodes)
        return all(
            cap is None or more <= 0 or encoding.count(self.population, table, own)[0] + more <= cap
            for table, more, cap in wanted
        )


class GraphDraft(Draft):
    """A child graph, edited by node id."""

    def weight(self, source: int, target: int) -> float:
        """An edge's weight."""
        return float(self.get("edges", (source, target), "weight"))

    def set_weight(self, source: int, target: int, weight: float) -> None:
        """Change an edge's weight."""
        self.set("edges", (source, target), weight=weight)

    def set_node(self, node: int, **cells: Any) -> None:
        """Change a node's `bias`, `activation` or other cells."""
        self.set("nodes", node, **cells)

    def add_edge(self, source: int, target: int, weight: float) -> None:
        """Add an edge, or enable a disabled one."""
        cells: dict[str, Any] = {"weight": weight}
        if "kernel" in self._schemas["edges"].columns:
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

    def add_node(self, between: tuple[int, int] | None = None, **cells: Any) -> int:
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
        return int(self.add("nodes", id=node, **cells))

    def remove_node(self, node: int) -> None:
        """Delete a hidden node with its edges. In a masked genome, switch its edges off."""
        pairs = [(edge.source, edge.target) for edge in self.parent.edges] + list(
            self._added["edges"]
        )
        pairs = [pair for pair in dict.fromkeys(pairs) if node in pair and self.has("edges", pair)]
        if self.parent.encoding.fixed_slots:
            for pair in pairs:
                if self.get("edges", pair, "enabled"):
                    self.disable_edge(*pair)
            return
        for pair in pairs:
            self.drop("edges", pair)
        self.drop("nodes", node)
