"""Graphs as neat-python's gene objects, and back.

Making those objects, and the garbage collector's passes over them, cost far more than mutation.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import attrs
import numpy as np

import mutatis as mt
from mutatis import MutatisError, Population
from mutatis.errors import unknown
from mutatis.extension import Schema, Table
from mutatis.genome.view import Genome
from mutatis.kernels import Array
from mutatis_contrib.adapters.neat_genes import (
    Cells,
    Connections,
    DefaultConnectionGene,
    DefaultNodeGene,
    Genes,
    Nodes,
)
from mutatis_plugins.encodings.graph import Graph

_key_of = itemgetter("key")
_new = object.__new__
_STEEPNESS = {"tanh": 2.5, "sigmoid": 5.0}  # neat-python multiplies their arguments by this.


@attrs.frozen
class Translation:
    """The graphs that stand for the genomes of one config.

    codes: for "activation" and "aggregation", our code for each of neat-python's names.
    bounds: those of "weight" and "bias".
    time_constant: that of every node.
    """

    encoding: Graph
    codes: Mapping[str, Mapping[str, int]]
    bounds: Mapping[str, tuple[float, float]]
    time_constant: float

    def __deepcopy__(self, _: object) -> "Translation":
        return self

    def encode(self, genomes: Sequence[Genes]) -> Population:
        """The legal graphs with these genes. Values are clipped to the bounds."""
        try:
            graphs = self._read(genomes)
            if violations := mt.check(graphs):
                raise MutatisError(f"{violations[0].message} [{violations[0].rule}]")
            return graphs
        except (KeyError, TypeError, ValueError, MutatisError) as error:
            if len(genomes) == 1:
                cause = f"a gene has no {error}. Set it." if type(error) is KeyError else error
                raise MutatisError(f"the genome with the key {genomes[0].key}: {cause}") from None
        for genome in genomes:  # To find the one at fault.
            self.encode([genome])
        raise AssertionError("genomes that are legal alone are legal together")

    def adopt(self, genome: Genome) -> Population:
        """A graph of another encoding as one of this, with neat-python's tanh and sigmoid."""
        plain = genome.to_dict()
        for node in plain["nodes"]:
            if factor := _STEEPNESS.get(node["activation"]):
                node["activation"] = f"neat_{node['activation']}"
                node["bias"], node["gain"] = node["bias"] / factor, node["gain"] / factor
        return self.encoding.encode(plain)

    def export(self, genomes: Sequence[Genes], *, as_computed: bool = True) -> Population:
        """Graphs with bounds that hold every value, which compute as neat-python does."""
        if as_computed and self.encoding.recurrent:
            genomes = list(map(_unfed_at_zero, genomes))
        values = [edge["weight"] for genome in genomes for edge in genome.connections]
        values += [node["bias"] for genome in genomes for node in genome.nodes]
        low, high = self.encoding.bounds
        bounds = min([low, *filter(np.isfinite, values)]), max([high, *filter(np.isfinite, values)])
        encoding = (
            self.encoding if bounds == (low, high) else attrs.evolve(self.encoding, bounds=bounds)
        )
        return attrs.evolve(
            self, encoding=encoding, bounds=dict.fromkeys(self.bounds, bounds)
        ).encode(genomes)

    def _read(self, genomes: Sequence[Genes]) -> Population:
        encoding, first = self.encoding, self.encoding.inputs
        inputs = [_INPUT | {"key": -1 - place} for place in range(first)]
        nodes: list[Cells] = []
        edges: list[Cells] = []
        ends, offsets = [], [(0, 0)]
        for index, genome in enumerate(genomes):
            own = inputs + sorted(genome.nodes, key=_key_of)
            rows = {node["key"]: row for row, node in enumerate(own)}
            keys = list(map(_key_of, genome.connections))
            try:
                ends += [(rows[source], rows[target], index) for source, target in keys]
            except KeyError as error:
                raise MutatisError(f"a connection needs the node {error}. Add it.") from None
            nodes += own
            edges += genome.connections
            offsets.append((len(nodes), len(edges)))
        node_offsets, edge_offsets = np.array(offsets).T.copy()
        sources, targets, owners = np.array(ends, np.int32).reshape(-1, 3).T
        order = np.lexsort((sources, targets, owners))
        edges = [edges[row] for row in order.tolist()]
        keys_of_nodes = np.array(list(map(_key_of, nodes)), np.int64)
        tables = {
            "nodes": _table(
                encoding.schema["nodes"],
                node_offsets,
                id=np.where(keys_of_nodes < 0, -1 - keys_of_nodes, keys_of_nodes + first),
                bias=self._numbers("bias", nodes),
                gain=np.array([node["response"] for node in nodes], float),
                activation=self._coded("activation", nodes),
                aggregation=self._coded("aggregation", nodes),
                **_history(nodes),
            ),
            "edges": _table(
                encoding.schema["edges"],
                edge_offsets,
                source=sources[order],
                target=targets[order],
                weight=self._numbers("weight", edges),
                enabled=np.array([edge.get("enabled", True) for edge in edges], bool),
                **_history(edges),
            ),
        }
        generations = np.array([genome.generation for genome in genomes], np.int32)
        return Population(encoding, tables, generations)

    def _numbers(self, name: str, genes: list[Cells]) -> Array:
        low, high = self.bounds[name]
        values: Array = np.array([gene[name] for gene in genes], float).clip(low, high)
        return values

    def _coded(self, kind: str, nodes: list[Cells]) -> Array:
        codes: dict[str | None, int] = {None: 0}
        codes.update(self.codes[kind].items())
        try:
            return np.array([codes[node[kind]] for node in nodes], np.uint8)
        except KeyError as error:
            if any(kind not in node for node in nodes):
                raise
            raise MutatisError(unknown(kind, error.args[0], self.codes[kind])) from None


