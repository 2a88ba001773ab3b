"""What operators share that draw a new value from one gene, and perhaps from its mate's."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
from numba import types

from mutatis.extension import Binding, Limits
from mutatis.kernels import Array, Workspace, at, inline, size, strength, uniform
from mutatis.kernels.lowlevel import (
    branch_of,
    by_type,
    coordinate_of,
    domain_of,
    input_rows,
    logarithm,
    peek,
    put,
    read_mate,
    same_bits,
    value_at,
    word,
)
from mutatis_plugins.operators.gene_engine import (
    GeneOperator,
    Samplers,
    Target,
    mutable_rows,
)

_laws: dict[type, Callable[..., Any]] = {}


class Gene(NamedTuple):
    """What a distribution is given. `mate` is the gene's own value if the mate lacks the gene."""

    value: float
    mate: float
    low: float
    high: float
    scale: float
    strength: float
    key: Any  # For this gene's random numbers.
    shared_normal: float  # The same for all the genes of a child.


def distribution(settings: type) -> Callable[[Callable[..., Any]], Any]:
    """Make `function(settings, gene)` the distribution for settings of this named tuple."""
    return lambda function: _laws.setdefault(settings, inline(function))


@by_type
def _follow(settings: Any, gene: Any) -> Any:
    function = _laws[settings.instance_class]
    return lambda settings, gene: function(settings, gene)


@inline
def point_in_disc(key: Any) -> tuple[Any, Any]:
    """One coordinate of a uniform point in the unit disc, and its squared distance from 0."""
    turn = 0
    while True:
        x, y = 2 * uniform(key, turn) - 1, 2 * uniform(key, turn + 1) - 1
        if 0 < x * x + y * y < 1:
            return x, x * x + y * y
        turn += 2


@inline
def normal(key: Any) -> Any:
    """A standard normal number, by Marsaglia's polar method."""
    x, square = point_in_disc(key)
    return x * np.sqrt(-2 * logarithm(square) / square)


class _Column(NamedTuple):
    """What the sampler knows of a column. Its limits are one number, or one for each row."""

    target: Target
    settings: Any
    lows: Array
    highs: Array
    scales: Array
    converts: bool
    whole: bool
    is_float32: bool
    mates: Any  # The inputs that match rows to the mate's, and flag its expressed ones; or None.


@attrs.frozen(kw_only=True)
class Genewise(GeneOperator):
    """A parameter operator that chooses genes by chance, and draws each from a `distribution`.

    It works in coordinates. A whole number is then rounded up or down by chance, so that small
    steps are not lost.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real", "integer")

    @abstractmethod
    def settings(self) -> tuple[float, ...]:
        """The named tuple for its distribution."""

    def nanoseconds_a_row(self) -> float:
        return 2 + 20 * max(self.gene_rate(), 0)

    def samplers(
        self, binding: Binding, names: tuple[str, str], target: Target, limits: Limits
    ) -> Samplers:
        inner, mates = limits.in_coordinates(), None
        low, high, scale = (np.array(each, float, ndmin=1) for each in (*inner[:2], inner.scale))
        if self.needs_mates:
            mates = binding.matches(names[0]), binding.mates_expressed(names[0])
        kind = not limits.is_linear, limits.kind == "integer", inner.low.dtype == np.float32
        column = _Column(target, self.settings(), low, high, scale, *kind, mates)
        return Samplers(binding.routine(_rewrite, column))


@inline
def _of_row(limit: Array, row: Any) -> Any:
    return at(limit, row if len(limit) > 1 else 0)


@inline
def _coordinate(genome: Workspace, own: _Column, value: Any) -> Any:
    return coordinate_of(domain_of(genome, own.target.column), value) if own.converts else value


@by_type
def _in_mate(mates: Any, genome: Any, own: Any, row: Any, otherwise: Any) -> Any:
    """The coordinate of the mate's gene, if the mate expresses one that matches this row."""

    def look_up(mates: Any, genome: Any, own: Any, row: Any, otherwise: Any) -> Any:
        by_key, matches = input_rows(genome, mates[0], own.target.table, np.int32)
        value = read_mate(genome, own.target.column, matches[row] if by_key else row, mates[1])
        return _coordinate(genome, own, value) if value == value else otherwise

    if mates == types.none:
        return lambda mates, genome, own, row, otherwise: otherwise
    return look_up


@inline
def _rewrite(genome: Workspace, own: _Column, rate_bits: int, child_key: int) -> Any:
    table, column, rate = own.target.table, own.target.column, same_bits(rate_bits, np.float64)
    key, shared = branch_of(child_key, own.target.branch), normal(np.uint64(child_key))
    is_masked, mutable = mutable_rows(genome, table, own.target.mutable)
    changed = 0
    for row in range(size(genome, table)):
        if uniform(key, 2 * row) >= rate or (is_masked and not mutable[row]):
            continue
        value = _coordinate(genome, own, peek(genome, column, row))
        mate, own_key = _in_mate(own.mates, genome, own, row, value), word(key, 2 * row + 1)
        low, high, scale = _of_row(own.lows, row), _of_row(own.highs, row), _of_row(own.scales, row)
        gene = Gene(value, mate, low, high, scale, strength(genome), own_key, shared)
        new = _follow(own.settings, gene)
        if own.whole:
            new = np.floor(new + uniform(own_key, -1))
        if new != new:  # A step between the ends of the floats can overflow.
            continue
        new = min(max(new, low), high)
        if own.is_float32:
            new = np.float64(np.float32(new))
        if new != value:
            put(
                genome,
                column,
                row,
                value_at(domain_of(genome, column), new) if own.converts else new,
            )
            changed += 1
    return changed
