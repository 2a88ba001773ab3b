"""neat-python's four structural mutations, for a batch at once.

Each is a blind try, which may come to nothing: the rates in a config file are those of the tries.
"""

from abc import abstractmethod
from typing import Any

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits
from mutatis.kernels import Array, derive, draw_each
from mutatis_contrib.adapters.neat_attributes import Attributes, NeatOperator, fresh_cells
from mutatis_contrib.adapters.neat_paths import closes_cycle, dangling
from mutatis_plugins.operators.structure import wired
from mutatis_plugins.topology.lookup import find_edges, rows_around

NODE_KEY = "node_key"  # In the context: the key that each genome's new node would have.


@attrs.frozen(kw_only=True)
class _Try(NeatOperator):
    """A move is the rows of a source, a target and their edge. The source is -1 if it fails."""

    @abstractmethod
    def count(self, batch: Batch) -> Array:
        """How many tries each genome draws among."""

    @abstractmethod
    def choose(self, batch: Batch, ranks: Array) -> Array:
        """Shape (3, genomes): the move of each try."""

    @abstractmethod
    def make(self, edits: Edits, batch: Batch, sources: Array, targets: Array, rows: Array) -> None:
        """Add the edits of moves that did not fail."""

    def candidates(self, batch: Batch) -> Candidates:
        counts = self.count(batch)

        def select(places: Array, ranks: Array) -> Array:
            moves, tried = np.full((len(places), 3), -1), counts[places].nonzero()[0]
            moves[tried] = self.choose(batch.only(places[tried]), ranks[tried]).T
            return moves

        # With no candidate, `one_of` would hand this try's share to the others.
        return Candidates(np.maximum(counts, 1), select)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        edits = Edits()
        if len(made := (moves[:, 0] >= 0).nonzero()[0]):
            self.make(edits, batch.only(made), *moves[made].T)
        return edits

    def loci(self, batch: Batch, moves: Array) -> Array:
        ids = batch.population.tables["nodes"].read("id", batch.genomes[:, None], moves[:, :2])
        return np.where(moves[:, :1] < 0, -1, ids)

    def show(self, locus: list[int]) -> Any:
        return None if locus[0] < 0 else locus


@attrs.frozen(kw_only=True)
class _EdgeTry(_Try):
    """A try on any connection, whether or not it is enabled."""

    def count(self, batch: Batch) -> Array:
        return batch.population.tables["edges"].sizes[batch.genomes]

    def choose(self, batch: Batch, ranks: Array) -> Array:
        edges = batch.population.tables["edges"]
        rows = edges.offsets[batch.genomes] + ranks
        sources = np.where(edges["frozen"][rows], -1, edges["source"][rows])
        return np.array((sources, edges["target"][rows], ranks))


@attrs.frozen(kw_only=True)
class AddConnection(_Try):
    """Join an input or a hidden node to any node but an input, unless they are joined already.

    edges: the attributes of the new connection.
    surer: whether to enable a connection that is there already.
    """

    edges: Attributes
    surer: bool

    def count(self, batch: Batch) -> Array:
        encoding, sizes = wired(batch), batch.population.tables["nodes"].sizes[batch.genomes]
        counts: Array = (sizes - encoding.outputs) * (sizes - encoding.inputs)
        return counts

    def choose(self, batch: Batch, ranks: Array) -> Array:
        population, genomes, encoding = batch.population, batch.genomes, wired(batch)
        sizes = population.tables["nodes"].sizes[genomes]
        sources, targets = np.divmod(ranks, sizes - encoding.inputs)
        sources += (sources >= encoding.inputs) * encoding.outputs
        targets += encoding.inputs
        rows = find_edges(population, genomes, sources, targets)
        failed = rows >= 0
        if self.surer:
            old, edges = failed.nonzero()[0], population.tables["edges"]
            places = edges.offsets[genomes[old]] + rows[old]
            failed[old] = edges["enabled"][places] | edges["frozen"][places]
        sources[failed | closes_cycle(population, genomes, sources, targets)] = -1
        return np.array((sources, targets, rows))

    def make(self, edits: Edits, batch: Batch, sources: Array, targets: Array, rows: Array) -> None:
        new = rows < 0
        edits.set("edges", batch.genomes[~new], rows[~new], enabled=True)
        cells = fresh_cells(self.edges, batch.keys[new])
        edits.add("edges", batch.genomes[new], source=sources[new], target=targets[new], **cells)


