"""Finding rows by what they join, and ids by their rows."""

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, at, cells, kernel
from mutatis_plugins.topology.graphs import Graphs, edge_row, graph_at, graphs_of


def find_edges(population: Population, genomes: Array, sources: Array, targets: Array) -> Array:
    """The row, within its genome, of each edge source→target, or -1 where there is none."""
    rows, ends = np.empty(len(genomes), np.int64), np.array((sources, targets), np.int32)
    _find_edges(graphs_of(population), genomes, ends, rows)
    return rows


@kernel
def _find_edges(graphs: Graphs, genomes: Array, ends: Array, rows: Array) -> None:
    sources, targets = cells(ends, 0), cells(ends, 1)
    for i in range(len(genomes)):
        rows[i] = edge_row(graph_at(graphs, genomes[i]), sources[i], targets[i])


def node_ids(population: Population, genomes: Array, rows: Array) -> Array:
    """The ids of these nodes. `rows` has the shape (genomes, n), and so has the result."""
    nodes, ids = population.tables["nodes"], np.array(rows, np.int64, order="C")
    _look_up(nodes.columns["id"], nodes.offsets, genomes, ids)
    return ids


@kernel
def _look_up(column: Array, offsets: Array, genomes: Array, rows: Array) -> None:
    for i in range(len(genomes)):
        own, values = cells(rows, i), cells(column, at(offsets, genomes[i]))
        for place in range(rows.shape[1]):
            own[place] = values[own[place]]
