"""Add hidden nodes, and keep the function."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis import MutatisError
from mutatis.extension import Batch, Candidates, Edits, Encoding
from mutatis.extension.settings import number, setting, whole
from mutatis.kernels import Array, derive, draw_each
from mutatis_plugins.encodings.conv import Conv
from mutatis_plugins.encodings.masked import Masked
from mutatis_plugins.operators.silence import silence_misfit, summing
from mutatis_plugins.operators.structure import StructureOperator, wired
from mutatis_plugins.topology.liveness import spare_nodes
from mutatis_plugins.topology.lookup import find_edges
from mutatis_plugins.topology.naming import name_node

_MOST_NODES = 1000
_BIAS_SHARE = 1 / 3  # Of a weight's size: a large bias would saturate the node on most inputs.


class _Node(NamedTuple):
    """A new node, and its edges by the rows of their ends."""

    row: int
    bias: float
    sources: Array
    targets: Array
    weights: Array


@attrs.frozen(kw_only=True)
class SilentNode(StructureOperator):
    """Add a node that reads the inputs, and feeds the outputs with weights of 0.

    The function stays the same, and later steps find the node's use. It feeds only outputs that
    sum their inputs, and it has fewer edges where a cap leaves less room. Where self-loops are
    allowed it gets a silent one. In a masked network it is the lowest spare node that has slots
    from the inputs and to the outputs.

    count: how many nodes one move adds, unless the context has a number called `nodes`.
    fan_in: the most inputs that a node reads. Of more, it takes this many at random.
    sigma: its weights in are drawn from N(0, sigma² / their number), times a graph's `scale`.
    """

    grows: ClassVar[tuple[str, ...]] = ("edges", "nodes")
    exhausted: ClassVar[str] = "there is no room for a node between the inputs and a summing output"

    count: int = setting(whole(1, _MOST_NODES), 1)
    fan_in: int = setting(whole(1), 64)
    sigma: float = setting(number(0), 3.0)

    def misfit(self, encoding: Encoding) -> str | None:
        if isinstance(encoding, Conv):
            return "its nodes are feature maps, whose sizes come from an edge; use split_edge"
        return super().misfit(encoding) or silence_misfit(encoding)

    def candidates(self, batch: Batch) -> Candidates:
        possible = [len(rows) and len(outputs) for rows, outputs, _ in _openings(batch)]
        return Candidates.one_where(np.array(possible, bool))

    def apply(self, batch: Batch, moves: Array) -> Edits:
        encoding, population, edits = wired(batch), batch.population, Edits()
        table = population.tables["nodes"]
        for place, opening in enumerate(_openings(batch)):
            genome, key = batch.genomes.item(place), batch.keys[place : place + 1]
            nodes = list(self._nodes(batch, genome, key, *opening))
            rows, biases = np.array([n.row for n in nodes]), np.array([n.bias for n in nodes])
            edges = [np.concatenate(column) for column in list(zip(*nodes, strict=True))[2:]]
            ids = table["id"][table.offsets[genome] : table.offsets[genome + 1]]
            owner = np.full(len(nodes), genome)
            if encoding.fixed_slots:
                defaults = encoding.schema["nodes"].defaults
                fresh = {name: defaults[name] for name in ("gain", "activation", "aggregation")}
                born = population.generation[owner]
                edits.set("nodes", owner, rows, bias=biases, born=born, **fresh)
                owners = np.full(len(edges[0]), genome)
                slots = find_edges(population, owners, *edges[:2])
                edits.set("edges", owners, slots, enabled=True, weight=edges[2], born=born[0])
            else:
                for _ in nodes:
                    ids = np.append(ids, name_node(ids, key.item() >> 1, encoding.inputs, 0))
                edits.add("nodes", owner, id=ids[rows], bias=biases)
                columns = dict(zip(("source", "target", "weight"), edges, strict=True))
                edits.add("edges", np.full(len(edges[0]), genome), **columns)
            edits.note("added", owner, ids[rows])
        return edits

    def _nodes(
        self, batch: Batch, genome: int, key: Array, rows: Array, outputs: Array, room: int
    ) -> Iterator[_Node]:
        encoding, wanted = wired(batch), batch.context.of(genome).get("nodes", self.count)
        if not (isinstance(wanted, int | np.integer) and 0 < wanted <= _MOST_NODES):
            raise MutatisError(
                f"silent_node: the context `nodes` must be a whole number from 1 to {_MOST_NODES}, "
                f"got {wanted!r:.40}."
            )
        fan_in, loops = min(self.fan_in, encoding.inputs), int(encoding.self_loops and room > 2)
        count = min(int(wanted), len(rows), max(room // (fan_in + len(outputs) + loops), 1))
        outputs = outputs[: room // count - loops - 1]
        fan_in = min(fan_in, room // count - loops - len(outputs))
        scale = 1.0 if encoding.fixed_slots else encoding.scale_of("edges")
        for turn, row in enumerate(rows[:count].tolist()):
            keys = derive(derive(key, turn) + np.arange(encoding.inputs + 1, dtype=np.uint64), 0)
            shares, normals = draw_each(keys)
            values = normals * (self.sigma * scale / np.sqrt(fan_in))
            inputs = np.sort(shares[:-1].argsort(kind="stable")[:fan_in])
            targets = np.append(outputs, np.full(loops, row))
            yield _Node(
                row,
                values[-1] * _BIAS_SHARE if encoding.biases else 0.0,
                np.append(inputs, np.full(len(targets), row)),
                np.append(np.full(fan_in, row), targets),
                np.append(values[inputs], np.zeros(len(targets))),
            )


def _openings(batch: Batch) -> Iterator[tuple[Array, Array, int]]:
    """For each genome: the rows that new nodes could take, its summing outputs, and its room."""
    encoding, population = wired(batch), batch.population
    nodes, sums = population.tables["nodes"], summing(population)
    node_room, edge_room = (encoding.room(batch, table) for table in ("nodes", "edges"))
    free = _free_slots(batch, encoding) if isinstance(encoding, Masked) else None
    for place, genome in enumerate(batch.genomes.tolist()):
        start, stop = nodes.offsets[genome : genome + 2]
        outputs = encoding.inputs + sums[start + encoding.inputs :][: encoding.outputs].nonzero()[0]
        rows = (
            stop - start + np.arange(_MOST_NODES) if free is None else free[start:stop].nonzero()[0]
        )
        room = np.iinfo(np.int32).max if edge_room is None else edge_room.item(place)
        most = None if node_room is None else node_room.item(place)
        yield rows[: most if room >= 2 else 0], outputs, room


def _free_slots(batch: Batch, encoding: Masked) -> Array:
    """Mark the spare nodes that have slots from the inputs and to the outputs, none frozen."""
    population, slots = batch.population, encoding.slots
    nodes, edges = population.tables["nodes"], population.tables["edges"]
    between = slots.joined[0, slots.layer] & slots.joined[slots.layer, -1]
    free = spare_nodes(population, batch.genomes) & np.tile(between, len(population))
    frozen = edges["frozen"].nonzero()[0]
    for end in ("source", "target"):
        free[nodes.offsets[edges.locate(frozen)[0]] + edges[end][frozen]] = False
    unfrozen: Array = free > nodes["frozen"]
    return unfrozen
