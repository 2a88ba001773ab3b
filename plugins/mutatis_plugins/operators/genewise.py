"""What operators share that draw a new value from one gene, and perhaps from its mate's."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from mutatis.extension import Batch, Edits, ParameterOperator
from mutatis.extension.parameter import Tunable
from mutatis.genome.matching import match_rows
from mutatis.kernels import Array, at, inline, kernel, spread, uniform
from mutatis.kernels.compiler import by_type
from mutatis.kernels.keys import word
from mutatis.kernels.powers import logarithm
from mutatis.kernels.rows import read_only

_ALL = read_only(np.empty(0, bool))
_BY_PLACE = np.empty(0, np.int32)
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


class _Side(NamedTuple):
    offsets: Array
    values: Array
    open_rows: Array


@attrs.frozen(kw_only=True)
class Genewise(ParameterOperator):
    """A parameter operator that chooses genes by chance, and draws each from a `distribution`.

    It works in coordinates. A whole number is then rounded up or down by chance, so that small
    steps are not lost.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real", "integer")

    @abstractmethod
    def settings(self) -> tuple[float, ...]:
        """The named tuple for its distribution."""

    @abstractmethod
    def gene_rate(self) -> float | None:
        """The chance that a gene is chosen. None is one over the genome's mutable genes."""

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, genomes, rate = batch.population, batch.genomes, self.gene_rate()
        tunables, changed = list(self.tunables(population)), np.zeros(len(genomes), np.int64)
        counts: Any = 1 if rate is not None else sum(each.count(batch) for each in tunables)
        rates = np.full(len(genomes), 1.0 if rate is None else rate) / counts
        mates = batch.mates if self.needs_mates else None
        matches = match_rows(population, mates, genomes) if mates else {}
        edits = Edits().count(genomes, changed)
        for branch, tunable in enumerate(tunables):
            ours = theirs = _side(population, tunable, tunable.mutable)
            if mates:
                theirs = _side(mates, tunable, population.encoding.expressed(mates, tunable.table))
            limits, match = tunable.limits.in_coordinates(), matches.get(tunable.table)
            children = ours.values.copy()
            spread(
                _rewrite,
                len(genomes),
                len(children) * len(genomes) / len(population) * (2 + 20 * rates.item(0)),
                self.settings(),
                ours,
                theirs,
                _BY_PLACE if match is None else match,
                np.array(limits.low, ndmin=1),
                np.array(limits.high, ndmin=1),
                np.array(limits.scale, ndmin=1),
                read_only(np.array(genomes)),
                np.array(batch.keys),
                batch.strengths[genomes],
                rates,
                branch,
                tunable.limits.kind == "integer",
                children,
                changed,
            )
            tunable.move(edits, batch, ours.values, children)
        return edits


def _side(population: Any, tunable: Tunable, open_rows: Array | None) -> _Side:
    table = population.tables[tunable.table]
    marks = _ALL if open_rows is None else read_only(open_rows.view())
    return _Side(table.offsets, read_only(tunable.limits.coordinates(table[tunable.column])), marks)


@inline
def _is_open(side: _Side, row: Any) -> Any:
    return not len(side.open_rows) or at(side.open_rows, row)


@inline
def _of_row(limit: Array, place: Any) -> Any:
    return np.float64(at(limit, place if len(limit) > 1 else 0))


@kernel
def _rewrite(
    settings: Any,
    ours: _Side,
    theirs: _Side,
    match: Array,
    lows: Array,
    highs: Array,
    scales: Array,
    genomes: Array,
    keys: Array,
    strengths: Array,
    rates: Array,
    branch: int,
    whole: bool,
    children: Array,
    changed: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        genome, key, shared = genomes[i], word(keys[i], -2 - branch), normal(keys[i])
        first, other = ours.offsets[genome], theirs.offsets[genome]
        others = theirs.offsets[genome + 1] - other
        for place in range(ours.offsets[genome + 1] - first):
            row = first + place
            if uniform(key, 2 * place) >= rates[i] or not _is_open(ours, row):
                continue
            value = mate = np.float64(at(ours.values, row))
            found = at(match, row) if len(match) else place
            if 0 <= found < others and _is_open(theirs, other + found):
                mate = np.float64(at(theirs.values, other + found))
            low, high, scale = _of_row(lows, place), _of_row(highs, place), _of_row(scales, place)
            own_key = word(key, 2 * place + 1)
            new = _follow(
                settings, Gene(value, mate, low, high, scale, strengths[i], own_key, shared)
            )
            if whole:
                new = np.floor(new + uniform(own_key, -1))
            if new == new:  # A step between the ends of the floats can overflow.
                children[row] = min(max(new, low), high)
                changed[i] += children[row] != value
