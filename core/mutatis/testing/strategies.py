"""Hypothesis strategies for legal genomes. They shrink towards a founder with no history."""

import random
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from hypothesis import strategies as st

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.genome.legality import check
from mutatis.genome.limits import Limits
from mutatis.genome.population import Population, concatenate
from mutatis.mutation.mutator import Mutator

SEEDS = st.integers(0, 2**32 - 1)
_LONGEST_HISTORY, _MOST_REVERSED = 10, 6
_UNBOUNDED = 2.0**31 - 1


def populations(
    encoding: Encoding, *, min_size: int = 1, max_size: int = 4, grown_by: Sequence[Operator] = ()
) -> st.SearchStrategy[Population]:
    """Legal populations: founders after some mutations, with some genes frozen or at their bounds.

    The mutations are the built-in ones that fit the encoding, and those in `grown_by`. Some genomes
    are also untidy, with dead ends, and with disabled edges that would close a cycle.
    """
    names = [p.name for p in discovery.built_in("operator")]
    operators = [Operator.named(name, {}) for name in names]
    fitting = [each for each in operators if not each.misfit(encoding) and not each.needs_mates]
    # Most moves shrink a genome or keep its size, so those that grow it count several times.
    growing = [each for each in fitting if getattr(each, "grows", ())] + list(grown_by)
    steps = st.sampled_from([Mutator(each) for each in (*growing * 4, *fitting)])
    places = st.lists(st.integers(0, 63), max_size=3)
    history = st.integers(0, _LONGEST_HISTORY).flatmap(
        lambda n: st.lists(steps, min_size=n, max_size=n)
    )
    # A founder has too few rows to be untidy, so an untidy genome first grows.
    mess = st.none() | st.just([Mutator(each) for each in growing])
    genome = st.builds(_genome, st.just(encoding), SEEDS, history, places, places, mess)
    return st.lists(genome, min_size=min_size, max_size=max_size).map(
        lambda genomes: concatenate([encoding.create(0, np.random.default_rng(0)), *genomes])
    )


def _genome(
    encoding: Encoding,
    seed: int,
    history: list[Mutator],
    frozen: list[int],
    extreme: list[int],
    mess: list[Mutator] | None,
) -> Population:
    rng = np.random.default_rng(seed)
    genome = encoding.create(1, rng)
    state = random.getstate()
    for step in history + (mess or []):
        with suppress(Exception):  # The operator under audit may be among them, and be faulty.
            genome = step.mutate(genome, rng).children
    random.setstate(state)
    changed = genome = genome if mess is None else _untidy(encoding, genome, rng)
    for name, table in genome.tables.items():
        columns = {}
        for column in encoding.schema[name].genes if len(table) else ():
            if (limits := encoding.limits.get((name, column))) is not None:
                cells = columns[column] = table[column].copy()
                for place in extreme:
                    row = place % len(table)
                    if (end := _end(limits, row, upper=bool(place % 2))) is not None:
                        cells[row] = end
        if "frozen" in table.columns and len(table):
            columns["frozen"] = np.isin(np.arange(len(table)), np.array(frozen, int) % len(table))
        changed = changed.replace({name: table.replace(columns)})
    return genome if check(changed) else changed


def _end(limits: Limits, row: int, *, upper: bool) -> float | None:
    """One end of a row's bounds or options, if it has that end."""
    if limits.options is not None:
        return int(limits.options[-upper])
    bound = limits.high if upper else limits.low
    end = float(bound[row] if bound.ndim else bound)
    return end if abs(end) < _UNBOUNDED else None


def _untidy(encoding: Encoding, genome: Population, rng: np.random.Generator) -> Population:
    """Disable a row, and add the reverse of some rows as disabled ones, wherever that is legal."""
    for name, schema in encoding.schema.items():
        rows = genome[0].to_dict()[name]
        if "enabled" not in schema.columns or len(schema.columns) == 1 or not rows:
            continue
        added = []
        if len(schema.references) == 2 and len(schema.referring) == 1:
            one, other = schema.references
            added = [row | {one: row[other], other: row[one], "enabled": False} for row in rows]
        for place in rng.permutation(len(added))[:_MOST_REVERSED]:
            with suppress(MutatisError):
                genome = encoding.encode(genome[0].to_dict() | {name: [*rows, added[place]]})
                rows.append(added[place])
        if rng.random() < 0.5:
            rows[rng.integers(len(rows))]["enabled"] = False
            with suppress(MutatisError):
                genome = encoding.encode(genome[0].to_dict() | {name: rows})
    return genome
