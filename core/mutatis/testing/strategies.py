"""Hypothesis strategies for legal genomes. They shrink towards a founder with no history."""

import random
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from hypothesis import strategies as st

from mutatis.extension import discovery
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.genome.legality import check
from mutatis.genome.population import Population, concatenate
from mutatis.genome.values import tunable_columns
from mutatis.mutation.mutator import Mutator

SEEDS = st.integers(0, 2**32 - 1)
_LONGEST_HISTORY = 10


def populations(
    encoding: Encoding, *, min_size: int = 1, max_size: int = 4, grown_by: Sequence[Operator] = ()
) -> st.SearchStrategy[Population]:
    """Legal populations: founders after some mutations, with some genes frozen or at their bounds.

    The mutations are the built-in ones that fit the encoding, and those in `grown_by`.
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
    genome = st.builds(_genome, st.just(encoding), SEEDS, history, places, places)
    return st.lists(genome, min_size=min_size, max_size=max_size).map(
        lambda genomes: concatenate([encoding.create(0, np.random.default_rng(0)), *genomes])
    )


def _genome(
    encoding: Encoding, seed: int, history: list[Mutator], frozen: list[int], extreme: list[int]
) -> Population:
    rng = np.random.default_rng(seed)
    genome = encoding.create(1, rng)
    state = random.getstate()
    for step in history:
        with suppress(Exception):  # The operator under audit may be among them, and be faulty.
            genome = step.mutate(genome, rng).children
    random.setstate(state)
    changed = genome
    for name, column in tunable_columns(genome):
        table, limits = changed.tables[name], encoding.limits[name]
        columns = {column: table[column].copy()}
        for place in extreme if len(table) and encoding.bounds is not None else ():
            bound = limits.high if place % 2 else limits.low
            columns[column][place % len(table)] = bound[place % len(table)] if bound.ndim else bound
        if "frozen" in table.columns and len(table):
            columns["frozen"] = np.isin(np.arange(len(table)), np.array(frozen, int) % len(table))
        changed = changed.replace({name: table.replace(columns)})
    return genome if check(changed) else changed
