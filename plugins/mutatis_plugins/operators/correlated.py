"""Draw genes together, from a distribution that a controller has learnt."""

from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis import MutatisError, gene_keys
from mutatis.extension import Batch, Edits, Encoding, ParameterOperator
from mutatis.extension.settings import number, setting
from mutatis.kernels import Array, at, count_marked, inline, kernel
from mutatis_plugins.operators.gaussian import Gaussian

_ALL = np.empty(0, bool)


class Block(NamedTuple):
    """The genes of one column that a distribution covers, in the order of their rows.

    keys: shape (2, genes), as `gene_keys` has them; or the row and 0, in a table with no key.
    """

    table: str
    column: str
    keys: Array


class Normal(NamedTuple):
    """A normal distribution over the genes of some blocks, end to end, in their coordinates.

    factor: the lower Cholesky factor of the correlations, or an empty matrix if there are none.
    """

    blocks: tuple[Block, ...]
    centre: Array
    scales: Array
    factor: Array


class _Column(NamedTuple):
    offsets: Array
    keys: Array
    mutable: Array
    low: Array
    high: Array


@attrs.frozen(kw_only=True)
class Correlated(ParameterOperator):
    """Set the genes to centre + strength * scales * (factor @ normals), as CMA-ES does.

    The controller `covariance` puts that `distribution` in the context, with a row of `normals`
    for each child. Genes are matched by key, and any that the distribution lacks stay as they are.
    A value past a bound is reflected, and a whole number is rounded.

    sigma: with no distribution in the context, each gene gains N(0, sigma²) instead, times
        its scale.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real", "integer")

    sigma: float = setting(number(0), 0.1)

    def apply(self, batch: Batch, moves: Array) -> Edits:
        normal = batch.context.get("distribution")
        if normal is None:
            return self._independent(batch, moves)
        steps, population = _steps(batch, normal), batch.population
        edits, start = Edits(), 0
        tunables = {(each.table, each.column): each for each in self.tunables(population)}
        for table, column, keys in normal.blocks:
            span = slice(start, start := start + keys.shape[1])
            if (tunable := tunables.get((table, column))) is None:
                continue
            rows, limits = population.tables[table], tunable.limits
            bounds, margin = limits.in_coordinates(), 0.5 * (limits.kind == "integer")
            own = _Column(
                rows.offsets,
                population.derived(gene_keys, table),
                _ALL if tunable.mutable is None else tunable.mutable,
                np.array(bounds.low, float, ndmin=1) - margin,
                np.array(bounds.high, float, ndmin=1) + margin,
            )
            old = limits.coordinates(rows[column])
            new, block = old.copy(), (keys, normal.centre[span], normal.scales[span])
            _place(own, batch.genomes, batch.strengths, block, steps, span.start, new)
            values = limits.restore(new, old, rows[column])
            changed = count_marked(values != rows[column], rows.offsets, batch.genomes)
            edits.replace(table, column, values).count(batch.genomes, changed)
        return edits

    def _independent(self, batch: Batch, moves: Array) -> Edits:
        plain = Gaussian(
            on=tuple(self.targets(Encoding.of(batch.population.encoding))),
            rate=1,
            sigma_base=self.sigma,
            sigma_rel=0,
            reset_share=0,
            newborn_sigma=1,
        )
        return plain.apply(batch, moves)


def _steps(batch: Batch, normal: Normal) -> Array:
    """Shape (the batch's genomes, genes): each child's step, in units of the scales."""
    normals, genes = batch.context.get("normals"), sum(b.keys.shape[1] for b in normal.blocks)
    shapes = np.shape(normals), normal.centre.shape, normal.scales.shape
    wanted = (len(batch.population), genes), (genes,), (genes,)
    if shapes != wanted or normal.factor.shape not in ((0, 0), (genes, genes)):
        raise MutatisError(
            f"correlated: the distribution has {genes:,} genes, so its centre and scales need that "
            f"length, and the context needs as many `normals` for each child; got {shapes}. Pass "
            "the whole context of the controller's proposal."
        )
    own = np.asarray(normals if len(batch.genomes) == len(normals) else normals[batch.genomes])
    return correlate(normal.factor, own)


def correlate(factor: Array, normals: Array) -> Array:
    """Each row of normals times a lower triangular factor, with the same bits on any CPU."""
    normals = np.ascontiguousarray(normals, np.float32)
    if not factor.size:
        return normals
    steps = np.empty_like(normals)
    _correlate(np.ascontiguousarray(factor, float), normals, steps)
    return steps


@kernel
def _correlate(factor: Array, normals: Array, steps: Array) -> None:
    for child in range(len(normals)):
        for gene in range(len(factor)):
            total = 0.0
            for other in range(gene + 1):
                total += factor[gene, other] * normals[child, other]
            steps[child, gene] = total


@inline
def _reflected(value: float, low: float, high: float) -> float:
    if low <= value <= high or low == high:
        return min(max(value, low), high)
    # Counted from the bound that was passed, so that a far one costs no precision.
    near, far, inward = (low, high, 1.0) if value < low else (high, low, -1.0)
    width = high - low
    past = abs(value - near) % (2 * width)
    folded = near + inward * past if past <= width else far - inward * (past - width)
    return min(max(folded, low), high)


@kernel
def _place(
    column: _Column,
    genomes: Array,
    strengths: Array,
    block: tuple[Array, Array, Array],
    steps: Array,
    first: int,
    values: Array,
) -> None:
    """Write each genome's genes. Its rows and the block are both in key order, so they merge."""
    keys, centre, scales = block
    for child, genome in enumerate(genomes):
        gene, start = 0, column.offsets[genome]
        for row in range(start, column.offsets[genome + 1]):
            key = (
                (column.keys[0, row], column.keys[1, row]) if column.keys.size else (row - start, 0)
            )
            while gene < len(centre) and (keys[0, gene], keys[1, gene]) < key:
                gene += 1
            is_known = gene < len(centre) and (keys[0, gene], keys[1, gene]) == key
            if is_known and (not len(column.mutable) or column.mutable[row]):
                step = strengths[genome] * scales[gene] * steps[child, first + gene]
                slot = (row - start) * (len(column.low) > 1)
                low, high = at(column.low, slot), at(column.high, slot)
                values[row] = _reflected(centre[gene] + step, low, high)
