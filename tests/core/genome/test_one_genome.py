"""One genome, `population[i]`, serves wherever a population of one does."""

import pytest

import mutatis as mt


@pytest.fixture
def graphs(rng):
    return mt.encoding("graph", inputs=2, outputs=1).create(3, rng)


def test_one_genome_is_saved_checked_and_sent_alone(graphs, tmp_path):
    mt.save(graphs[1], tmp_path / "one.json")
    assert mt.load(tmp_path / "one.json") == graphs[[1]]
    assert mt.from_payload(mt.to_payload(graphs[2])) == graphs[[2]]
    assert mt.check(graphs[0]) == []


def test_genomes_are_joined_with_populations_and_measured_against_them(graphs):
    assert mt.concatenate([graphs[2], graphs[:2]]) == graphs[[2, 0, 1]]
    assert mt.distance(graphs, graphs[1]).tolist() == mt.distance(graphs, graphs[[1]]).tolist()
    assert mt.distance(graphs[1], graphs[1]).tolist() == [0]


def test_a_population_that_is_built_by_hand_cannot_skip_the_check(graphs):
    edges = graphs.tables["edges"]
    tables = graphs.tables | {"edges": edges.replace({"weight": edges["weight"] + 99})}
    with pytest.raises(TypeError, match="checked"):
        mt.Population(graphs.encoding, tables, graphs.generation, checked=True)
    with pytest.raises(mt.IllegalGenomeError):
        mt.decode(mt.Population(graphs.encoding, tables, graphs.generation)[1:])


def test_anything_else_is_refused_with_the_way_to_make_a_population():
    with pytest.raises(TypeError, match=r"must be a Population or one genome, got list.*encode"):
        mt.check([1.0])
