"""Faults that users of other libraries met, each with its right result."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import mutatis as mt
from tests.oracles import Oracle
from tests.samples import copies, enabled_pairs, graph, untidy

FROZEN = {"frozen": True}


def child_of(parent, step, rng):
    return mt.Mutator(step).mutate(parent, rng).children


@pytest.mark.parametrize("recurrent", [False, True])
def test_every_hidden_node_is_live_through_ten_thousand_mutations(recurrent, rng):
    genome = mt.encoding("graph", inputs=2, outputs=2, recurrent=recurrent, max_nodes=12).create(
        1, rng
    )
    mutator = mt.Mutator(
        mt.one_of({"add_edge": 3, "split_edge": 3, "remove_edge": 2, "remove_node": 1})
    )
    swept = 0
    for _ in range(5000):
        offspring = mutator.mutate(genome, rng)
        genome, oracle = offspring.children, Oracle(offspring.children[0])
        assert oracle.live(oracle.graph) == oracle.hidden
        swept += bool(offspring.records[0].steps[0].notes)
    assert swept > 100


def test_the_same_split_gives_the_same_id_in_any_generation_and_process(rng):
    early = child_of(graph((0, 1)), "split_edge", rng)
    late = mt.Mutator("split_edge").mutate(graph((0, 1, -2.0)), rng, generation=900).children
    script = (
        "import numpy, mutatis as mt; rng = numpy.random.default_rng();"
        "parent = mt.encoding('graph', inputs=1, outputs=1).create(1, rng);"
        "print(mt.Mutator('split_edge').mutate(parent, rng).children[0].nodes[2].id)"
    )
    elsewhere = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert early[0].nodes[2].id == late[0].nodes[2].id == int(elsewhere.stdout) < 2**53


def test_splitting_an_edge_a_second_time_makes_another_node(rng):
    again = child_of(child_of(graph((0, 1)), "split_edge", rng), "add_edge", rng)
    assert (0, 1) in enabled_pairs(again[0])
    offspring = mt.Mutator("split_edge").mutate(copies(again, 30), rng)
    child = next(i for i, record in enumerate(offspring.records) if record.steps[0].move == [0, 1])
    assert len({node.id for node in offspring.children[child].nodes}) == 4


def test_adding_edges_until_none_is_left_makes_no_cycle_and_then_says_so(rng):
    genome = child_of(graph((0, 1)), mt.repeat("split_edge", 6), rng)
    offspring = mt.Mutator(mt.repeat("add_edge", 40)).mutate(genome, rng)
    assert Oracle(offspring.children[0]).is_legal()
    assert len(enabled_pairs(offspring.children[0])) == 8 * 7 // 2
    assert "no legal move (add_edge: every pair" in offspring.records[0].steps[-1].reason


@pytest.mark.parametrize("cap", [2, 3])
def test_a_genome_at_or_over_its_cap_is_only_pruned(cap, rng):
    parents = copies(graph((0, 3), (1, 3), (2, 3), inputs=3, outputs=2, max_edges=cap), 100)
    records = (
        mt.Mutator(mt.one_of(["add_edge", "split_edge", "remove_edge"]))
        .mutate(parents, rng)
        .records
    )
    assert {record.steps[0].operator for record in records} == {"remove_edge"}
    assert "max_edges" in mt.Mutator("add_edge").mutate(parents, rng).records[0].steps[0].reason


def test_an_edge_whose_sweep_would_delete_a_frozen_gene_is_no_candidate():
    genome = graph((0, 5), (5, 1, FROZEN), (0, 1))
    assert mt.candidates(genome, "remove_edge")[0] == [[0, 1]]
    assert mt.candidates(genome, "remove_node")[0] == []


@pytest.mark.parametrize(
    ("bounds", "weight", "bias"), [((-0.5, 0.5), 0.5, 0), ((0.25, 0.75), 0.75, 0.25)]
)
def test_a_split_keeps_to_narrow_bounds(bounds, weight, bias, rng):
    child = child_of(graph((0, 1), bounds=bounds), "split_edge", rng)[0]
    assert (child.edges[-1].weight, child.nodes[-1].bias) == (weight, bias)


def test_bounds_that_float32_cannot_hold_are_kept_as_the_user_gave_them(rng):
    wide = mt.Mutator(mt.operator("gaussian", rate=1, sigma_base=9))
    children = wide.mutate_array(np.full((9, 99), 0.1, np.float32), rng, bounds=(-0.3, 0.1))
    assert -0.3 <= float(children.min()) < -0.2999999
    assert 0.0999999 < float(children.max()) <= 0.1


def test_a_long_chain_has_only_bridges_until_it_is_bypassed():
    ids = [0, *(2 + np.random.default_rng(1).permutation(20_000)).tolist(), 1]
    chain = list(pairwise(ids))
    assert mt.candidates(graph(*chain), "remove_edge").counts.tolist() == [0]
    assert mt.candidates(graph(*chain, (0, ids[100])), "remove_edge").counts.tolist() == [101]


@pytest.mark.parametrize("name", ["graph", "masked"])
def test_dissolving_an_identity_node_keeps_the_function(name, rng):
    shape = {"layers": [2, 3, 3, 2]} if name == "masked" else {"inputs": 2, "outputs": 2}
    encoding = mt.encoding(name, dtype="float64", bounds=None, **shape)
    parents = untidy(
        encoding,
        300,
        rng,
        activations=["identity", "identity", "tanh"],
        aggregations=["sum"] * 5 + ["max"],
    )
    offspring, inputs = mt.Mutator("dissolve_node").mutate(parents, rng), rng.normal(size=(5, 2))
    identity = [
        any(
            node.id == record.steps[0].move and node.activation == "identity"
            for node in parent.nodes
        )
        for parent, record in zip(parents, offspring.records, strict=True)
    ]
    assert sum(identity) > 50
    before, after = (mt.decode(each[identity])(inputs) for each in (parents, offspring.children))
    np.testing.assert_allclose(after, before, atol=1e-12)


def test_pinned_outputs_never_change_their_activation(rng):
    step = mt.repeat(mt.operator("mutate_activation", pin_outputs=True), 3)
    children = child_of(copies(graph((0, 5), (5, 1)), 200), step, rng)
    assert {child.nodes[1].activation for child in children} == {"tanh"}
    assert len({child.nodes[2].activation for child in children}) == 6


def test_activations_evolve_only_on_request(rng):
    def used(**settings):
        return mt.preset("basic", **settings).mutate(copies(graph((0, 1)), 200), rng).records.uses()

    assert "1:mutate_activation" in used(evolve_node_activations=True).keys() - used().keys()


def test_removing_edges_stops_at_the_count_or_at_the_last_candidate(rng):
    for inputs, left in ((6, 3), (3, 1), (2, 1)):
        parent = graph(*((source, inputs) for source in range(inputs)), inputs=inputs)
        assert len(enabled_pairs(child_of(parent, "remove_edges", rng)[0])) == left


def test_zeros_crossed_with_ones_give_real_mixtures_both_ways(rng):
    zeros, ones = np.zeros((500, 150)), np.ones((500, 150))
    for first, second in ((zeros, ones), (ones, zeros)):
        children = mt.Mutator("aligned_crossover").mutate_array(first, rng, mates=second)
        assert set(np.unique(children)) == {0, 1}
        assert abs(children.mean(axis=0) - 0.5).max() < 0.1
        assert abs(children.mean(axis=1) - 0.5).max() < 0.2
    assert (zeros.max(), ones.min()) == (0, 1)


def test_a_crossover_needs_mates_of_the_same_encoding(rng):
    crossover = mt.Mutator("union_crossover")
    with pytest.raises(mt.MutatisError, match="needs mates"):
        crossover.mutate(graph((0, 1)), rng)
    with pytest.raises(
        mt.MutatisError, match="its name is 'graph' in one and 'masked' in the other"
    ):
        crossover.mutate(
            graph((0, 1)), rng, mates=mt.encoding("masked", layers=[1, 1]).create(1, rng)
        )
    with pytest.raises(mt.MutatisError, match="got 2 mates for 3 parents"):
        crossover.mutate(copies(graph((0, 1)), 3), rng, mates=copies(graph((0, 1)), 2))