@attrs.frozen(kw_only=True)
class AddNode(_EdgeTry):
    """Disable a connection, and lead it through a new node whose bias is 0.

    nodes: the other attributes of the new node.
    otherwise: what to try on a genome that has no connection.
    """

    nodes: Attributes
    otherwise: AddConnection | None

    def choose(self, batch: Batch, ranks: Array) -> Array:
        moves = super().choose(batch, ranks)
        tried = (moves[0] >= 0).nonzero()[0]
        cyclic = closes_cycle(batch.population, batch.genomes[tried], *moves[:2, tried])
        moves[0, tried[cyclic]] = -1
        return moves

    def apply(self, batch: Batch, moves: Array) -> Edits:
        edits = super().apply(batch, moves)
        if self.otherwise and len((bare := batch.only(self.count(batch) == 0)).genomes):
            draws, _ = draw_each(derive(bare.keys, -1))
            moves = self.otherwise.choose(bare, (draws * self.otherwise.count(bare)).astype(int))
            made = moves[0] >= 0
            self.otherwise.make(edits, bare.only(made), *moves[:, made])
        return edits

    def make(self, edits: Edits, batch: Batch, sources: Array, targets: Array, rows: Array) -> None:
        genomes, nodes = batch.genomes, batch.population.tables["nodes"]
        new, keys = nodes.sizes[genomes], batch.context[NODE_KEY][genomes]
        ids = np.maximum(keys + wired(batch).inputs, nodes.read("id", genomes, new - 1) + 1)
        weights = batch.population.tables["edges"].read("weight", genomes, rows)
        edits.set("edges", genomes, rows, enabled=False)
        edits.add("nodes", genomes, id=ids, bias=0.0, **fresh_cells(self.nodes, batch.keys))
        edits.add("edges", genomes, source=sources, target=new, weight=1.0)
        edits.add("edges", genomes, source=new, target=targets, weight=weights)


@attrs.frozen(kw_only=True)
class DeleteConnection(_EdgeTry):
    """Delete a connection.

    prune: whether to delete the hidden nodes that then lead to no output.
    """

    prune: bool

    def make(self, edits: Edits, batch: Batch, sources: Array, targets: Array, rows: Array) -> None:
        population, genomes = batch.population, batch.genomes
        if self.prune:
            edges = population.tables["edges"]
            usable, doomed = (
                edges["enabled"].copy(),
                np.zeros(len(population.tables["nodes"]), bool),
            )
            usable[edges.offsets[genomes] + rows] = False
            doomed = _with_dangling(batch, doomed, usable)
            _delete_nodes(edits, batch, doomed)
            starts = population.tables["nodes"].offsets[genomes]
            left = ~(doomed[starts + sources] | doomed[starts + targets])
            genomes, rows = genomes[left], rows[left]
        edits.drop("edges", genomes, rows)


@attrs.frozen(kw_only=True)
class DeleteNode(_Try):
    """Delete a hidden node with its connections.

    prune: whether to delete the hidden nodes that then lead to no output.
    """

    prune: bool

    def count(self, batch: Batch) -> Array:
        counts: Array = batch.population.tables["nodes"].sizes[batch.genomes] - _ports(batch)
        return counts

    def choose(self, batch: Batch, ranks: Array) -> Array:
        rows = ranks + _ports(batch)
        held = _held(batch)[batch.population.tables["nodes"].offsets[batch.genomes] + rows]
        return np.array((np.where(held, -1, rows), rows, rows))

    def make(self, edits: Edits, batch: Batch, sources: Array, targets: Array, rows: Array) -> None:
        nodes, edges = (batch.population.tables[name] for name in ("nodes", "edges"))
        doomed = np.zeros(len(nodes), bool)
        doomed[nodes.offsets[batch.genomes] + rows] = True
        if self.prune:
            cut = doomed[nodes.offsets[edges.owners()] + edges["source"]]
            doomed = _with_dangling(batch, doomed, edges["enabled"] > cut)
        _delete_nodes(edits, batch, doomed)

    def show(self, locus: list[int]) -> Any:
        return None if locus[0] < 0 else locus[0]


def _ports(batch: Batch) -> int:
    return wired(batch).inputs + wired(batch).outputs


def _held(batch: Batch) -> Array:
    """Mark the nodes that are frozen, or at which a frozen edge starts or ends."""
    nodes, edges = (batch.population.tables[name] for name in ("nodes", "edges"))
    held = nodes["frozen"].copy()
    if len(rows := edges["frozen"].nonzero()[0]):
        starts = nodes.offsets[edges.locate(rows)[0]]
        held[starts + edges["source"][rows]] = held[starts + edges["target"][rows]] = True
    return held


def _with_dangling(batch: Batch, doomed: Array, usable: Array) -> Array:
    marks: Array = doomed | (dangling(batch.population, batch.genomes, usable) > _held(batch))
    return marks


def _delete_nodes(edits: Edits, batch: Batch, doomed: Array) -> None:
    nodes, edges = rows_around(batch.population, batch.genomes, doomed)
    wired(batch).delete(edits, batch.population, nodes, edges)
