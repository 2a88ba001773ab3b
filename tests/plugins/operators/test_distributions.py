"""The statistical distributions of the parameter operators."""

import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from tests.samples import copies, graph

SIGNIFICANCE = 1e-4
LAWS = ["gaussian", "multiplicative", "reset"]


def mutated(name, values, rng, **settings):
    return mt.Mutator(mt.operator(name, **settings)).mutate_array(values, rng)


def assert_binomial(counts, trials, rate):
    """Judge many counts together, against being too even as well as too uneven."""
    statistic = ((counts - trials * rate) ** 2 / (trials * rate * (1 - rate))).sum()
    assert SIGNIFICANCE < stats.chi2(counts.size).cdf(statistic) < 1 - SIGNIFICANCE
    assert stats.binomtest(int(counts.sum()), trials * counts.size, rate).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("rate", [0.0005, 0.05, 0.2, 0.21, 0.8])
def test_each_locus_is_touched_at_the_rate(name, rate, rng):
    parents = np.full((20_000 if rate < 0.01 else 3000, 700), 0.5, np.float32)
    touched = mutated(name, parents, rng, rate=rate) != parents
    assert_binomial(touched.sum(axis=0), len(parents), rate)
    if rate > 0.01:
        assert_binomial(touched.sum(axis=1), 700, rate)


def test_jumps_reach_the_end_of_a_long_genome(rng):
    touched = mutated("reset", np.full(2_000_000, 7.0), rng, rate=0.1) != 7
    assert_binomial(touched.reshape(200, -1).sum(axis=1), 10_000, 0.1)


def test_the_automatic_rate_is_one_over_the_root_of_the_mutable_genes(rng):
    parents = mt.encoding("flat", genes=500, frozen=np.arange(100)).create(4000, rng)
    children = mt.Mutator(mt.operator("gaussian", rate="auto")).mutate(parents, rng).children
    touched = (mt.decode(children) != mt.decode(parents)).sum(axis=0)
    assert not touched[:100].any()
    assert_binomial(touched[100:], 4000, 1 / 20)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rate", [0.1, 1])
