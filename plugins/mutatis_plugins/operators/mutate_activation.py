"""Give one node another activation."""

from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits
from mutatis.extension.settings import flag, setting
from mutatis.kernels import Array
from mutatis.kernels.rows import count_marked, find_marked
from mutatis_plugins.functions import ACTIVATIONS
from mutatis_plugins.operators.structure import StructureOperator, wired


@attrs.frozen(kw_only=True)
class MutateActivation(StructureOperator):
    """Change one node's activation to another from the encoding's pool, and nothing else.

    pin_outputs: whether the outputs keep theirs.
    """

    exhausted: ClassVar[str] = "no unfrozen node could take another activation from the pool"

    pin_outputs: bool = setting(flag, False)

    def candidates(self, batch: Batch) -> Candidates:
        encoding, nodes = wired(batch), batch.population.tables["nodes"]
        pool = np.unique([ACTIVATIONS.index(name) for name in encoding.activation_pool])
        first = encoding.inputs + encoding.outputs * self.pin_outputs
        open_nodes = encoding.active_nodes(batch.population) & (nodes["id"] >= first)
        marks = (open_nodes[:, None] & (nodes["activation"][:, None] != pool)).ravel()
        offsets = nodes.offsets * len(pool)

        def select(places: Array, ranks: Array) -> Array:
            rows, choices = np.divmod(
                find_marked(marks, offsets, batch.genomes[places], ranks), len(pool)
            )
            return np.column_stack([rows, pool[choices]])

        return Candidates(count_marked(marks, offsets, batch.genomes), select)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        return Edits().set("nodes", batch.genomes, moves[:, 0], activation=moves[:, 1])

    def loci(self, batch: Batch, moves: Array) -> Array:
        return np.column_stack([super().loci(batch, moves[:, :1]), moves[:, 1]])

    def show(self, locus: list[int]) -> Any:
        return [locus[0], ACTIVATIONS[locus[1]]]
