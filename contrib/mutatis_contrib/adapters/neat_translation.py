"""neat-python's genes as graphs."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from struct import iter_unpack
from typing import Any, cast

import attrs
import numpy as np

import mutatis as mt
from mutatis import Genome, MutatisError, Population
from mutatis.extension import Schema, Table, unknown
from mutatis.kernels import Array
from mutatis_contrib.adapters.neat_genes import Cells, Genes
from mutatis_plugins.encodings.graph import Graph

# Our column for each of a node's numbers.
NODE_NUMBERS = {"bias": "bias", "response": "gain", "time_constant": "time_constant"}
_STEEPNESS = {"tanh": 2.5, "sigmoid": 5.0}  # neat-python multiplies their arguments by this.
# None stands for our code 0: the identity, or the sum. A user may have redefined those names.
_SILENT: Cells = {"bias": 0.0, "activation": None, "aggregation": None}
_key_of, _numbers_of = itemgetter("key"), itemgetter("key", "bias", "response")


@attrs.frozen
class Translation:
    """The graphs that stand for the genomes of one config.

    encoding: the one for breeding. Its nodes have time constants, since users may assign to those.
    codes: for "activation" and "aggregation", our code for each of neat-python's names.
    time_constant: the config's mean.
    has_time_constants: whether the config makes them vary.
    """

    encoding: Graph
    codes: Mapping[str, Mapping[str, int]]
    time_constant: float
    has_time_constants: bool

    @cached_property
    def exported(self) -> Graph:
        """The encoding that users get. A gene that means nothing would only stop their exports."""
        genes = dict(self.encoding.node_genes)
        if self.has_time_constants or not genes.pop("time_constant", None):
            return self.encoding
        return attrs.evolve(self.encoding, node_genes=genes)

    @cached_property
    def names(self) -> dict[str, Array]:
        """The reverse of `codes`: neat-python's name for each of our codes, or None."""
        names = {kind: np.full(256, None) for kind in self.codes}
        for kind, known in self.codes.items():
            names[kind][list(known.values())] = list(known)
        return names

    def __deepcopy__(self, _: object) -> Translation:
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
        nodes = [node for genome in genomes for node in genome.nodes]
        edges = [edge for genome in genomes for edge in genome.connections]
        usual = self.time_constant
        alike = all(node.get("time_constant", usual) == usual for node in nodes)
        encoding = self.exported if alike else self.encoding
        old = {
            name: cast(tuple[float, float], encoding.bounds_of(name))
            for name in ("weights", "biases")
        }
        bounds = {
            "weights": _holding(*old["weights"], edges, "weight"),
            "biases": _holding(*old["biases"], nodes, "bias"),
        }
        genes = dict(encoding.node_genes)
        for name, column in NODE_NUMBERS.items():
            if isinstance(domain := genes.get(column), mt.Real):
                low, high = _holding(domain.low, domain.high, nodes, name)
                genes[column] = attrs.evolve(domain, low=low, high=high)
        if bounds != old or genes != dict(encoding.node_genes):
            encoding = attrs.evolve(encoding, bounds=bounds, node_genes=genes)
        return attrs.evolve(self, encoding=encoding).encode(genomes)

    def _read(self, genomes: Sequence[Genes]) -> Population:
        schemas, first = self.encoding.schema, self.encoding.inputs
        inputs = [_SILENT | {"key": -1 - place, "response": 1.0} for place in range(first)]
        nodes: list[Cells] = []
        links: list[tuple[Any, ...]] = []
        offsets = [(0, 0)]
        for genome in genomes:
            own = inputs + sorted(genome.nodes, key=_key_of)
            nodes += own
            links += _links(genome, own)
            offsets.append((len(nodes), len(links)))
        node_offsets, edge_offsets = np.array(offsets).T.copy()
        targets, sources, births, weights, flags, frozen = _columns(links, 6)
        names, biases, responses = _columns(list(map(_numbers_of, nodes)), 3)
        node_keys = np.array(names, np.int64)
        time_constants = [node.get("time_constant", self.time_constant) for node in nodes]
        node_table = _table(
            schemas["nodes"],
            node_offsets,
            id=np.where(node_keys < 0, -1 - node_keys, node_keys + first),
            bias=self._clipped("nodes", "bias", biases),
            gain=self._clipped("nodes", "gain", responses),
            time_constant=self._clipped("nodes", "time_constant", time_constants),
            activation=self._coded("activation", nodes),
            aggregation=self._coded("aggregation", nodes),
            born=[node.get("born", 0) for node in nodes],
            frozen=[node.get("frozen", False) for node in nodes],
        )
        edge_table = _table(
            schemas["edges"],
            edge_offsets,
            source=sources,
            target=targets,
            weight=self._clipped("edges", "weight", weights),
            enabled=flags,
            born=births,
            frozen=frozen,
        )
        generations = np.array([genome.generation for genome in genomes], np.int32)
        return Population(self.encoding, {"nodes": node_table, "edges": edge_table}, generations)

    def _clipped(self, table: str, column: str, cells: Sequence[float]) -> Array:
        limits, values = self.encoding.limits.get((table, column)), np.array(cells, float)
        return limits.clip(values) if limits else values

    def _coded(self, kind: str, nodes: list[Cells]) -> Array:
        codes: dict[str | None, int] = {None: 0}
        codes.update(self.codes[kind].items())
        try:
            return np.array([codes[node[kind]] for node in nodes], np.uint8)
        except KeyError as error:
            if any(kind not in node for node in nodes):
                raise
            raise MutatisError(unknown(kind, error.args[0], self.codes[kind])) from None


def _links(genome: Genes, nodes: list[Cells]) -> list[tuple[Any, ...]]:
    """For each connection: its target's row, its source's row, and its other cells, in order."""
    rows = {node["key"]: row for row, node in enumerate(nodes)}
    born = {(source, target): born for source, target, born in iter_unpack("3q", genome.births)}
    links = []
    for edge in genome.connections:
        source, target = edge["key"]
        if source not in rows or target not in rows:
            missing = target if source in rows else source
            raise MutatisError(f"a connection needs the node {missing}. Add it.")
        cells = edge["weight"], edge["enabled"], edge.get("frozen", False)
        links.append((rows[target], rows[source], born.get((source, target), 0), *cells))
    links.sort()
    return links


def _columns(rows: list[tuple[Any, ...]], count: int) -> Iterable[tuple[Any, ...]]:
    return zip(*rows, strict=True) if rows else [()] * count


def _table(schema: Schema, offsets: Array, **cells: object) -> Table:
    return Table(
        {n: np.asarray(cells[n], each.dtype) for n, each in schema.columns.items()}, offsets
    )


def _holding(low: float, high: float, genes: list[Cells], name: str) -> tuple[float, float]:
    """Bounds that are widened to the genes' values. What is no finite number is refused later."""
    values = [gene.get(name) for gene in genes]
    finite = [
        float(each) for each in values if isinstance(each, numbers.Real) and math.isfinite(each)
    ]
    return min([low, *finite]), max([high, *finite])


def _unfed_at_zero(genome: Genes) -> Genes:
    """neat-python's recurrent networks hold a node at 0 if no enabled connection leads into it."""
    fed = {edge["key"][1] for edge in genome.connections if edge["enabled"]}
    return genome._replace(nodes=[n if n["key"] in fed else n | _SILENT for n in genome.nodes])
