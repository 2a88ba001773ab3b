"""Which rows of two genomes are the same gene. Both are sorted by key, so that is one merge."""

from typing import Any

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array, at, inline, kernel
from mutatis.kernels.threads import spread

ABSENT, UNLIKE = -1, -2


def match_rows(
    population: Population, mates: Population, genomes: Array
) -> dict[str, Array | None]:
    """For each table: each row's place in its genome's mate, or ABSENT, or UNLIKE.

    Only the rows of these genomes are filled in. A table with no key has None: it goes by place.
    """
    matches: dict[str, Array | None] = {}
    for name, schema in population.encoding.schema.items():
        if not schema.key:
            matches[name] = None
            continue
        table, other = population.tables[name], mates.tables[name]
        match = matches[name] = np.full(len(table), ABSENT, np.int32)
        sides = [(t.offsets, t[schema.key[0]], t[schema.key[-1]]) for t in (table, other)]
        referred = schema.references.get(schema.key[0], "")
        through = matches.get(referred)
        lookup = (
            (table.offsets, match[:0])
            if through is None
            else (population.tables[referred].offsets, through)
        )
        cost = 3 * len(table) * len(genomes) / len(population)
        spread(_merge, len(genomes), cost, *sides, lookup, genomes, match)
        for column in (column for column, spec in schema.columns.items() if spec.defining):
            rows = (match >= 0).nonzero()[0]
            theirs = other.read(column, table.locate(rows)[0], match[rows])
            match[rows[table[column][rows] != theirs]] = UNLIKE
    return matches


@kernel
def _merge(
    ours: Any, theirs: Any, lookup: Any, genomes: Array, match: Array, start: int, stop: int
) -> None:
    for genome in genomes[start:stop]:
        first, end = theirs[0][genome], theirs[0][genome + 1]
        other = first
        for row in range(ours[0][genome], ours[0][genome + 1]):
            major = _in_mate(lookup, genome, at(ours[1], row))
            minor = _in_mate(lookup, genome, at(ours[2], row))
            if len(lookup[1]) and min(major, minor) < 0:
                continue
            while other < end and (at(theirs[1], other), at(theirs[2], other)) < (major, minor):
                other += 1
            if other < end and at(theirs[1], other) == major and at(theirs[2], other) == minor:
                match[np.uint64(row)] = other - first
                other += 1


@inline
def _in_mate(lookup: Any, genome: Any, key: Any) -> Any:
    """A key as the mate has it: a reference has to follow the row that it refers to."""
    return np.int64(at(lookup[1], lookup[0][genome] + key) if len(lookup[1]) else key)
