"""A fixed largest network, of which a mask chooses a part."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import MutatisError, Population, Violation
from mutatis.extension import Blueprint, Encoding, Rows, Table
from mutatis.extension.settings import flag, setting, several
from mutatis.kernels import Array, count_marked
from mutatis_plugins.encodings.layers import WIDTH, Layers, count_slots, lay_out
from mutatis_plugins.encodings.wired import WIRINGS, Wired
from mutatis_plugins.topology.liveness import spare_nodes
from mutatis_plugins.topology.wiring import Wiring


@attrs.frozen(kw_only=True)
class Masked(Wired):
    """A graph on fixed slots: structural moves flip bits of a mask, and no genome changes length.

    A hidden node with no enabled edge is spare, and a split wakes the lowest one that fits.
    Values are scaled by 1/sqrt(fan-in). A recurrent network also has slots within each layer.

    layers: the widths, from the inputs to the outputs.
    skip: whether there are slots from each layer to all later ones, or only to the next.
    wiring: founders' edges: "full" or "sparse" from inputs to outputs, "none", or "layers" from
        each layer to the next. By default "full", or "layers" where there are no skip links.
    """

    rules_ignore_values: ClassVar[bool] = True
    fixed_slots: ClassVar[bool] = True

    layers: tuple[int, ...] = setting(several(WIDTH, least=2))
    skip: bool = setting(flag, True)
    wiring: str | None = setting(WIRINGS, None)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        count_slots(self.layers, **self._joins)
        if not self.skip and len(self.layers) > 2 and self.wiring in ("full", "sparse"):
            raise MutatisError(
                f"{self.name}: {self.wiring} wiring joins inputs to outputs, which needs skip "
                'links. Set skip=true, or wiring="layers".'
            )

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return self.layers[0]

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return self.layers[-1]

    @cached_property
    def slots(self) -> Layers:
        """Every edge that a genome could enable."""
        return lay_out(self.layers, **self._joins)

    @property
    def least_rows(self) -> int:
        """The rows that every genome has."""
        return count_slots(self.layers, **self._joins) + sum(self.layers)

    @property
    def _joins(self) -> dict[str, bool]:
        return {"skip": self.skip, "lateral": self.recurrent, "self_loops": self.self_loops}

    def scale_of(self, table: str) -> Any:
        scale = 1 / np.sqrt(self.slots.fan_in())
        return scale[self.slots.target] if table == "edges" else scale

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        return (
            cls(layers=(2, 2, 2, 1)),
            cls(layers=(1, 3, 1), recurrent=True, max_edges=5),
        )

    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        source, target, layer, _ = self.slots
        nodes = self.founder_nodes(count, len(layer), rng)
        wiring = self.wiring or ("full" if self.skip else "layers")
        enabled = np.zeros((count, len(source)), bool)
        if wiring == "layers":
            enabled[:] = layer[target] == layer[source] + 1
        elif wiring != "none":
            direct = (layer[source] == 0) & (layer[target] == len(self.layers) - 1)
            enabled[:, direct] = self.direct_wiring(wiring, count, rng)
            enabled |= (
                (source == target) & (layer[target] == len(self.layers) - 1) & (wiring == "full")
            )
        edges = self.new_table(
            "edges",
            np.full(count, len(source)),
            rng,
            source=np.tile(source, count),
            target=np.tile(target, count),
            weight=self.limits["edges"].draw(rng, enabled.shape),
            enabled=enabled.ravel(),
        )
        return {"nodes": nodes, "edges": edges}

    def complete(self, genome: Rows) -> Rows:
        slots = list(zip(self.slots.source.tolist(), self.slots.target.tolist(), strict=True))
        listed = dict.fromkeys((edge["source"], edge["target"]) for edge in genome["edges"])
        if strays := sorted(listed.keys() - slots):
            raise MutatisError(
                "the layers have no slot for the edge {}→{}. ".format(*strays[0])
                + "Remove it, or use the graph encoding."
            )
        ids = {node["id"] for node in genome["nodes"]}
        nodes = [{"id": i} for i in range(len(self.slots.layer)) if i not in ids]
        off = {"weight": self.limits["edges"].clip(np.zeros(())), "enabled": False}
        edges = [{"source": s, "target": t, **off} for s, t in slots if (s, t) not in listed]
        return super().complete(
            {"nodes": genome["nodes"] + nodes, "edges": genome["edges"] + edges}
        )

    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]:
        yield from super().violations(population, genomes)
        expected = {
            ("nodes", "id"): np.arange(len(self.slots.layer)),
            ("edges", "source"): self.slots.source,
            ("edges", "target"): self.slots.target,
        }
        for (name, column), slots in expected.items():
            table = population.tables[name]
            wrong = table.sizes != len(slots)
            if not wrong.any():
                wrong = (table[column].reshape(-1, len(slots)) != slots).any(axis=1)
            for genome in np.flatnonzero(wrong).tolist():
                message = f"the {name} must be exactly those of the layers {list(self.layers)}"
                yield Violation(genome, f"{name}.{column}", "slots", message)

    def not_spare(self, population: Population, nodes: Array) -> Array:
        return nodes > spare_nodes(population, np.arange(len(population)))

    def count(self, population: Population, table: str, genomes: Array) -> Array:
        counts = super().count(population, table, genomes)
        if table == "nodes":
            offsets = population.tables["nodes"].offsets
            counts = counts - count_marked(spare_nodes(population, genomes), offsets, genomes)
        return counts

    def wiring_of(self, blueprint: Blueprint) -> Wiring:
        layer, joined = self.slots.layer.astype(np.int64), self.slots.joined.astype(bool)
        return super().wiring_of(blueprint)._replace(layer=layer, joined=joined)
