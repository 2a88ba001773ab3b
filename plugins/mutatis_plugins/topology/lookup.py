"""Finding edges by their ends."""

import numpy as np

from mutatis import Population
from mutatis.kernels import Array, kernel
from mutatis_plugins.topology.graphs import Graphs, edge_row, graph_at, graphs_of


def find_edges(population: Population, genomes: Array, sources: Array, targets: Array) -> Array:
    """The row, within its genome, of each edge source→target, or -1 where there is none."""
    rows = np.array([genomes, sources, targets], np.int64)
    _find_edges(graphs_of(population), rows)
    return rows[0]  # type: ignore[no-any-return]


@kernel
def _find_edges(graphs: Graphs, rows: Array) -> None:
    for i in range(rows.shape[1]):
        rows[0, i] = edge_row(graph_at(graphs, rows[0, i]), rows[1, i], rows[2, i])


def edges_touching(population: Population, genomes: Array, nodes: Array) -> Array:
    """The rows of the edge table, in these genomes, that start or end at a marked node."""
    marks = np.zeros(len(population.tables["edges"]), bool)
    _mark_touching(graphs_of(population), genomes, nodes, marks)
    return marks.nonzero()[0]


@kernel
def _mark_touching(graphs: Graphs, genomes: Array, nodes: Array, marks: Array) -> None:
    for i in range(len(genomes)):
        if i > 0 and genomes[i] == genomes[i - 1]:
            continue
        graph = graph_at(graphs, genomes[i])
        marked, own = nodes[graph.node_start :], marks[graph.edge_start :]
        for edge in range(len(graph.source)):
            own[edge] = marked[graph.source[edge]] | marked[graph.target[edge]]
