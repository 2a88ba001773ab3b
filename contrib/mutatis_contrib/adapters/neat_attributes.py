"""How neat-python draws and mutates one attribute of a gene."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.extension import Binding
from mutatis.kernels import below, helper, inline, one_normal, uniform
from mutatis.kernels.lowlevel import branch_of


class Number(NamedTuple):
    """A weight, a bias, a response or a time constant. The fields are its config keys."""

    is_uniform: bool
    init_mean: float
    init_stdev: float
    mutate_rate: float
    mutate_power: float
    replace_rate: float
    min_value: float
    max_value: float

    @property
    def mutates(self) -> bool:
        """Whether mutation can change it."""
        return self.mutate_rate + self.replace_rate > 0

    @property
    def usual(self) -> float:
        """The mean of new genes, within the bounds."""
        return min(max(self.init_mean, self.min_value), self.max_value)


class Option(NamedTuple):
    """An activation, an aggregation or the enabled flag. A mutation may draw the same one again.

    first: the codes among which new genes draw.
    options: those among which mutation draws.
    rates: the chance of a mutation for the code 0, and for any other.
    """

    first: Any
    options: Any
    rates: tuple[float, float]

    def compiled(self) -> Option:
        """The same with arrays of codes, so that their number needs no compilation of its own."""
        return Option(np.array(self.first), np.array(self.options), self.rates)


class NodeAttributes(NamedTuple):
    """Those of a node, by their columns."""

    bias: Number
    gain: Number
    time_constant: Number
    activation: Option
    aggregation: Option

    def compiled(self, binding: Binding) -> tuple[Any, Any]:
        """The numbers, and then the options. Each is a pair of a column and an attribute."""
        columns = [binding.column("nodes", name) for name in self._fields]
        own = *self[:3], self.activation.compiled(), self.aggregation.compiled()
        pairs = tuple(zip(columns, own, strict=True))
        return pairs[:3], pairs[3:]


class EdgeAttributes(NamedTuple):
    """Those of a connection."""

    weight: Number
    enabled: Option

    def compiled(self) -> EdgeAttributes:
        """The same, as a compiled operator's constants."""
        return self._replace(enabled=self.enabled.compiled())


@inline
def _clipped(number: Number, value: float) -> float:
    return min(max(value, number.min_value), number.max_value)


@helper
def new_number(number: Number, key: Any) -> float:
    """A new gene's value."""
    if not number.is_uniform:
        return _clipped(number, number.init_mean + number.init_stdev * one_normal(key))
    low = max(number.init_mean - 2 * number.init_stdev, number.min_value)
    high = min(number.init_mean + 2 * number.init_stdev, number.max_value)
    return _clipped(number, low + (high - low) * uniform(key, 0))


@inline
def mutated_number(number: Number, value: float, key: Any) -> float:
    """The value after one mutation."""
    chance = uniform(key, 1)
    if chance < number.mutate_rate:
        return _clipped(number, value + number.mutate_power * one_normal(key))
    return new_number(number, key) if chance < number.mutate_rate + number.replace_rate else value


@inline
def new_code(option: Option, key: Any) -> Any:
    """A new gene's code."""
    return option.first[below(key, 0, len(option.first))]


@inline
def mutated_code(option: Option, code: Any, key: Any) -> Any:
    """The code after one mutation."""
    if uniform(key, 1) < (option.rates[1] if code else option.rates[0]):
        return option.options[below(key, 0, len(option.options))]
    return np.int64(code)


@inline
def key_of_cell(key: Any, column: int, row: Any) -> Any:
    """The key that one attribute of one gene draws from."""
    return branch_of(branch_of(key, column), row)
