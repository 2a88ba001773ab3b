"""Which rows of two genomes are the same gene. Both are sorted by key, so that is one merge."""

from typing import Any

import numpy as np

from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array, at, kernel
from mutatis.kernels.pointers import cells
from mutatis.kernels.threads import spread

ABSENT = -1
"""From `match_rows`: the other genome has no row with this key."""
UNLIKE = -2
"""From `match_rows`: the other genome has the key, but differs in a defining column."""


def match_rows(
    population: Population,
    mates: Population,
    genomes: Array,
    partners: Array | None = None,
    last: str | None = None,
) -> dict[str, Array | None]:
    """For each table: each row's place in its genome's mate, or ABSENT, or UNLIKE.

    Only the rows of these genomes are filled in. A table with no key has None: it goes by place.
    Each genome's mate has the same index, unless `partners` gives another. The tables after
    `last` are left out.
    """
    partners = genomes if partners is None else partners
    matches: dict[str, Array | None] = {}
    for name, schema in population.encoding.schema.items():
        if last in matches:
            break
        if not schema.key:
            matches[name] = None
            continue
        table, other = population.tables[name], mates.tables[name]
        match = matches[name] = np.empty(len(table), np.int32)
        match.fill(ABSENT)
        ours, theirs = ((t.offsets, t[schema.key[0]], t[schema.key[-1]]) for t in (table, other))
        # Keys that are references are compared as the mate has them.
        referred = schema.references.get(schema.key[0], "")
        lookup = table.offsets, match[:0]
        if (through := matches.get(referred)) is not None:
            lookup = population.tables[referred].offsets, through
        cost = 10 * len(match) * len(genomes) / len(population)
        spread(_merge, len(genomes), cost, ours, theirs, lookup, genomes, partners, match)
        for column in (column for column, spec in schema.columns.items() if spec.defining):
            rows = (match >= 0).nonzero()[0]
            mate_of = np.empty(len(population), np.int64)
            mate_of[genomes] = partners
            shared = other.read(column, mate_of[table.locate(rows)[0]], match[rows])
            match[rows[table[column][rows] != shared]] = UNLIKE
    return matches


@kernel
def _merge(
    ours: Any,
    theirs: Any,
    lookup: Any,
    genomes: Array,
    partners: Array,
    match: Array,
    start: int,
    stop: int,
) -> None:
    majors, minors, follows = cells(ours[1], 0), cells(ours[2], 0), len(lookup[1]) > 0
    for i in range(start, stop):
        rows, others = cells(ours[0], genomes[i]), cells(theirs[0], partners[i])
        their_majors, their_minors = cells(theirs[1], others[0]), cells(theirs[2], others[0])
        in_mate = cells(lookup[1], at(lookup[0], genomes[i]) if follows else 0)
        other, end = 0, others[1] - others[0]
        for row in range(rows[0], rows[1]):
            major = in_mate[majors[row]] if follows else majors[row]
            minor = in_mate[minors[row]] if follows else minors[row]
            if follows and (major | minor) < 0:
                continue
            while other < end and (
                (their_majors[other] < major)
                | ((their_majors[other] == major) & (their_minors[other] < minor))
            ):
                other += 1
            if other < end and (their_majors[other] == major) & (their_minors[other] == minor):
                cells(match, 0)[row], other = other, other + 1
