"""Graphs as neat-python's gene objects.

Making those objects, and the garbage collector's passes over them, cost far more than mutation.
"""

from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from mutatis import MutatisError, Population
from mutatis.kernels import Array
from mutatis_contrib.adapters import neat_keys
from mutatis_contrib.adapters.neat_genes import (
    Births,
    Connections,
    DefaultConnectionGene,
    DefaultNodeGene,
    Nodes,
)
from mutatis_contrib.adapters.neat_translation import Translation

_new = object.__new__


class Listing:
    """Graphs whose gene objects are made when they are read, from lists that serve them all."""

    def __init__(self, graphs: Population, translation: Translation) -> None:
        self.graphs, self.translation = graphs, translation

    def genes(self, index: int) -> tuple[Nodes, Connections, Births]:
        """New objects for one graph's outputs and hidden nodes, and for its edges."""
        rows, cells = self._nodes
        nodes, connections = {}, {}
        own = cells[rows[index] + self.translation.encoding.inputs : rows[index + 1]]
        for key, bias, gain, time_constant, activation, aggregation, born, frozen in own:
            node = nodes[key] = _new(DefaultNodeGene)
            node.key = key
            node.bias = bias
            node.response = gain
            node.activation = activation
            node.aggregation = aggregation
            node.time_constant = time_constant
            node.born = born
            if frozen:
                node.frozen = True
        rows, (keys, weights, flags, births, frozen_keys) = self._edges
        span, blanks = slice(rows[index], rows[index + 1]), map(_new, repeat(DefaultConnectionGene))
        keys = keys[span]
        for key, weight, enabled, edge in zip(keys, weights[span], flags[span], blanks):  # noqa: B905
            connections[key] = edge
            edge.key = key
            edge.weight = weight
            edge.enabled = enabled
        if index in frozen_keys:
            for key in frozen_keys[index]:
                connections[key].frozen = True
        return nodes, connections, (keys, births[span])

    @cached_property
    def _keys(self) -> Array:
        """neat-python counts inputs down from -1, and the other nodes up from 0."""
        ids, inputs = self.graphs.tables["nodes"]["id"], self.translation.encoding.inputs
        return np.where(ids < inputs, -1 - ids, ids - inputs)

    @cached_property
    def _nodes(self) -> tuple[list[int], list[tuple[Any, ...]]]:
        table = self.graphs.tables["nodes"]
        names = [self._names(kind) for kind in ("activation", "aggregation")]
        usual = np.full(len(table), self.translation.time_constant)
        numbers = table["bias"], table["gain"], table.columns.get("time_constant", usual)
        history = table["born"].tolist(), table["frozen"].tolist()
        columns = *(each.tolist() for each in (self._keys, *numbers)), *names, *history
        return table.offsets.tolist(), list(zip(*columns, strict=True))

    def _names(self, kind: str) -> list[str]:
        labels = self.translation.encoding.schema["nodes"].columns[kind].labels
        known, codes = self.translation.codes[kind], self.graphs.tables["nodes"][kind]
        names = np.full(len(labels), "", object)
        names[list(known.values())] = list(known)
        if len(strays := codes[(names == "")[codes] & (self._keys >= 0)]):
            raise MutatisError(
                f"neat-python lacks the {kind} {labels[strays[0]]}. Use one that the config has: "
                f"{', '.join(labels[code] for code in known.values())}."
            )
        listed: list[str] = names[codes].tolist()
        return listed

    @cached_property
    def _edges(self) -> tuple[list[int], tuple[Any, ...]]:
        table = self.graphs.tables["edges"]
        owners = table.owners()
        starts = self.graphs.tables["nodes"].offsets[owners]
        keys = neat_keys.shared_keys(self._keys, starts + table["source"], starts + table["target"])
        frozen: dict[int, list[tuple[int, int]]] = {}
        for row in table["frozen"].nonzero()[0].tolist():
            frozen.setdefault(owners.item(row), []).append(keys[row])
        # The garbage collector goes over a tuple of numbers once, and over a list in every pass.
        columns = (tuple(table[name].tolist()) for name in ("weight", "enabled", "born"))
        return table.offsets.tolist(), (tuple(keys), *columns, frozen)
