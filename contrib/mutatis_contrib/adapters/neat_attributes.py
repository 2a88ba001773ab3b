"""How neat-python draws, mutates and crosses the attributes of genes, for a batch at once."""

from collections.abc import Iterator
from typing import ClassVar, TypeAlias

import attrs
import numpy as np

from mutatis.extension import Batch, Candidates, Edits, Operator, match_rows
from mutatis.kernels import Array, derive, draw_each, draw_rows
from mutatis_contrib.adapters.neat_paths import on_cycle
from mutatis_plugins.operators.structure import wired


@attrs.frozen(kw_only=True)
class Number:
    """A weight, a bias, a response or a time constant. The fields are its config keys."""

    init_mean: float
    init_stdev: float
    uniform: bool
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

    @property
    def constant(self) -> float | None:
        """The value of every new gene, if they all have the same."""
        return None if self.init_stdev else self.usual

    def fresh(self, uniform: Array, normal: Array) -> Array:
        """Values for new genes, given a uniform and a normal number for each."""
        if not self.uniform:
            return self.clip(self.init_mean + self.init_stdev * normal)
        low = max(self.init_mean - 2 * self.init_stdev, self.min_value)
        high = min(self.init_mean + 2 * self.init_stdev, self.max_value)
        return self.clip(low + (high - low) * uniform)

    def mutated(self, values: Array, uniform: Array, normal: Array) -> Array:
        """The values after one mutation."""
        moved = uniform < self.mutate_rate
        values = self.clip(values + self.mutate_power * normal * moved)
        if (width := min(self.replace_rate, 1 - self.mutate_rate)) > 0:
            rows = ((uniform < self.mutate_rate + width) > moved).nonzero()[0]
            values[rows] = self.fresh((uniform[rows] - self.mutate_rate) / width, normal[rows])
        return values

    def clip(self, values: Array) -> Array:
        """The values within the bounds."""
        clipped: Array = np.minimum(np.maximum(values, self.min_value), self.max_value)
        return clipped


@attrs.frozen(kw_only=True)
class Option:
    """An activation, an aggregation or the enabled flag. A mutation may draw the same one again.

    first: the codes among which new genes draw.
    options: those among which mutation draws.
    rates: the chance of a mutation for the code 0, and for any other.
    """

    first: tuple[int, ...]
    options: tuple[int, ...]
    rates: tuple[float, float]

    @property
    def mutates(self) -> bool:
        """Whether mutation can change it."""
        return max(self.rates) > 0

    @property
    def constant(self) -> int | None:
        """The code of every new gene, if they all have the same."""
        return self.first[0] if len(self.first) == 1 else None

    def fresh(self, uniform: Array, normal: Array) -> Array:
        """Codes for new genes."""
        return _pick(self.first, uniform)

    def mutated(self, values: Array, uniform: Array, normal: Array) -> Array:
        """The codes after one mutation."""
        rates = np.where(values, self.rates[1], self.rates[0])
        rows, values = (uniform < rates).nonzero()[0], values.copy()
        values[rows] = _pick(self.options, uniform[rows] / np.minimum(rates[rows], 1))
        return values


def _pick(codes: tuple[int, ...], uniform: Array) -> Array:
    picked: Array = np.array(codes)[(uniform * len(codes)).astype(int)]
    return picked


Attributes: TypeAlias = tuple[tuple[str, Number | Option], ...]  # Those of one table, by column.


def fresh_cells(attributes: Attributes, keys: Array) -> dict[str, Array | float]:
    """The cells of one new gene for each key."""
    return {
        column: attribute.fresh(*draw_each(derive(keys, branch)))
        if attribute.constant is None
        else attribute.constant
        for branch, (column, attribute) in enumerate(attributes)
    }


