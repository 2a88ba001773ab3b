"""More inputs or outputs for evolved networks, so that a curriculum can go on from a champion."""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import attrs
import numpy as np

from mutatis import Genome, MutatisError, Population
from mutatis.extension import as_population
from mutatis.extension.settings import checked, whole
from mutatis.kernels import Array
from mutatis_plugins.encodings.conv import Conv
from mutatis_plugins.encodings.flat import Flat
from mutatis_plugins.encodings.graph import Graph
from mutatis_plugins.encodings.masked import Masked

Row = dict[str, Any]


def widen(
    genomes: Population | Genome, *, inputs: int | None = None, outputs: int | None = None
) -> Population:
    """The same networks, with this many inputs and outputs in all. The new ones come last.

    The old outputs stay as they were, whatever the new inputs hold. Each new port gets edges of
    weight 0, as far as the encoding's bounds and caps allow, for the search to put to use.
    """
    population = as_population(genomes, "genomes")
    old = population.encoding
    if not isinstance(old, Graph | Masked | Flat) or isinstance(old, Conv) or old.ports is None:
        raise MutatisError(
            f"widen: these {old.name} genomes have no rows of inputs and outputs. It takes graph "
            "and masked genomes, and flat ones with `layers`."
        )
    had = old.ports
    inputs, outputs = (
        least if count is None else checked("widen", name, whole(least), count)
        for name, count, least in (("inputs", inputs, had[0]), ("outputs", outputs, had[1]))
    )
    ports = _Ports(*had, inputs, outputs)
    if isinstance(old, Flat):
        return _widen_vectors(population, old, ports)
    new = attrs.evolve(old, **ports.settings(old))
    return new.encode([_widen_graph(genome.to_dict(), new, ports) for genome in population])


class _Ports(NamedTuple):
    old_inputs: int
    old_outputs: int
    inputs: int
    outputs: int

    def renumbered(self, ids: Any) -> Any:
        """Nodes' ids, once the new ports have theirs. Their order stays the same."""
        is_hidden = ids >= self.old_inputs + self.old_outputs
        shift = (ids >= self.old_inputs) * (self.inputs - self.old_inputs)
        return ids + shift + is_hidden * (self.outputs - self.old_outputs)

    @property
    def new_inputs(self) -> range:
        return range(self.old_inputs, self.inputs)

    @property
    def new_outputs(self) -> range:
        return range(self.inputs + self.old_outputs, self.inputs + self.outputs)

    def settings(self, old: Graph | Masked | Flat) -> dict[str, Any]:
        """The settings that follow from the ports."""
        added = len(self.new_inputs)
        settings: dict[str, Any] = {
            name: (*given, *[neutral] * added)
            for name, neutral in (("input_offset", 0), ("input_scale", 1))
            if len(given := getattr(old, name)) == self.old_inputs
        }
        if old.input_names:
            settings["input_names"] = *old.input_names, *(f"input {i}" for i in self.new_inputs)
        if not isinstance(old, Flat) and old.max_nodes is not None:  # It counts the ports.
            settings["max_nodes"] = old.max_nodes + added + len(self.new_outputs)
        if isinstance(old, Graph):
            return settings | {"inputs": self.inputs, "outputs": self.outputs}
        return settings | {"layers": (self.inputs, *(old.layers or ())[1:-1], self.outputs)}


def _widen_graph(genome: dict[str, Any], new: Graph | Masked, ports: _Ports) -> dict[str, Any]:
    born = {"born": genome["generation"]}
    nodes = [node | {"id": ports.renumbered(node["id"])} for node in genome["nodes"]]
    edges = [e | {n: ports.renumbered(e[n]) for n in ("source", "target")} for e in genome["edges"]]
    enabled = [(edge["source"], edge["target"]) for edge in edges if edge["enabled"]]
    bias = new.limits["nodes"].clip(np.zeros(())).item()
    nodes += [
        {"id": node, "bias": bias, **born} for node in (*ports.new_inputs, *ports.new_outputs)
    ]
    pairs = _silent_pairs(nodes, enabled, new, ports) if _holds_zero(new, "edges") else []
    room = None if new.max_edges is None else max(new.max_edges - len(enabled), 0)
    edges += [{"source": s, "target": t, "weight": 0.0, **born} for s, t in pairs[:room]]
    return genome | {"nodes": nodes, "edges": edges}


def _silent_pairs(
    nodes: Iterable[Row], enabled: list[tuple[int, int]], new: Graph | Masked, ports: _Ports
) -> list[tuple[int, int]]:
    """New inputs feed what the old ones feed, and new outputs read what the old ones read."""
    outputs = range(ports.inputs, ports.inputs + ports.outputs)
    fed = {target for source, target in enabled if source < ports.inputs}
    read = {source for source, target in enabled if target in outputs and source not in outputs}
    # A further term of 0 would change a product, a mean or a maximum.
    sums = {node["id"] for node in nodes if node.get("aggregation", "sum") == "sum"}
    if read & set(range(ports.inputs)):
        read |= set(ports.new_inputs)
    return [
        *product(sorted(read), ports.new_outputs),
        *product(ports.new_inputs, sorted(fed & sums)),
    ]


def _holds_zero(encoding: Graph | Masked | Flat, table: str) -> bool:
    return not np.any(encoding.limits[table].clip(np.zeros(())))


def _widen_vectors(population: Population, old: Flat, ports: _Ports) -> Population:
    settings = ports.settings(old)
    plain = Flat(layers=settings["layers"], recurrent=old.recurrent)
    (source, target), (sources, targets) = ports.renumbered(_genes(old)), _genes(plain)
    size = sum(settings["layers"]) + 1
    keys = targets * size + sources
    order = keys.argsort()
    places = order[keys.searchsorted(target * size + source, sorter=order)]

    def spread(values: Any, fill: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return values
        wide = np.full((*values.shape[:-1], plain.length), fill, values.dtype)
        wide[..., places] = values
        return wide

    settings |= {"scale": spread(old.scale, 1), "centre": spread(old.centre, 0)}
    if len(old.frozen):
        settings["frozen"] = places[old.frozen]
    if old.bounds is not None and any(isinstance(end, np.ndarray) for end in old.bounds):
        low, high = old.bounds
        settings["bounds"] = spread(low, min(np.min(low), 0)), spread(high, max(np.max(high), 0))
    new = attrs.evolve(old, **settings)
    zeros = new.limits["genes"].clip(np.zeros(plain.length))
    if np.delete(zeros, places).any():
        raise MutatisError(
            "widen: the new weights must be 0, which lies outside the bounds. Encode the genomes "
            "with wider bounds first."
        )
    values = population.tables["genes"]["value"].reshape(-1, old.length)
    return new.encode(spread(values, 0)).replace(generation=population.generation)


def _genes(flat: Flat) -> Array:
    """The source and the target of each gene. A bias counts as an edge from before the inputs."""
    graph = flat.as_graphs(flat.create(1, np.random.default_rng(0)))
    edges, biased = graph.tables["edges"], graph.tables["nodes"]["id"][(flat.layers or ())[0] :]
    return np.hstack([[edges["source"], edges["target"]], [np.full(len(biased), -1), biased]])
