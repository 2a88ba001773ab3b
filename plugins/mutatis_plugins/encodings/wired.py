"""What the encodings with nodes and edges share: their tables, rules, caps and basic edits."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from mutatis import Choice, Genome, Integer, MutatisError, Population, Real, Violation
from mutatis.extension import Batch, Blueprint, Column, Draft, Rows, Schema, Screen, Table
from mutatis.extension.settings import ByName, choice, domains, flag, probability, setting, whole
from mutatis.kernels import Array, count_marked
from mutatis_plugins.activations.codes import ACTIVATIONS, IDENTITY
from mutatis_plugins.activations.settings import activation_setting
from mutatis_plugins.encodings.graph_view import GraphDraft, GraphGenome
from mutatis_plugins.encodings.network import NetworkEncoding
from mutatis_plugins.topology.rules import graph_violations, may_break_rules
from mutatis_plugins.topology.wiring import NO_CAP, Maps, Wiring

WIRINGS = choice("full", "sparse", "none", "layers")
_FUNCTIONS = ("activation", "aggregation")


@attrs.frozen(kw_only=True)
class Wired(NetworkEncoding):
    """An encoding with tables of nodes and edges, on which the structure operators work.

    self_loops: whether a recurrent node may feed itself.
    max_edges: moves that would pass this many enabled edges are not candidates.
    max_nodes: the same for nodes, inputs and outputs included.
    activation_pool: the activations that mutation may choose from.
    biases: with false, founders' biases are 0 and no operator tunes any.
    density: with sparse wiring, the chance of each edge. Every output gets at least one.
    node_genes: further genes of each node: names, each with a domain. Giving "gain", "activation"
        or "aggregation" a domain makes that gene evolve.
    edge_genes: further genes of each edge.
    """

    rules_ignore_values: ClassVar[bool] = True
    fixed_slots: ClassVar[bool] = False
    advice: ClassVar[Mapping[str, str]] = {
        "no-new-genes": "Those steps are add_edge and split_edge, and encoding.max_edges and "
        "max_nodes can hold them back. For a fixed structure, a flat encoding is quicker.",
        "new-genes-die": "A lower sigma for add_edge helps too.",
        "step-without-candidates": "It may be encoding.max_edges or max_nodes.",
    }

    self_loops: bool = setting(flag, False)
    max_edges: int | None = setting(whole(0), None)
    max_nodes: int | None = setting(whole(0), None)
    activation_pool: tuple[str, ...] = activation_setting(ACTIVATIONS[:6])
    biases: bool = setting(flag, True)
    density: float = setting(probability, 0.5)
    node_genes: Mapping[str, Real | Integer | Choice] = setting(domains, ByName({}))
    edge_genes: Mapping[str, Real | Integer | Choice] = setting(domains, ByName({}))

    if TYPE_CHECKING:  # Settings in one subclass, and derived in another.
        inputs: ClassVar[int]
        outputs: ClassVar[int]

    def __attrs_post_init__(self) -> None:
        for name in _FUNCTIONS:  # An installed function joins the encoding by being an option.
            if isinstance(domain := self.node_genes.get(name), Choice):
                listed = *getattr(self, f"{name}s"), *map(str, domain.options)
                object.__setattr__(self, f"{name}s", listed)
        super().__attrs_post_init__()
        if self.node_genes or self.edge_genes:
            _ = self.schema  # Refuse a bad gene now, and not at the first use.
        if self.self_loops and not self.recurrent:
            raise MutatisError(f"{self.name}: a self-loop is a cycle, so set recurrent=true too.")

    def freeze(
        self,
        population: Population,
        *,
        nodes: Sequence[int] = (),
        edges: Sequence[Sequence[int]] = (),
    ) -> Population:
        """Freeze nodes (by id) and edges (as [source, target]) in every genome that has them."""
        node_table, edge_table = population.tables["nodes"], population.tables["edges"]
        starts = node_table.offsets[edge_table.owners()]
        sources, targets = (
            node_table["id"][starts + edge_table[end]] for end in ("source", "target")
        )
        wanted = [("nodes", f"node {node}", node_table["id"] == node) for node in nodes]
        wanted += [("edges", f"edge {s}→{t}", (sources == s) & (targets == t)) for s, t in edges]
        tables = dict(population.tables)
        for name, locus, rows in wanted:
            if not rows.any():
                raise MutatisError(f"cannot freeze {locus}: no genome has it. Check the ids.")
            tables[name] = tables[name].replace({"frozen": tables[name]["frozen"] | rows})
        return population.replace(tables)

    @property
    def ports(self) -> tuple[int, int] | None:
        return self.inputs, self.outputs

    @cached_property
    def traits(self) -> tuple[int, int, bool, bool, bool]:
        """What kernels know of the encoding: the last fields of their `Graph`."""
        ports = self.inputs + self.outputs
        return self.inputs, ports, not self.recurrent, self.self_loops, self.fixed_slots

    def as_graphs(self, population: Population) -> Population:
        return population

    def view(self, population: Population, index: int) -> Genome:
        return GraphGenome(population, index)

    def draft(self, parent: Genome, rng: np.random.Generator) -> Draft:
        return GraphDraft(parent, rng)

    def define_tables(self) -> Mapping[str, Schema]:
        shared = {"frozen": Column(bool, False), "born": Column(np.int32, 0)}
        activations, aggregations = self.activation_names, self.aggregation_names
        nodes = {
            "id": Column(np.int64),
            "bias": Column(self.dtype, 0.0, tunable="biases"),
            "gain": Column(self.dtype, 1.0),
            "activation": Column(
                np.uint8, activations.index(self.hidden_activation), labels=activations
            ),
            "aggregation": Column(
                np.uint8, aggregations.index(self.aggregation), labels=aggregations
            ),
        }
        edges = {
            "source": Column(np.int32, refers="nodes"),
            "target": Column(np.int32, refers="nodes"),
            "weight": Column(self.dtype, 1.0, tunable="weights"),
            "enabled": Column(bool, True),
        }
        nodes = self._with_genes("node_genes", nodes | shared)
        edges = self._with_genes("edge_genes", edges | shared)
        return {
            "nodes": Schema("node", nodes, key=("id",)),
            "edges": Schema("edge", edges, key=("target", "source")),
        }

    def _with_genes(self, setting: str, columns: dict[str, Column]) -> dict[str, Column]:
        for name, domain in getattr(self, setting).items():
            if (standard := columns.get(name)) is None:
                columns[name] = Column.of(name, domain)
                continue
            if name not in ("gain", *_FUNCTIONS):
                fix = "Give its range in `bounds`" if standard.tunable else "Choose another name"
                raise MutatisError(f"{self.name}: {setting}: {name!r} is a column already. {fix}.")
            if not isinstance(domain, kind := Choice if standard.labels else Real):
                raise MutatisError(
                    f"{self.name}: {setting}: {name} takes a {kind.name}, got {domain}."
                )
            column = Column.of(name, domain, standard.labels)
            if domain.default is None:  # A file that leaves it out means what it always does.
                column = attrs.evolve(column, default=standard.default)
            columns[name] = column
        return columns

    def complete(self, genome: Rows) -> Rows:
        listed = {node["id"] for node in genome["nodes"]}
        omitted = [{"id": i} for i in range(self.inputs + self.outputs) if i not in listed]
        nodes = [self.node_defaults(node["id"]) | node for node in (*genome["nodes"], *omitted)]
        return {**genome, "nodes": nodes}

    def node_defaults(self, node_id: int) -> dict[str, Any]:
        """The cells of an input or an output that differ from a hidden node's."""
        if node_id < self.inputs:
            return {"activation": IDENTITY}
        return (
            {"activation": self.output_activation} if node_id < self.inputs + self.outputs else {}
        )

    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]:
        return graph_violations(population, genomes)

    def expressed(self, population: Population, table: str) -> Array | None:
        if table == "edges":
            return super().expressed(population, table)
        return self.not_spare(population, population.tables["nodes"]["id"] >= self.inputs)

    def mutable_in(self, population: Population, table: str, column: str) -> Array | None:
        if column == "bias" and table == "nodes" and not self.biases:
            return np.zeros(len(population.tables[table]), bool)
        return self.mutable(population, table)

    def not_spare(self, population: Population, nodes: Array) -> Array:
        """Marked nodes, less any that are spare."""
        return nodes

    # Caps.

    def count(self, population: Population, table: str, genomes: Array) -> Array:
        """How many edges or nodes of each genome count towards the cap."""
        rows = population.tables[table]
        if table == "edges":
            return count_marked(rows["enabled"], rows.offsets, genomes)
        return rows.sizes[genomes]

    def room(self, batch: Batch, table: str) -> Array | None:
        """How many more edges or nodes each genome may take; None if there is no cap."""
        cap = self.max_edges if table == "edges" else self.max_nodes
        if cap is None:
            return None
        return (cap - self.count(batch.population, table, batch.genomes)).clip(min=0)

    def change_violations(self, parents: Population, children: Population) -> Iterable[Violation]:
        for table, cap in (("edges", self.max_edges), ("nodes", self.max_nodes)):
            if cap is not None:
                everyone = np.arange(len(parents))
                before, after = (self.count(p, table, everyone) for p in (parents, children))
                for genome in np.flatnonzero(after > np.maximum(before, cap)).tolist():
                    message = f"it grew to {after[genome]}, past max_{table} = {cap}"
                    yield Violation(genome, table, "cap", message)

    # What operators work with.

    def screen(self, blueprint: Blueprint) -> Screen:
        is_capped = self.max_edges is not None or self.max_nodes is not None
        return Screen(may_break_rules, self.wiring_of(blueprint), whole=not is_capped)

    def wiring_of(self, blueprint: Blueprint) -> Wiring:
        """The encoding, as its compiled operators read it."""
        nodes = "id", "bias", "gain", "activation", "aggregation", "frozen"
        edges = "source", "target", "weight", "enabled", "frozen"
        numbers: list[Any] = []
        for table, columns in ("nodes", nodes), ("edges", edges):
            numbers += blueprint.table(table), *(blueprint.column(table, c) for c in columns)
        caps = (
            NO_CAP if cap is None else min(cap, NO_CAP) for cap in (self.max_edges, self.max_nodes)
        )
        slots = np.empty(0, np.int64), np.empty((0, 0), bool)
        return Wiring._make([*numbers, self.traits, *caps, self.sizes(), *slots])

    def sizes(self) -> Maps:
        """The columns of the nodes' sizes, where those limit the edges."""
        return Maps()

    @cached_property
    def further_edge_genes(self) -> list[str]:
        """The genes of an edge besides its weight and its attachments."""
        schema = self.schema["edges"]
        return [name for name in schema.genes if name not in ("weight", *schema.attached)]

    def founder_nodes(self, count: int, nodes: int, rng: np.random.Generator) -> Table:
        """The node table of founders that have the ids 0 to `nodes` - 1."""
        limits, schema = self.limits["nodes", "bias"], self.schema["nodes"]
        biases = limits.draw(rng, (count, nodes)).reshape(count, nodes)
        biases[:, : self.inputs if self.biases else None] = limits.clip(np.zeros(()))
        ids = np.tile(np.arange(nodes), count)
        table = self.new_table("nodes", np.full(count, nodes), rng, id=ids, bias=biases.ravel())
        # Inputs compute nothing, so their genes are not left to chance.
        genes = {n: table[n].reshape(count, nodes).copy() for n in ("activation", *schema.domains)}
        for name, grid in genes.items():
            grid[:, : self.inputs] = IDENTITY if name == "activation" else schema.defaults[name]
        outputs = slice(self.inputs, self.inputs + self.outputs)
        genes["activation"][:, outputs] = self.activation_names.index(self.output_activation)
        return table.replace({name: grid.ravel() for name, grid in genes.items()})

    def direct_wiring(self, wiring: str, count: int, rng: np.random.Generator) -> Array:
        """Shape (count, outputs * inputs): the input→output edges that founders have."""
        shape = count, self.outputs, self.inputs
        wired = np.full(shape, wiring == "full")
        if wiring == "sparse":
            draws = rng.random(shape)
            wired = (draws < self.density) | (draws == draws.min(axis=2, keepdims=True))
        return wired.reshape(count, self.outputs * self.inputs)
