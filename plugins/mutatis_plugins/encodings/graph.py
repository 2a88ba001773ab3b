"""Networks whose nodes and edges come and go."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs
import numpy as np

from mutatis import Choice, Integer, MutatisError, Real
from mutatis.extension import Encoding, Table
from mutatis.extension.settings import number, setting, several, whole
from mutatis.kernels import Array
from mutatis_plugins.encodings.flat_settings import LARGEST_SCALE
from mutatis_plugins.encodings.layers import WIDTH, lay_out
from mutatis_plugins.encodings.wired import WIRINGS, Wired

MOST_PORTS = 1_000_000


@attrs.frozen(kw_only=True)
class Graph(Wired):
    """Nodes and edges that come and go, as in NEAT.

    A node computes activation(bias + gain * aggregation(weighted inputs)).

    inputs: how many; they have the ids from 0.
    outputs: how many; they have the next ids.
    wiring: founders' edges: "full" or "sparse" from inputs to outputs, "none", or "layers".
        With self_loops, "full" also joins each output to itself.
    hidden: with layers wiring, the widths of the hidden layers.
    scale: the usual size of a value. It multiplies sigma_base, and the reset and starting ranges.
    """

    inputs: int = setting(whole(1, MOST_PORTS))  # type: ignore[misc]
    outputs: int = setting(whole(1, MOST_PORTS))  # type: ignore[misc]
    wiring: str = setting(WIRINGS, "full")
    hidden: tuple[int, ...] = setting(several(WIDTH), ())
    scale: float = setting(number(0, LARGEST_SCALE), 1.0)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.hidden and self.wiring != "layers":
            raise MutatisError(f'{self.name}: hidden layers need wiring="layers". Set that too.')

    @property
    def least_rows(self) -> int:
        """The rows that every genome has."""
        return self.inputs + self.outputs

    def scale_of(self, table: str) -> float:
        return self.scale

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        return (
            cls(inputs=2, outputs=1),
            cls(inputs=1, outputs=2, dtype="float64", bounds=(-0.5, 0.5), max_edges=5, max_nodes=6),
            cls(inputs=1, outputs=1, recurrent=True, self_loops=True),
            cls(
                inputs=2,
                outputs=1,
                node_genes={"tau": Real(0.1, 5, log=True), "kind": Integer(0, 3, mutable=False)},
                edge_genes={"rule": Choice(["a", "b", "c"])},
            ),
        )

    def founder_layers(self) -> tuple[Sequence[int], str]:
        """The widths of founders' hidden layers, and their wiring."""
        return self.hidden, self.wiring

    @cached_property
    def _founder_slots(self) -> tuple[Array, Array, int]:
        """The sources and targets of the edges that a founder may have, and its nodes."""
        hidden, wiring = self.founder_layers()
        source, target, layer, _ = lay_out([self.inputs, *hidden, self.outputs])
        if self.self_loops and wiring == "full":
            # An output's own edge sorts last among those into it.
            ends, outputs = self.inputs * np.arange(1, self.outputs + 1), np.unique(target)
            source, target = np.insert(source, ends, outputs), np.insert(target, ends, outputs)
        return source, target, len(layer)

    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        (source, target, size), wiring = self._founder_slots, self.founder_layers()[1]
        nodes = self.founder_nodes(count, size, rng)
        if wiring in ("layers", "full"):
            wired = np.ones((count, len(source)), bool)
        else:
            wired = self.direct_wiring(wiring, count, rng)
        chosen = wired.nonzero()[1]
        edges = self.new_table(
            "edges",
            wired.sum(axis=1),
            rng,
            source=source[chosen],
            target=target[chosen],
            weight=self.limits["edges"].draw(rng, (len(chosen), 1)),
        )
        return {"nodes": nodes, "edges": edges}
