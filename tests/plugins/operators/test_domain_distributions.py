"""Each domain's distributions: of founders, of new rows, and of mutation."""

import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from tests.samples import copies

LEVEL = 1e-4
COUNT = 20_000
GENES = {
    "far": mt.Real(1000, 1002),
    "rate": mt.Real(1e-6, 1, log=True),
    "depth": mt.Integer(-50, 49),
    "rule": mt.Choice(["a", "b", "c", "d"]),
}
MIDDLE = {"far": 1001, "rate": 1e-3, "depth": 0, "rule": "b"}
NAMED = mt.encoding("flat", genes=GENES)


def children(rng, name, start=MIDDLE, **settings):
    parents = copies(NAMED.encode(start), COUNT)
    offspring = mt.Mutator(mt.operator(name, **settings)).mutate(parents, rng, mates=parents)
    after, before = offspring.children.tables["genes"], parents.tables["genes"]
    moved = {gene: after[gene] != before[gene] for gene in GENES}
    assert (offspring.records.changed == sum(moved.values())).all()
    return after, moved


def assert_uniform(genes):
    assert stats.kstest(genes["far"], stats.uniform(1000, 2).cdf).pvalue > LEVEL
    assert stats.kstest(genes["rate"], stats.loguniform(1e-6, 1).cdf).pvalue > LEVEL
    assert stats.chisquare(np.bincount(genes["depth"] + 50, minlength=100)).pvalue > LEVEL
    assert stats.chisquare(np.bincount(genes["rule"], minlength=4)).pvalue > LEVEL
    ranks = stats.spearmanr(np.column_stack([genes[name] for name in GENES])).statistic
    assert abs(ranks - np.eye(4)).max() < 4.5 / np.sqrt(len(genes["far"]))


def test_founders_are_uniform_and_their_genes_independent(rng):
    assert_uniform(NAMED.create(COUNT, rng).tables["genes"])


def test_a_reset_draws_from_the_whole_domain(rng):
    assert_uniform(children(rng, "reset", rate=1, reset_range=(0, 0.1))[0])


@pytest.mark.parametrize("name", ["graph", "masked"])
def test_new_nodes_and_edges_are_uniform_and_independent(name, rng):
    shape = {"inputs": 1, "outputs": 1} if name == "graph" else {"layers": [1, 1, 1]}
    encoding = mt.encoding(name, node_genes=GENES, edge_genes=GENES, dtype="float64", **shape)
    parents = copies(encoding.create(1, rng), COUNT)
    nodes, edges = mt.Mutator("split_edge").mutate(parents, rng).children.tables.values()
    node = {gene: nodes[gene][2::3] for gene in GENES}
    inward = {gene: edges[gene][edges["target"] == 2] for gene in GENES}
    assert_uniform(node)
    assert_uniform(inward)
    assert stats.pearsonr(node["far"], inward["far"]).pvalue > LEVEL


@pytest.mark.parametrize(("name", "rate"), [("gaussian", 0.05), ("gaussian", 0.6)])
def test_every_domain_is_changed_at_the_rate_and_independently(name, rate, rng):
    moved = children(rng, name, rate=rate, reset_share=0)[1]
    patterns = sum(moved[gene] << bit for bit, gene in enumerate(GENES))
    heads = np.array([pattern.bit_count() for pattern in range(16)])
    expected = COUNT * rate**heads * (1 - rate) ** (4 - heads)
    common = expected > 5
    found = np.bincount(patterns, minlength=16)[common]
    assert stats.chisquare(found, expected[common], sum_check=False).pvalue > LEVEL


@pytest.mark.parametrize("rate", [0.1, 1])
def test_steps_are_normal_in_the_coordinates_of_each_domain(rate, rng):
    after, moved = children(rng, "gaussian", rate=rate, reset_share=0)
    far, logs = after["far"] - 1001, np.log10(after["rate"]) + 3
    for steps in (far[moved["far"]] / 0.1, logs[moved["rate"]] / 0.3):
        assert stats.kstest(steps, "norm").pvalue > LEVEL
        assert stats.skewtest(steps).pvalue > LEVEL
        assert stats.kurtosistest(steps).pvalue > LEVEL
    edges = np.array([-np.inf, *np.arange(-10.5, -1), 0, *np.arange(1.5, 11), np.inf])
    found = np.histogram(after["depth"][moved["depth"]], edges)[0]
    assert stats.chisquare(found, np.diff(stats.norm.cdf(edges / 5)) * found.sum()).pvalue > LEVEL
    assert stats.chisquare(np.bincount(after["rule"])[[0, 2, 3]]).pvalue > LEVEL


def test_mutate_discrete_changes_one_gene_on_average_and_no_real_one(rng):
    moved = children(rng, "mutate_discrete")[1]
    assert not (moved["far"] | moved["rate"]).any()
    for gene in ("depth", "rule"):
        assert stats.binomtest(int(moved[gene].sum()), COUNT, 0.5).pvalue > LEVEL


def test_a_whole_number_at_an_end_moves_inwards(rng):
    after = children(rng, "mutate_discrete", MIDDLE | {"depth": 49}, rate=1, sigma=0.001)[0]
    assert (after["depth"] == 48).all()


def test_a_small_step_of_a_whole_number_is_rounded_without_bias(rng):
    depths = children(rng, "iso_line", iso_sigma=0.002)[0]["depth"]
    assert stats.ttest_1samp(depths, 0).pvalue > LEVEL
    assert abs(depths).mean() == pytest.approx(0.1 * np.sqrt(2 / np.pi), rel=0.15)


@pytest.mark.parametrize("name", ["gaussian", "multiplicative", "heavy_tailed"])
@pytest.mark.parametrize("end", ["low", "high"])
def test_large_steps_from_the_ends_stay_in_the_domain_and_reach_both(name, end, rng):
    start = MIDDLE | {gene: getattr(GENES[gene], end) for gene in ("far", "rate", "depth")}
    size = {"sigma_base" if name == "gaussian" else "sigma": 9}
    after = children(rng, name, start, rate=1, **size)[0]
    for gene in ("far", "rate") if name == "multiplicative" else ("far", "rate", "depth"):
        assert (after[gene].min(), after[gene].max()) == (GENES[gene].low, GENES[gene].high)


def test_basic_changes_every_child_and_each_domain_alike(rng):
    parents = copies(NAMED.encode(MIDDLE), COUNT)
    offspring = mt.preset("basic").mutate(parents, rng)
    after, before = offspring.children.tables["genes"], parents.tables["genes"]
    assert offspring.records.changed.all()
    shares = [(after[gene] != before[gene]).mean() for gene in GENES]
    assert shares == pytest.approx([0.25] * 4, abs=0.03)


def test_a_crossover_chooses_a_parent_for_each_named_gene_or_group(rng):
    genes = {n: mt.Integer(0, 1, group="pair" if n in "ab" else "") for n in "abcd"}
    encoding = mt.encoding("flat", genes=genes)
    first, second = (copies(encoding.encode(dict.fromkeys(genes, v)), COUNT) for v in (0, 1))
    after = (
        mt.Mutator("aligned_crossover").mutate(first, rng, mates=second).children.tables["genes"]
    )
    assert (after["a"] == after["b"]).all()
    assert stats.chisquare(np.bincount(after["a"] + 2 * after["c"] + 4 * after["d"])).pvalue > LEVEL
