"""Join two parents' structures."""

from typing import Any

import attrs
import numpy as np

from mutatis.extension import Batch, Edits
from mutatis.genome.matching import match_rows
from mutatis.kernels import Array
from mutatis_plugins.operators.inheritance import Crossover, inherit
from mutatis_plugins.operators.structure import StructureOperator, wired
from mutatis_plugins.topology.union import SKIPPED, SWEPT, TAKEN, unite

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

        rows = (union.node_fate == TAKEN).nonzero()[0]
        owners, cells = nodes.locate(rows)[0], _cells(nodes.columns, rows, "id")
        if wired(batch).fixed_slots:
            edits.set("nodes", owners, union.node_row[rows], **cells)
        else:
            edits.add("nodes", owners, id=nodes["id"][rows], **cells)

        offered = union.edge_fate.nonzero()[0]
        owners, fates = edges.locate(offered)[0], union.edge_fate[offered]
        ends = np.array([nodes.offsets[owners] + edges[end][offered] for end in _ENDS])
        old = union.edge_row[offered]
        revived, new = ((fates == TAKEN) & test for test in (old >= 0, old < 0))
        edits.set(
            "edges",
            owners[revived],
            old[revived],
            **_cells(edges.columns, offered[revived], *_ENDS),
        )
        sources, targets = union.node_row[ends[:, new]]
        edits.add(
            "edges",
            owners[new],
            source=sources,
            target=targets,
            **_cells(edges.columns, offered[new], *_ENDS),
        )

        skipped, swept = fates == SKIPPED, (union.node_fate == SWEPT).nonzero()[0]
        edits.note("skipped", owners[skipped], nodes["id"][ends[:, skipped].T])
        return edits.note("swept", nodes.locate(swept)[0], nodes["id"][swept])


def _cells(columns: Any, rows: Array, *keys: str) -> dict[str, Array]:
    """What a gene brings from the mate. Whether it is frozen is for the first parent to say."""
    return {name: column[rows] for name, column in columns.items() if name not in (*keys, "frozen")}
