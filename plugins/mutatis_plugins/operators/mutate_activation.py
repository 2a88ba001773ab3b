"""Give one node another activation."""

from functools import cache
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits
from mutatis.extension.settings import flag, setting
from mutatis.kernels import Array
from mutatis.kernels.rows import count_marked, find_marked
from mutatis_plugins.functions import ACTIVATIONS
from mutatis_plugins.operators.structure import StructureOperator, wired


@cache
def _alternatives(pool: tuple[str, ...], names: tuple[str, ...]) -> tuple[Array, Array]:
    """The pool's codes; and which of them a node may take: none, then a row for each activation."""
    offered, codes = (
        np.unique([names.index(n.lower()) for n in pool]),
        np.arange(-1, len(names))[:, None],
    )
    return offered, (codes != offered) & (codes >= 0)


@attrs.frozen(kw_only=True)
class MutateActivation(StructureOperator):
    """Change one node's activation to another from the encoding's pool, and nothing else.

    Where `node_genes` gives the activation a domain, its options are the pool.

    pin_outputs: whether the outputs keep theirs.
    """

    exhausted: ClassVar[str] = "no unfrozen node could take another activation from the pool"

    pin_outputs: bool = setting(flag, False)

    def candidates(self, batch: Batch) -> Candidates:
        encoding, nodes = wired(batch), batch.population.tables["nodes"]
        offered = getattr(
            encoding.node_genes.get("activation"), "options", encoding.activation_pool
        )
        pool, alternatives = _alternatives(offered, encoding.activation_names)
        first = encoding.inputs + encoding.outputs * self.pin_outputs
        open_nodes = encoding.active_nodes(batch.population) & (nodes["id"] >= first)
        marks = alternatives.take((nodes["activation"] + np.int16(1)) * open_nodes, axis=0).ravel()
        offsets = nodes.offsets * len(pool)

        def select(places: Array, ranks: Array) -> Array:
            found = find_marked(marks, offsets, batch.genomes[places], ranks)
            rows, choices = np.divmod(found, len(pool))
            return np.column_stack([rows, pool[choices]])

        return Candidates(count_marked(marks, offsets, batch.genomes), select)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        return Edits().set("nodes", batch.genomes, moves[:, 0], activation=moves[:, 1])

    def loci(self, batch: Batch, moves: Array) -> Array:
        codes, encoding = moves[:, 1], wired(batch)
        if encoding.activations:  # Records outlive the encoding that gives these codes a meaning.
            codes = np.array(encoding.activation_names, object)[codes]
        return np.column_stack([super().loci(batch, moves[:, :1]), codes])

    def show(self, locus: list[Any]) -> Any:
        return locus if isinstance(locus[1], str) else [locus[0], ACTIVATIONS[locus[1]]]
