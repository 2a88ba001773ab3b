"""Graphs as neat-python's gene objects.

Making those objects, and the garbage collector's passes over them, cost far more than mutation. So
the columns are kept in forms that the collector skips.
"""

from functools import cached_property
from itertools import compress, repeat, starmap
from typing import Any

import numpy as np

from mutatis import MutatisError, Population
from mutatis.kernels import Array, cells, kernel
from mutatis_contrib.adapters import neat_keys
from mutatis_contrib.adapters.neat_genes import (
    Births,
    Connections,
    DefaultConnectionGene,
    DefaultNodeGene,
    Nodes,
)
from mutatis_contrib.adapters.neat_translation import Translation
from mutatis_plugins.topology.graphs import Graphs, graph_at, graphs_of

# Endless supplies of genes that have no attributes yet. `__init__` would double their cost.
_blank_nodes = starmap(object.__new__, repeat((DefaultNodeGene,)))
_blank_connections = starmap(object.__new__, repeat((DefaultConnectionGene,)))


class Listing:
    """Graphs whose gene objects are made when they are read, from columns that serve them all."""

    def __init__(self, graphs: Population, translation: Translation) -> None:
        self.graphs, self.translation = graphs, translation

    def genes(self, index: int) -> tuple[Nodes, Connections, Births]:
        """New objects for one graph's outputs and hidden nodes, and for its edges."""
        nodes, connections = {}, {}
        starts, stops, keys, biases, gains, times, activations, aggregations, births = self._nodes
        for row, node in zip(range(starts[index], stops[index]), _blank_nodes):  # noqa: B905
            node.key = key = keys[row]
            node.bias = biases[row]
            node.response = gains[row]
            node.activation = activations[row]
            node.aggregation = aggregations[row]
            node.time_constant = times[row]
            node.born = births[row]
            nodes[key] = node
        offsets, keys, weights, flags, births = self._edges
        own = slice(offsets[index], offsets[index + 1])
        columns = keys[own].tolist(), weights[own], flags[own]
        for key, weight, enabled, edge in zip(*columns, _blank_connections):  # noqa: B905
            connections[key] = edge
            edge.key = key
            edge.weight = weight
            edge.enabled = enabled
        if self._has_frozen_genes:
            self._freeze(index, "nodes", nodes)
            self._freeze(index, "edges", connections)
        return nodes, connections, births[own].tobytes()

    @cached_property
    def _has_frozen_genes(self) -> bool:
        return any(np.count_nonzero(table["frozen"]) for table in self.graphs.tables.values())

    def _freeze(self, index: int, name: str, genes: dict[Any, Any]) -> None:
        table = self.graphs.tables[name]
        stop = table.offsets[index + 1]
        for gene in compress(genes.values(), table["frozen"][stop - len(genes) : stop]):
            gene.frozen = True

    @cached_property
    def _keys(self) -> Array:
        """neat-python counts inputs down from -1, and the other nodes up from 0."""
        ids, inputs = self.graphs.tables["nodes"]["id"], self.translation.encoding.inputs
        return np.where(ids < inputs, -1 - ids, ids - inputs)

    @cached_property
    def _nodes(self) -> tuple[tuple[Any, ...], ...]:
        table = self.graphs.tables["nodes"]
        starts = table.offsets[:-1] + self.translation.encoding.inputs
        times = table.columns.get("time_constant")
        return (
            *map(_listed, (starts, table.offsets[1:], self._keys, table["bias"])),
            _shared(table["gain"]),
            (self.translation.time_constant,) * len(table) if times is None else _shared(times),
            self._names("activation"),
            self._names("aggregation"),
            _listed(table["born"]),
        )

    def _names(self, kind: str) -> tuple[str, ...]:
        codes = self.graphs.tables["nodes"][kind]
        names = _listed(self.translation.names[kind][codes])
        for row in range(0 if all(names) else len(names)):
            if names[row] is None and self._keys[row] >= 0:
                labels = self.translation.encoding.schema["nodes"].columns[kind].labels
                known = ", ".join(
                    str(labels[code]) for code in self.translation.codes[kind].values()
                )
                raise MutatisError(
                    f"neat-python lacks the {kind} {labels[codes[row]]}. Use one that the config "
                    f"has: {known}."
                )
        return names

    @cached_property
    def _edges(self) -> tuple[Any, ...]:
        table = self.graphs.tables["edges"]
        births = np.empty((len(table), 3), np.int64)
        _list_births(graphs_of(self.graphs), self._keys, table["born"], births)
        keys = neat_keys.shared_keys(births)
        return table.offsets.data, keys, table["weight"].data, table["enabled"].data, births


def _listed(column: Array) -> tuple[Any, ...]:
    """The collector goes over a tuple of numbers once, and over a list in every pass."""
    return tuple(column.tolist())


def _shared(column: Array) -> tuple[Any, ...]:
    """Most configs hold these numbers constant, and then one object serves all the genes."""
    first = column.item(0)
    return _listed(column) if np.count_nonzero(column != first) else (first,) * len(column)


@kernel
def _list_births(graphs: Graphs, node_keys: Array, born: Array, births: Array) -> None:
    for genome in range(len(graphs[0]) - 1):
        graph = graph_at(graphs, genome)
        keys = cells(node_keys, graph.node_start)
        for edge in range(graph.edges):
            row = cells(births, graph.edge_start + edge)
            row[0], row[1] = keys[graph.source[edge]], keys[graph.target[edge]]
            row[2] = born[graph.edge_start + edge]
