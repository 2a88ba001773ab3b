"""A genome's mutable numbers as one vector, with the key and the role of each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mutatis import Population, gene_keys
from mutatis.extension import Encoding, Tunable
from mutatis.kernels import Array, at, kernel
from mutatis_plugins.encodings.wired import Wired
from mutatis_plugins.operators.correlated import Block, Correlated

# What a gene is to a network: a weight from an input to an output, or an output's bias; another
# weight into an output; a hidden node's weight or bias; or anything else.
DIRECT, OUTGOING, HIDDEN, OTHER = range(4)
_LEAST_WHOLE_STEP = 0.2  # Below this, a whole number would never again be rounded to another.
_MOST_WEIGHT_STEP = 2.0  # In units. Wider steps only saturate the nodes.
_OPERATOR = Correlated()


class SearchSpace(NamedTuple):
    """The genes that are searched, and what their encoding says of each.

    units: half the width of the range in which founders' values lie.
    least, most: the limits of a gene's step size.
    """

    blocks: tuple[Block, ...]
    roles: Array
    units: Array
    least: Array
    most: Array

    @staticmethod
    def of(genome: Population) -> SearchSpace:
        """The space of a population's only genome."""
        blocks, parts = [], [np.empty((4, 0))]
        for tunable, rows, block in _blocks(genome):
            limits, roles = tunable.limits.in_coordinates(), _roles(genome, block)
            low, high, start, stop, scale = (
                np.asarray(each, float)[rows] if np.ndim(each) else float(each)
                for each in limits[:5]
            )
            is_whole = tunable.limits.kind == "integer"
            # Where founders are all alike, their range says nothing of how far to look.
            units = np.where(stop > start, stop / 2 - start / 2, 1.0) * scale
            most = np.minimum(high / 3 - low / 3 + is_whole / 3, 1e30)
            most = np.where(roles == OTHER, most, np.minimum(most, _MOST_WEIGHT_STEP * units))
            blocks.append(block)
            parts.append(
                np.array(np.broadcast_arrays(roles, units, is_whole * _LEAST_WHOLE_STEP, most))
            )
        roles, units, least, most = np.concatenate(parts, axis=1)
        return SearchSpace(tuple(blocks), roles.astype(np.uint8), units, least, most)

    def fits(self, genome: Population) -> bool:
        """Whether a genome has exactly these genes."""
        theirs = [block for *_, block in _blocks(genome)]
        return len(theirs) == len(self.blocks) and all(
            a[:2] == b[:2] and a.keys.tobytes() == b.keys.tobytes()
            for a, b in zip(self.blocks, theirs, strict=True)
        )

    def places_in(self, other: SearchSpace) -> Array:
        """Where the other space has each of these genes, or -1."""
        found, start = {}, 0
        for table, column, keys in other.blocks:
            found[table, column] = start, keys
            start += keys.shape[1]
        places = [np.empty(0, np.int64)]
        for table, column, keys in self.blocks:
            start, theirs = found.get((table, column), (0, keys[:, :0]))
            names = np.unique(np.hstack([keys, theirs]), axis=1, return_inverse=True)[1].ravel()
            by_name = np.full(len(names), -1)
            by_name[names[keys.shape[1] :]] = start + np.arange(theirs.shape[1])
            places.append(by_name[names[: keys.shape[1]]])
        return np.concatenate(places)


def coordinates(genome: Population) -> Array:
    """The vector of a population's only genome."""
    parts = [
        tunable.limits.coordinates(genome.tables[tunable.table][tunable.column])[rows]
        for tunable, rows, _ in _blocks(genome)
    ]
    return np.concatenate([np.empty(0), *parts])


def signatures(population: Population) -> Array:
    """A number for each genome, which differs from another's if any searched value does."""
    totals = np.zeros(len(population), np.uint64)
    for tunable in _OPERATOR.tunables(population):
        table = population.tables[tunable.table]
        bits = table[tunable.column].view(f"u{table[tunable.column].itemsize}")
        _add_bits(bits, table.offsets, totals)
    return totals


@kernel
def _add_bits(bits: Array, offsets: Array, totals: Array) -> None:
    for genome in range(len(totals)):
        total = totals[genome]
        for row in range(offsets[genome], offsets[genome + 1]):
            total += np.uint64(at(bits, row))
        totals[genome] = total


def _blocks(genome: Population) -> Iterator[tuple[Tunable, Array, Block]]:
    for tunable in _OPERATOR.tunables(genome):
        size, keys = len(genome.tables[tunable.table]), genome.derived(gene_keys, tunable.table)
        rows = np.arange(size) if tunable.mutable is None else tunable.mutable.nonzero()[0]
        if keys.size:
            keys = keys.take(rows, axis=1)
        else:
            keys = np.zeros((2, len(rows)), np.int64)
            keys[0] = rows
        yield tunable, rows, Block(tunable.table, tunable.column, keys)


def _roles(genome: Population, block: Block) -> Array:
    encoding, (node, source) = Encoding.of(genome.encoding), block.keys
    if not isinstance(encoding, Wired) or block.column not in ("weight", "bias"):
        return np.full(len(node), OTHER)
    ports = encoding.inputs + encoding.outputs
    return np.where(node < ports, np.where(source < ports, DIRECT, OUTGOING), HIDDEN)
