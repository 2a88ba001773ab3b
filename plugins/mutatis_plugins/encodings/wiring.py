"""One graph's paths, for the questions that plain operators ask while they edit it."""

from collections.abc import Iterable
from typing import Any

from mutatis import Genome, MutatisError
from mutatis.extension import Draft
from mutatis_plugins.topology.reachable import reachable


class Wiring:
    """The nodes that each node's enabled edges lead to, by id."""

    def __init__(self, genome: Genome) -> None:
        encoding: Any = genome.encoding  # Its class is built on this one, so cannot be named here.
        self._genome, self._encoding = genome, encoding
        ids, enabled = genome.column("nodes", "id"), genome.column("edges", "enabled")
        ends = (ids[genome.column("edges", end)[enabled]].tolist() for end in ("source", "target"))
        self.ahead: dict[int, set[int]] = {node: set() for node in ids.tolist()}
        for source, target in zip(*ends, strict=True):
            self.ahead[source].add(target)
        self._edges = self._edges_at_first = int(enabled.sum())
        self._nodes_at_first = len(self._in_use()) if self._encoding.fixed_slots else 0
        self._reach = self._encoding.sizes().reach
        self._descendants: dict[int, set[int]] = {}

    def update(self, draft: Draft, touched: Iterable[tuple[str, tuple[int, ...]]]) -> None:
        """Follow a draft's edits of these rows."""
        for table, key in touched:
            if table == "nodes" and draft.has(table, key):
                self.ahead.setdefault(key[0], set())
            elif table == "nodes":
                self._edges -= len(self.ahead.pop(key[0], ()))
            elif table == "edges" and (targets := self.ahead.get(key[0])) is not None:
                enabled = draft.has(table, key) and draft.get(table, key, "enabled")
                self._edges += bool(enabled) - (key[1] in targets)
                (targets.add if enabled else targets.discard)(key[1])
            self._descendants.clear()

    def reaches(self, source: int, target: int) -> bool:
        """Whether a path leads from one node to the other."""
        for node in (source, target):
            if node not in self.ahead:
                raise MutatisError(f"the genome has no node {node!r:.60}.")
        if source not in self._descendants:
            self._descendants[source] = reachable([source], self.ahead)
        return target in self._descendants[source]

    def can_add_edge(self, graph: Genome | Draft, source: int, target: int) -> bool:
        """Whether the genome or draft with this wiring stays legal with one more enabled edge."""
        encoding, pair = self._encoding, (source, target)
        if source not in self.ahead or target not in self.ahead:
            return False
        if target < encoding.inputs or target in self.ahead[source]:
            return False
        if encoding.max_edges is not None and self._edges >= max(
            encoding.max_edges, self._edges_at_first
        ):
            return False
        if encoding.fixed_slots and encoding.max_nodes is not None:
            most = max(encoding.max_nodes, self._nodes_at_first)
            if len(self._in_use() | {source, target}) > most:
                return False
        if source == target and not encoding.self_loops:
            return False
        if not encoding.recurrent and self.reaches(target, source):
            return False
        if graph.get("edges", pair, "frozen") if graph.has("edges", pair) else encoding.fixed_slots:
            return False
        return not self._reach or all(
            0
            <= int(graph.get("nodes", source, side)) - int(graph.get("nodes", target, side))
            < self._reach
            for side in ("height", "width")
        )

    def _in_use(self) -> set[int]:
        """Among fixed slots, the nodes that count towards the cap: those that are not spare."""
        ports = range(self._encoding.inputs + self._encoding.outputs)
        return {node for node, own in self.ahead.items() if own}.union(ports, *self.ahead.values())

    def live(self) -> set[int]:
        """The nodes that an input reaches, and that reach an output."""
        inputs, behind = self._encoding.inputs, dict[int, set[int]]()
        for source, targets in self.ahead.items():
            for target in targets:
                behind.setdefault(target, set()).add(source)
        outputs = range(inputs, inputs + self._encoding.outputs)
        return reachable(range(inputs), self.ahead) & reachable(outputs, behind)

    def held(self) -> set[int]:
        """The nodes that are frozen, or that a frozen edge needs."""
        column = self._genome.column
        ids, frozen = column("nodes", "id"), column("edges", "frozen")
        if self._encoding.fixed_slots:  # There a node goes by disabling its edges.
            frozen = frozen & column("edges", "enabled")
        ends = (ids[column("edges", end)[frozen]].tolist() for end in ("source", "target"))
        return set(ids[column("nodes", "frozen")].tolist()).union(*ends)
