"""Join two nodes."""

from typing import ClassVar

import attrs

from mutatis.extension import Batch, Candidates, Edits
from mutatis.extension.settings import choice, interval, number, setting
from mutatis.kernels import Array
from mutatis.kernels.noise import NORMAL, UNIFORM, draw_each
from mutatis_plugins.operators.structure import StructureOperator, wired
from mutatis_plugins.topology.open_pairs import open_pairs


@attrs.frozen(kw_only=True)
class AddEdge(StructureOperator):
    """Add an edge with a small weight, or enable a disabled one, wherever that is legal.

    In a feed-forward network an output is never the source.

    distribution: of the weight: "normal" or "uniform".
    sigma: the normal's standard deviation.
    weight_range: the uniform's range.
    """

    grows: ClassVar[tuple[str, ...]] = ("edges",)
    exhausted: ClassVar[str] = "every pair that could be joined is joined already"

    distribution: str = setting(choice("normal", "uniform"), "normal")
    sigma: float = setting(number(0), 0.05)
    weight_range: tuple[float, float] = setting(interval, (-0.1, 0.1))

    def candidates(self, batch: Batch) -> Candidates:
        sizes = wired(batch).sizes(batch.population)
        return self.within_caps(batch, open_pairs(batch.population, batch.genomes, sizes))

    def apply(self, batch: Batch, moves: Array) -> Edits:
        if self.distribution == "normal":
            weights = self.sigma * draw_each(batch.keys)[NORMAL]
        else:
            low, high = self.weight_range
            weights = low + (high - low) * draw_each(batch.keys)[UNIFORM]
        edits = Edits()
        wired(batch).connect(edits, batch, moves[:, 0], moves[:, 1], weights)
        return edits