# None stands for our code 0: the identity, or the sum. A user may have redefined those names.
_INPUT: Cells = {"bias": 0.0, "response": 1.0, "activation": None, "aggregation": None}


def _table(schema: Schema, offsets: Array, **cells: Array) -> Table:
    columns = {name: np.asarray(cells[name], each.dtype) for name, each in schema.columns.items()}
    return Table(columns, offsets)


def _history(genes: list[Cells]) -> dict[str, Array]:
    return {
        "born": np.array([gene.get("born", 0) for gene in genes], np.int32),
        "frozen": np.array([gene.get("frozen", False) for gene in genes], bool),
    }


def _unfed_at_zero(genome: Genes) -> Genes:
    """neat-python's recurrent networks hold a node at 0 if no enabled connection leads into it."""
    fed = {edge["key"][1] for edge in genome.connections if edge.get("enabled", True)}
    silent = {"bias": 0.0, "activation": None, "aggregation": None}
    return genome._replace(nodes=[n if n["key"] in fed else n | silent for n in genome.nodes])


class Listing:
    """Graphs whose gene objects are made when they are read, from lists that serve them all."""

    def __init__(self, graphs: Population, translation: Translation) -> None:
        self.graphs, self.translation = graphs, translation

    def genes(self, index: int) -> tuple[Nodes, Connections]:
        """New objects for one graph's outputs and hidden nodes, and for its edges."""
        (node_rows, node_cells), (edge_rows, edge_cells) = self._nodes, self._edges
        start = node_rows[index] + self.translation.encoding.inputs
        nodes, connections, time_constant = {}, {}, self.translation.time_constant
        for key, bias, gain, activation, aggregation, born, frozen in node_cells[
            start : node_rows[index + 1]
        ]:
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
        own = slice(edge_rows[index], edge_rows[index + 1])
        keys, weights, flags, births, frozen_rows = edge_cells
        for key, weight, enabled, born in zip(keys[own], weights[own], flags[own], births[own]):  # noqa: B905
            edge = connections[key] = _new(DefaultConnectionGene)
            edge.key = key
            edge.weight = weight
            edge.enabled = enabled
            edge.born = born
        for key in frozen_rows.get(index, ()):
            connections[key].frozen = True
        return nodes, connections

    @cached_property
    def _keys(self) -> Array:
        """neat-python counts inputs down from -1, and the other nodes up from 0."""
        ids, inputs = self.graphs.tables["nodes"]["id"], self.translation.encoding.inputs
        return np.where(ids < inputs, -1 - ids, ids - inputs)

    @cached_property
    def _nodes(self) -> tuple[list[int], list[tuple[Any, ...]]]:
        table = self.graphs.tables["nodes"]
        names = [self._names(kind) for kind in ("activation", "aggregation")]
        numbers = (table[name].tolist() for name in ("bias", "gain"))
        history = table["born"].tolist(), table["frozen"].tolist()
        return table.offsets.tolist(), list(
            zip(self._keys.tolist(), *numbers, *names, *history, strict=True)
        )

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
        ends = (self._keys[starts + table[end]].tolist() for end in ("source", "target"))
        keys = list(zip(*ends, strict=True))
        frozen: dict[int, list[tuple[int, int]]] = {}
        for row in table["frozen"].nonzero()[0].tolist():
            frozen.setdefault(owners.item(row), []).append(keys[row])
        columns = (table[name].tolist() for name in ("weight", "enabled", "born"))
        return table.offsets.tolist(), (keys, *columns, frozen)