@pytest.mark.parametrize(
    ("name", "settings", "distribution"),
    [
        ("gaussian", {"reset_share": 0}, stats.norm(-2, 0.02 + 0.08 * 2)),
        ("multiplicative", {"sigma": 0.3}, stats.norm(-2, 0.6)),
        ("reset", {}, stats.uniform(-1, 2)),
        ("reset", {"reset_range": (3, 7)}, stats.uniform(3, 4)),
    ],
)
def test_changed_genes_have_the_stated_shape(name, settings, distribution, rate, dtype, rng):
    children = mutated(name, np.full((1000, 600), -2, dtype), rng, rate=rate, **settings)
    assert children.dtype == dtype
    changed = children[children != -2].astype(float)
    assert stats.kstest(changed, distribution.cdf).pvalue > SIGNIFICANCE
    assert abs(stats.skew(changed)) < 4 * np.sqrt(6 / len(changed))
    assert abs(stats.kurtosis(changed) - distribution.stats("k")) < 4 * np.sqrt(24 / len(changed))


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_a_tenth_of_chosen_genes_are_reset_and_the_rest_move(rate, rng):
    children = mutated("gaussian", np.full((1000, 500), 4.0), rng, rate=rate)
    changed = children[children != 4]
    reset = changed <= 1
    assert stats.binomtest(int(reset.sum()), len(changed), 0.1).pvalue > SIGNIFICANCE
    assert stats.kstest(changed[reset], stats.uniform(-1, 2).cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(changed[~reset], stats.norm(4, 0.34).cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("name", LAWS)
def test_genes_that_start_at_their_limits_stay_within_them(name, rng):
    low, high = np.linspace(-3, 1, 50), np.linspace(1.5, 2, 50)
    parents = mt.encoding("flat", genes=50, bounds=(low, high), init_range=(-9, 9)).encode(
        [low, high] * 200
    )
    children = mt.decode(
        mt.Mutator(mt.operator(name, rate=1)).mutate(parents, rng, strength=30).children
    )
    assert ((low <= children) & (children <= high)).all()
    assert (children != mt.decode(parents)).mean() > 0.3


def test_siblings_neighbours_and_steps_are_independent(rng):
    step = mt.operator("gaussian", rate=1, sigma_base=1, sigma_rel=0, reset_share=0)
    zeros = np.zeros((2000, 600))
    once = mt.Mutator(step).mutate_array(zeros, np.random.default_rng(3))
    second = mt.Mutator(step, step).mutate_array(zeros, np.random.default_rng(3)) - once
    pairs = [(once[1:], once[:-1]), (once, second)]
    pairs += [(once[:, lag:], once[:, :-lag]) for lag in (1, 2, 8, 48, 256, 512)]
    for one, other in pairs:
        for power in (1, 2):
            assert (
                stats.pearsonr(one.ravel() ** power, other.ravel() ** power).pvalue > SIGNIFICANCE
            )


def test_newborn_genes_take_smaller_steps_for_three_generations(rng):
    edges = [(source, 5, 0.0, {"born": born}) for source, born in enumerate([0, 7, 8, 9, 10])]
    parents = copies(graph(*edges, inputs=5), 20_000)
    step = mt.operator("gaussian", rate=0.4, sigma_base=1, reset_share=0, newborn_rate=0.5)
    children = mt.Mutator(step).mutate(parents, rng, generation=10).children
    weights = children.tables["edges"]["weight"].reshape(-1, 5)
    assert [w[w != 0].std() for w in weights.T] == pytest.approx([1, 1, 0.3, 0.3, 0.3], rel=0.05)
    assert (weights != 0).mean(axis=0) == pytest.approx([0.4, 0.4, 0.2, 0.2, 0.2], abs=0.015)


def test_founders_are_not_newborn(rng):
    step = mt.operator("gaussian", rate=1, sigma_base=1, reset_share=0)
    children = mt.Mutator(step).mutate(copies(graph((0, 1, 0.0)), 5000), rng).children
    assert children.tables["edges"]["weight"].std() == pytest.approx(1, rel=0.05)


def test_at_least_one_changes_one_gene_uniformly_even_at_a_bound(rng):
    parents = copies(graph((0, 2, 5.0), (1, 2, -5.0), (0, 7, {"enabled": False}), inputs=2), 8000)
    offspring = mt.Mutator(mt.operator("reset", rate=0, at_least_one=True)).mutate(parents, rng)
    columns = [("edges", "weight"), ("nodes", "bias")]
    touched = np.hstack(
        [
            (offspring.children.tables[t][c] != parents.tables[t][c]).reshape(8000, -1)
            for t, c in columns
        ]
    )
    assert (touched.sum(axis=1) == 1).all()
    assert stats.chisquare(touched.sum(axis=0)[[0, 1, 5, 6]]).pvalue > SIGNIFICANCE
    pushed = mt.Mutator(mt.operator("gaussian", rate=0, at_least_one=True, on="weights"))
    assert (pushed.mutate(parents, rng).records.changed == 1).all()


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("on", "count"), [(None, 2), ("weights", 1), (["biases"], 1)])
def test_only_enabled_unfrozen_values_change(name, on, count, rng):
    nodes = [{"id": 1, "bias": 0.5}, {"id": 4, "bias": 0.5, "frozen": True}]
    parent = graph((0, 1), (0, 4, {"frozen": True}), (4, 1, {"enabled": False}), nodes=nodes)
    offspring = mt.Mutator(mt.operator(name, rate=1, on=on)).mutate(parent, rng)
    before, after = parent[0], offspring.children[0]
    changed = [
        a
        for a, b in zip(before.nodes + before.edges, after.nodes + after.edges, strict=True)
        if a != b
    ]
    expected = {None: [before.nodes[1], before.edges[0]], "weights": [before.edges[0]]}
    assert changed == expected.get(on if on != ["biases"] else 0, [before.nodes[1]])
    assert offspring.records[0].changed == count


def test_spare_nodes_keep_their_biases(rng):
    parents = mt.encoding("masked", layers=[2, 5, 1]).create(10, rng)
    assert (
        mt.Mutator(mt.operator("reset", rate=1)).mutate(parents, rng).records.changed == 3
    ).all()


def test_a_genome_with_nothing_to_tune_says_so(rng):
    parents = mt.encoding("flat", genes=2, frozen=[0, 1]).create(1, rng)
    (step,) = mt.Mutator("gaussian").mutate(parents, rng).records[0].steps
    assert step.reason == "no legal move (gaussian: no value is enabled and unfrozen)"


def test_the_scale_multiplies_sigma_base_and_the_reset_range(rng):
    zeros, scale = np.zeros((20_000, 2)), [0.1, 3]
    moved = mt.Mutator(mt.operator("gaussian", rate=1, reset_share=0)).mutate_array(
        zeros, rng, scale=scale
    )
    assert moved.std(axis=0) == pytest.approx([0.002, 0.06], rel=0.03)
    reset = mt.Mutator(mt.operator("reset", rate=1)).mutate_array(zeros, rng, scale=scale)
    assert reset.max(axis=0) == pytest.approx(scale, rel=0.01)


@pytest.mark.parametrize(
    ("name", "moved", "tau"),
    [("mutate_weights", 0.72, 0.5), ("aggressive_mutate_weights", 0.9, 1.5)],
)
def test_weight_mutation_resets_a_tenth_and_moves_its_share(name, moved, tau, rng):
    parents = copies(graph((0, 1, 50.0), bounds=None), 60_000)
    children = mt.Mutator(name).mutate(parents, rng).children
    weights = children.tables["edges"]["weight"]
    reset, stayed = weights < 10, weights == 50
    assert stats.binomtest(int(reset.sum()), 60_000, 0.1).pvalue > SIGNIFICANCE
    assert (~reset & ~stayed).mean() == pytest.approx(moved, abs=0.007)
    assert stats.kstest(weights[reset], stats.uniform(-2, 4).cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(weights[~reset & ~stayed], stats.norm(50, tau).cdf).pvalue > SIGNIFICANCE
    assert not children.tables["nodes"]["bias"].any()
