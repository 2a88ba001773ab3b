"""Join two parents' structures."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from mutatis.extension import Batch, Edits, Table, match_rows
from mutatis.kernels import Array
from mutatis_plugins.operators.inheritance import Crossover, inherit
from mutatis_plugins.operators.structure import StructureOperator, wired
from mutatis_plugins.topology.lookup import node_ids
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

        for fate, rows, owners in _by_fate(edges, union.edge_fate):
            if fate == ADDED:
                starts, cells = nodes.offsets[owners], _cells(edges, rows)
                ends = {end: union.node_row[starts + cells[end]] for end in _ENDS}
                edits.add("edges", owners, **cells | ends)
            elif fate == REVIVED:
                edits.set("edges", owners, union.edge_row[rows], **_cells(edges, rows, *_ENDS))
            elif fate == SKIPPED:
                pairs = np.array([edges[end][rows] for end in _ENDS])
                edits.note("skipped", owners, node_ids(mates, owners, pairs.T))
        for fate, rows, owners in _by_fate(nodes, union.node_fate):
            if fate == ADDED:
                edits.add("nodes", owners, **_cells(nodes, rows))
            elif fate == REVIVED:
                edits.set("nodes", owners, union.node_row[rows], **_cells(nodes, rows, "id"))
            elif fate == SWEPT:
                edits.note("swept", owners, nodes["id"][rows])
        return edits


def _by_fate(table: Table, fates: Array) -> Iterator[tuple[int, Array, Array]]:
    """Each fate that some row has, with those rows and their genomes."""
    flags = fates.tobytes()  # Searching bytes for one is far quicker than comparing an array.
    for fate in (ADDED, REVIVED, SKIPPED, SWEPT):
        if fate in flags:
            rows = (fates == fate).nonzero()[0]
            yield fate, rows, table.locate(rows)[0]


def _cells(table: Table, rows: Array, *keys: str) -> dict[str, Array]:
    """What a gene brings from the mate. Whether it is frozen is for the first parent to say."""
    return {name: own[rows] for name, own in table.columns.items() if name not in (*keys, "frozen")}
