"""What the structure operators share: caps, sweeping, and naming moves by node id."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits, Encoding, Operator
from mutatis.kernels import Array
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.topology.lookup import node_ids, rows_around


@attrs.frozen(kw_only=True)
class StructureOperator(Operator):
    """An operator on nodes and edges. Its moves are rows of the node table."""

    grows: ClassVar[tuple[str, ...]] = ()  # The tables in which each move needs room for one more.
    exhausted: ClassVar[str] = "it has none"  # Why a genome under its caps has no move.

    def misfit(self, encoding: Encoding) -> str | None:
        if isinstance(encoding, Wired):
            return None
        return "it changes nodes and edges, so use an encoding that has them, such as graph"

    def within_caps(self, batch: Batch, found: Candidates) -> Candidates:
        """The candidates, less those of genomes that have no room to grow."""
        for table in self.grows:
            if (room := wired(batch).room(batch, table)) is not None:
                found = found._replace(counts=found.counts * (room > 0))
        return found

    def explain(self, batch: Batch) -> Sequence[str]:
        reasons = [self.exhausted] * len(batch.genomes)
        for table in self.grows:
            if (room := wired(batch).room(batch, table)) is not None:
                for place in np.flatnonzero(room == 0):
                    reasons[place] = f"the genome is at max_{table}"
        return reasons

    def loci(self, batch: Batch, moves: Array) -> Array:
        return node_ids(batch.population, batch.genomes, moves)


@attrs.frozen(kw_only=True)
class EdgeOperator(StructureOperator):
    """A structure operator whose moves are rows of the edge table."""

    def loci(self, batch: Batch, moves: Array) -> Array:
        return node_ids(batch.population, batch.genomes, ends_of(batch, moves[:, 0]).T)


def wired(batch: Batch) -> Wired:
    """The batch's encoding, which `misfit` has made sure has nodes and edges."""
    return batch.population.encoding  # type: ignore[return-value]


def ends_of(batch: Batch, rows: Array) -> Array:
    """Shape (2, genomes): the source and the target of one edge of each genome."""
    edges = batch.population.tables["edges"]
    rows = edges.offsets[batch.genomes] + rows
    return np.array((edges.columns["source"][rows], edges.columns["target"][rows]))


def delete_nodes(edits: Edits, batch: Batch, doomed: Array, chosen: Array | None = None) -> Edits:
    """Delete the marked nodes with their edges. All but the `chosen` ones are recorded as swept."""
    population = batch.population
    nodes, edges = rows_around(population, batch.genomes, doomed)
    if nodes.size:
        wired(batch).delete(edits, population, nodes, edges)
        if chosen is not None:
            nodes = nodes[:, ~chosen[doomed]]
        owners = nodes[0].copy()
        edits.note("swept", owners, node_ids(population, owners, nodes[1:].T)[:, 0])
    return edits


def mark_nodes(batch: Batch, rows: Array) -> Array:
    """Mark one node of each genome."""
    nodes = batch.population.tables["nodes"]
    marks = np.zeros(len(nodes), bool)
    marks[nodes.offsets[batch.genomes] + rows] = True
    return marks
