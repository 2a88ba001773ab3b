"""Selecting and joining genomes, against doing so one row at a time."""

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import Table
from mutatis.genome.population import gather

pytestmark = pytest.mark.bounds
GROW = mt.Mutator(mt.repeat(mt.one_of(["add_edge", "split_edge", "remove_edge"]), 6))
GRAPH = mt.encoding("graph", inputs=2, outputs=1)


def rows_of(population):
    return [
        [
            column[table.offsets[genome] : table.offsets[genome + 1]].tolist()
            for table in population.tables.values()
            for column in table.columns.values()
        ]
        for genome in range(len(population))
    ]


@pytest.mark.parametrize("counts", [(1,), (9,), (3, 0, 5), (1,) * 12, (4000, 3000)])
def test_gathered_genomes_have_the_rows_of_their_originals(counts, rng):
    parts = [GROW.mutate(GRAPH.create(count, rng), rng).children for count in counts]
    expected, total = [rows for part in parts for rows in rows_of(part)], sum(counts)
    for chosen in (np.arange(total), np.arange(-total, total), rng.integers(total, size=total)):
        gathered = gather(parts, chosen)
        assert rows_of(gathered) == [expected[genome] for genome in chosen]
        assert all(table.largest == table.sizes.max() for table in gathered.tables.values())


def test_parts_may_differ_in_the_order_and_the_strides_of_their_columns(rng):
    plain = GROW.mutate(GRAPH.create(5, rng), rng).children
    edges = plain.tables["edges"]
    strided = {name: edges[name].repeat(2)[::2] for name in reversed(list(edges.columns))}
    odd = plain.replace({"edges": Table(strided, edges.offsets.astype(np.int32))})
    assert mt.concatenate([plain, odd]) == mt.concatenate([plain, plain])


def test_a_strided_column_of_one_row_is_selected_and_mutated(rng):
    plain = mt.encoding("flat", genes=1).create(1, rng)
    ((name, table),) = plain.tables.items()
    strided = {column: cells.repeat(2)[::2] for column, cells in table.columns.items()}
    odd = plain.replace({name: Table(strided, table.offsets)})
    mutator = mt.Mutator(mt.operator("gaussian", rate=1))
    ours, theirs = (mutator.mutate(each, np.random.default_rng(1)) for each in (odd, plain))
    assert odd[[0, 0]] == plain[[0, 0]]
    assert ours.children == theirs.children


def test_an_index_past_the_end_is_refused(rng):
    with pytest.raises(IndexError):
        GRAPH.create(3, rng)[np.array([3])]
