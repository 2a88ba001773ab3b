import pickle

import numpy as np
import pytest

import mutatis as mt
from mutatis.extension import with_values
from tests.samples import ENCODINGS, graph, grown


@pytest.fixture(params=["graph", "masked", "flat-float64"])
def population(request, rng):
    return grown(ENCODINGS[request.param], 9, rng)


@pytest.mark.parametrize("index", [slice(2, 7, 2), [8, 0, 0, -1], np.arange(9) % 2 == 0, []])
def test_indexing_takes_the_genomes_that_numpy_would(population, index):
    expected = [population[i].to_dict() for i in np.arange(9)[index]]
    assert [genome.to_dict() for genome in population[index]] == expected


def test_parts_join_to_the_whole(population):
    joined = mt.concatenate([population[:4], population[4:4], population[4:]])
    assert joined == population != population[::-1]
    assert hash(joined) == hash(population)
    assert population[-1] == joined[8] != joined[0]


def test_nothing_can_be_written_even_after_pickling(population):
    restored = pickle.loads(pickle.dumps(population))
    assert restored == population
    for each in (population, restored):
        for table in each.tables.values():
            assert not any(
                a.flags.writeable for a in (each.generation, table.offsets, *table.columns.values())
            )
        with pytest.raises(AttributeError):
            each.generation = None


def test_plain_genomes_encode_back_to_the_population(population):
    assert population.encoding.encode([genome.to_dict() for genome in population]) == population


def test_a_genome_reads_in_ids_and_names():
    genome = graph((0, 70, 1.5), (70, 1), nodes=[{"id": 70, "activation": "relu"}])[0]
    assert [(e.source, e.target, e.weight) for e in genome.edges] == [(70, 1, 0.5), (0, 70, 1.5)]
    assert [node.activation for node in genome.nodes] == ["identity", "tanh", "relu"]


def test_the_digest_covers_the_encoding():
    assert graph((0, 1)).digest() != graph((0, 1), max_edges=9).digest()


def test_mistakes_name_their_cause(population):
    with pytest.raises(IndexError, match="no genome 9: the population has 9"):
        population[9]
    with pytest.raises(mt.MutatisError, match="its max_edges is None in one and 9 in the other"):
        mt.concatenate([graph((0, 1)), graph((0, 1), max_edges=9)])
    with pytest.raises(TypeError, match="must be a Population or one genome, got list"):
        mt.decode(list(population))


def test_values_are_swapped_in_only_where_their_bounds_prove_them_legal(rng):
    parent = mt.encoding("flat", genes=3, bounds=(-1, 1)).create(1, rng)

    def swapped(values, dtype=np.float32, like=parent):
        return with_values(like, "genes", "value", np.array(values, dtype), np.array([4], np.int32))

    assert swapped([0, 1, -1])[0].to_dict() == {"generation": 4, "genes": [0, 1, -1]}
    assert swapped([0, 2, 0]) is swapped([0, np.nan, 0]) is swapped([0, 0]) is None
    assert swapped([0, 0, 0], np.float64) is None
    assert swapped([0, 0, 0], like=parent.replace(parent.tables)) is None  # It was never checked.
