"""Finding edges by their ends."""

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, cells, kernel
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


def edges_touching(population: Population, genomes: Array, nodes: Array) -> Array:
    """The rows of the edge table, in these rising genomes, that start or end at a marked node."""
    edges = population.tables["edges"]
    rows = np.empty(min(len(edges), edges.largest * len(genomes)) + 1, np.int64)
    return rows[: _list_touching(graphs_of(population), genomes, nodes, rows)]


@kernel
def _list_touching(graphs: Graphs, genomes: Array, nodes: Array, rows: Array) -> int:
    listed, count = cells(rows, 0), 0
    for i in range(len(genomes)):
        if i == 0 or genomes[i] != genomes[i - 1]:
            graph = graph_at(graphs, genomes[i])
            marked = cells(nodes, graph.node_start)
            for edge in range(graph.edges):
                listed[count] = graph.edge_start + edge
                count += marked[graph.source[edge]] | marked[graph.target[edge]]
    return count
