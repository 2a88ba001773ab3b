"""Join two parents' structures."""

from typing import Any

import attrs
import numpy as np

from mutatis.extension import Batch, Edits, Table
from mutatis.genome.matching import match_rows
from mutatis.kernels import Array
from mutatis_plugins.operators.inheritance import Crossover, inherit
from mutatis_plugins.operators.structure import StructureOperator, wired
from mutatis_plugins.topology.union import ADDED, REVIVED, SKIPPED, SWEPT, unite

_ENDS = ("source", "target")


@attrs.frozen(kw_only=True)
class UnionCrossover(Crossover, StructureOperator):
    """The first parent, plus the mate's enabled edges, with shared values from either.

    Edges are taken in order of target and source id. One that would close a cycle, pass a cap or
    change a frozen gene is skipped and recorded, and new nodes that are then not live are swept.
    """

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, mates, genomes = batch.population, batch.mates, batch.genomes
        assert mates is not None
        matches: Any = match_rows(population, mates, genomes)
        room = np.full((2, len(genomes)), 1 << 40)
        for own, table in zip(room, ("edges", "nodes"), strict=True):
            if (capped := wired(batch).room(batch, table)) is not None:
                own[:] = capped
        union = unite(population, mates, genomes, matches["nodes"], room)
        edits, nodes, edges = inherit(batch, matches), mates.tables["nodes"], mates.tables["edges"]

        for rows, owners in _fated(nodes, union.node_fate, ADDED):
            edits.add("nodes", owners, **_cells(nodes, rows))
        for rows, owners in _fated(nodes, union.node_fate, REVIVED):
            edits.set("nodes", owners, union.node_row[rows], **_cells(nodes, rows, "id"))
        for rows, owners in _fated(edges, union.edge_fate, ADDED):
            starts, cells = nodes.offsets[owners], _cells(edges, rows)
            ends = {end: union.node_row[starts + cells[end]] for end in _ENDS}
            edits.add("edges", owners, **cells | ends)
        for rows, owners in _fated(edges, union.edge_fate, REVIVED):
            edits.set("edges", owners, union.edge_row[rows], **_cells(edges, rows, *_ENDS))
        for rows, owners in _fated(edges, union.edge_fate, SKIPPED):
            pairs = np.array([edges[end][rows] for end in _ENDS])
            edits.note("skipped", owners, nodes.read("id", owners, pairs).T)
        for rows, owners in _fated(nodes, union.node_fate, SWEPT):
            edits.note("swept", owners, nodes["id"][rows])
        return edits


def _fated(table: Table, fates: Array, fate: int) -> list[tuple[Array, Array]]:
    """The rows that have this fate, and their genomes; or nothing, if no row has."""
    rows = (fates == fate).nonzero()[0]
    return [(rows, table.locate(rows)[0])] if len(rows) else []


def _cells(table: Table, rows: Array, *keys: str) -> dict[str, Array]:
    """What a gene brings from the mate. Whether it is frozen is for the first parent to say."""
    return {name: own[rows] for name, own in table.columns.items() if name not in (*keys, "frozen")}
