"""Move a mask's weakest edges elsewhere."""

from typing import ClassVar, cast

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits, Encoding
from mutatis.extension.settings import number, probability, setting
from mutatis.kernels import Array, derive, draw_each
from mutatis.kernels.lowlevel import NORMAL
from mutatis_plugins.encodings.masked import Masked
from mutatis_plugins.operators.structure import StructureOperator


@attrs.frozen(kw_only=True)
class PruneRegrow(StructureOperator):
    """Disable a mask's weakest edges, and enable as many others at random, as in sparse
    evolutionary training (Mocanu and others, 2018).

    Each node keeps its strongest edge on a shortest path from the inputs, and one to the outputs,
    so none is stranded. No spare node wakes. The record lists the edges `pruned` and `regrown`.

    share: of the enabled edges; at least one moves.
    sigma: the standard deviation of a new weight.
    """

    exhausted: ClassVar[str] = "no edge can be spared, or no slot between live nodes is free"

    share: float = setting(probability, 0.2)
    sigma: float = setting(number(0), 0.05)

    def misfit(self, encoding: Encoding) -> str | None:
        return None if isinstance(encoding, Masked) else "it moves bits of a mask, so use masked"

    def candidates(self, batch: Batch) -> Candidates:
        weak, free, _ = _slots(batch)
        return Candidates.one_where(weak.sum(axis=1) * free.sum(axis=1) > 0)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        weak, free, by_size = _slots(batch)
        wanted = np.maximum(np.rint(self.share * _grid(batch, "enabled").sum(axis=1)), 1)
        counts = np.minimum(wanted, np.minimum(weak.sum(axis=1), free.sum(axis=1)))
        slots = derive(np.arange(weak.shape[1], dtype=np.uint64), 0)
        keys = derive((batch.keys[:, None] ^ slots).ravel(), 0).reshape(weak.shape)
        places, pruned = _first(weak, by_size, counts)
        regrown = _first(free, keys.argsort(axis=1, kind="stable"), counts)[1]
        genomes, layers = batch.genomes[places], cast(Masked, batch.population.encoding).slots
        weights = self.sigma * draw_each(derive(keys[places, regrown], 0))[NORMAL]
        born = batch.population.generation[genomes]
        edits = Edits().set("edges", genomes, pruned, enabled=False)
        edits.set("edges", genomes, regrown, enabled=True, weight=weights, born=born)
        for name, rows in (("pruned", pruned), ("regrown", regrown)):
            edits.note(name, genomes, np.column_stack([layers.source[rows], layers.target[rows]]))
        return edits


def _grid(batch: Batch, column: str) -> Array:
    """Shape (genomes, slots): a column of the edges. All masked genomes have the same rows."""
    population = batch.population
    return population.tables["edges"][column].reshape(len(population), -1)[batch.genomes]


def _slots(batch: Batch) -> tuple[Array, Array, Array]:
    """The slots that may be pruned, those that may be regrown, and all of them by weight."""
    encoding = cast(Masked, batch.population.encoding)
    source, target, layer, _ = encoding.slots
    enabled, frozen = _grid(batch, "enabled"), _grid(batch, "frozen")
    by_size = abs(_grid(batch, "weight")).argsort(axis=1, kind="stable")
    ranks, last = by_size.argsort(axis=1) * enabled + enabled, len(encoding.layers) - 1
    feeding, fed = _spanning(ranks, source, target, layer == 0)
    draining, drained = _spanning(ranks, target, source, layer == last)
    usable = (fed & drained) | (layer == 0) | (layer == last)
    free = ~enabled & ~frozen & usable[:, source] & usable[:, target]
    return enabled & ~(frozen | feeding | draining), free, by_size


def _spanning(ranks: Array, tails: Array, heads: Array, roots: Array) -> tuple[Array, Array]:
    """Breadth first from the roots: the best-ranked edge into each node, and the nodes reached."""
    reached, kept = np.tile(roots, (len(ranks), 1)), np.zeros(ranks.shape, bool)
    order = heads.argsort(kind="stable")
    nodes, starts = np.unique(heads[order], return_index=True)
    while (offers := ranks * (reached[:, tails] & ~reached[:, heads])).any():
        best = np.zeros(reached.shape, ranks.dtype)
        best[:, nodes] = np.maximum.reduceat(offers[:, order], starts, axis=1)
        kept |= (offers > 0) & (offers == best[:, heads])
        reached |= best > 0
    return kept, reached


def _first(marks: Array, order: Array, counts: Array) -> tuple[Array, Array]:
    """(place in the batch, slot) of each genome's first `count` marked slots in an order."""
    ordered = np.take_along_axis(marks, order, axis=1)
    places, nth = (ordered & (ordered.cumsum(axis=1) <= counts[:, None])).nonzero()
    return places, order[places, nth]