@attrs.frozen
class _Rows:
    """One table of a batch: each row's genome, and whether it may change."""

    batch: Batch
    table: str
    keys: Array
    owners: Array
    mutable: Array

    @classmethod
    def of(cls, batch: Batch) -> Iterator["_Rows"]:
        population = batch.population
        for branch, (name, table) in enumerate(population.tables.items()):
            owners, mutable = table.owners(), ~table["frozen"]
            if len(batch.genomes) < len(population):
                mutable &= np.isin(owners, batch.genomes)
            if name == "nodes":
                mutable &= table["id"] >= wired(batch).inputs
            yield cls(batch, name, derive(batch.keys, branch), owners, mutable)

    def draw(self, branch: int) -> Array:
        """Shape (2, rows): a uniform and a normal number for each row."""
        offsets = self.batch.population.tables[self.table].offsets
        return draw_rows(derive(self.keys, branch), self.batch.genomes, offsets)

    def write(self, edits: Edits, column: str, values: Array) -> None:
        """Give the mutable rows these values."""
        population = self.batch.population
        table = population.tables[self.table]
        changed = (values != table[column]) & self.mutable
        if column != "enabled":
            counts = np.bincount(self.owners[changed], minlength=len(population))
            edits.replace(self.table, column, np.where(changed, values, table[column]))
            edits.count(self.batch.genomes, counts[self.batch.genomes])
        elif len(rows := changed.nonzero()[0]):
            genomes = self.owners[rows]
            within, values = rows - table.offsets[genomes], values[rows]
            safe = ~(values & on_cycle(population, genomes, within))
            edits.set(self.table, genomes[safe], within[safe], enabled=values[safe])


@attrs.frozen(kw_only=True)
class NeatOperator(Operator):
    """One of neat-python's steps. Only a genome config makes them, so they have no entry points."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def candidates(self, batch: Batch) -> Candidates:
        return Candidates.one_where(np.ones(len(batch.genomes), bool))


@attrs.frozen(kw_only=True)
class MutateGenes(NeatOperator):
    """Mutate each attribute of each gene by chance, whether or not the gene is enabled."""

    nodes: Attributes
    edges: Attributes

    def apply(self, batch: Batch, moves: Array) -> Edits:
        edits = Edits()
        for rows in _Rows.of(batch):
            table = batch.population.tables[rows.table]
            for branch, (column, attribute) in enumerate(getattr(self, rows.table)):
                if attribute.mutates:
                    noise = rows.draw(branch)
                    rows.write(edits, column, attribute.mutated(table[column], *noise))
        return edits


@attrs.frozen(kw_only=True)
class CrossGenes(NeatOperator):
    """The first parent's structure, with each attribute of a shared gene from either parent.

    nodes: the columns of the nodes' attributes.
    revival: the chance that a connection is enabled if just one parent has it enabled, and if
        neither has.
    """

    needs_mates: ClassVar[bool] = True

    nodes: tuple[str, ...]
    revival: tuple[float, float]

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, mates, edits = batch.population, batch.mates, Edits()
        assert mates is not None
        matches = match_rows(population, mates, batch.genomes)
        for rows in _Rows.of(batch):
            ours, theirs, match = (
                population.tables[rows.table],
                mates.tables[rows.table],
                matches[rows.table],
            )
            assert match is not None
            shared = (match >= 0).nonzero()[0]
            others = theirs.offsets[rows.owners[shared]] + match[shared]
            for branch, column in enumerate(self.nodes if rows.table == "nodes" else ("weight",)):
                offered = theirs[column][others]
                if np.count_nonzero(offered != ours[column][shared]):
                    heads, values = rows.draw(branch)[0, shared] < 0.5, ours[column].copy()
                    values[shared[heads]] = offered[heads]
                    rows.write(edits, column, values)
            if rows.table == "edges":
                enabled = ours["enabled"].copy()
                votes = enabled[shared].view(np.uint8) + theirs["enabled"][others]
                chances = np.array([self.revival[1], self.revival[0], 1])
                enabled[shared] = rows.draw(1)[0, shared] < chances[votes]
                rows.write(edits, "enabled", enabled)
        return edits
