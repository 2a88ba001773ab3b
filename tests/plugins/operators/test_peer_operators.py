"""The operators that other libraries have too, against those libraries and their definitions."""

import random

import numba
import numpy as np
import pytest
from deap import tools
from scipy import stats

import mutatis as mt
from mutatis.kernels.powers import logarithm, power
from tests.oracles import Oracle
from tests.samples import copies, enabled_pairs, graph, grown

COUNT = 20_000


def child(operator, value, rng, mate=None, **options):
    mates = None if mate is None else np.full(COUNT, mate)
    return mt.Mutator(operator).mutate_array(np.full(COUNT, value), rng, mates=mates, **options)


def test_powers_and_logarithms_agree_with_numpy(rng):
    both = numba.njit(lambda x, exponent: (logarithm(x), power(x, exponent)))
    for x, exponent in zip(
        10 ** rng.uniform(-12, 12, 2000), rng.uniform(-21, 21, 2000), strict=True
    ):
        assert both(x, exponent) == pytest.approx((np.log(x), x**exponent), rel=1e-10, abs=0)


@pytest.mark.parametrize(("value", "eta"), [(1.0, 20), (2.8, 2), (-0.9, 5)])
def test_polynomial_mutation_has_the_law_of_deaps(value, eta, rng):
    random.seed(1)
    (theirs,) = tools.mutPolynomialBounded([value] * COUNT, eta, -1, 3, 1.0)
    ours = child(mt.operator("polynomial", rate=1, eta=eta), value, rng, bounds=(-1, 3))
    assert stats.ks_2samp(ours, theirs).pvalue > 0.001


def test_polynomial_mutation_changes_one_gene_by_default_and_needs_bounds(rng):
    parents = mt.encoding("flat", genes=50).create(4000, rng)
    assert mt.Mutator("polynomial").mutate(parents, rng).records.changed.mean() == pytest.approx(
        1, abs=0.06
    )
    with pytest.raises(mt.MutatisError, match="give finite `bounds`"):
        child("polynomial", 0.0, rng)


@pytest.mark.parametrize(("value", "mate", "eta"), [(0.0, 1.0, 15), (2.9, -0.5, 1)])
def test_sbx_has_the_law_of_deaps(value, mate, eta, rng):
    random.seed(1)
    theirs, _ = tools.cxSimulatedBinaryBounded([value] * COUNT, [mate] * COUNT, eta, -1, 3)
    ours = child(mt.operator("sbx", eta=eta), value, rng, mate, bounds=(-1, 3))
    assert stats.ks_2samp(ours, theirs).pvalue > 0.001


@pytest.mark.parametrize("name", ["polynomial", "sbx"])
def test_parents_from_outside_the_bounds_give_finite_children_within_them(name, rng):
    children = child(mt.operator(name, rate=1), 7.0, rng, -4.0, bounds=(-1, 3), clip=True)
    assert ((children >= -1) & (children <= 3)).all()
    assert len(set(children)) > COUNT / 3


@pytest.mark.parametrize("degrees", [1, 3.5])
def test_heavy_tailed_steps_are_students_t(degrees, rng):
    steps = child(
        mt.operator("heavy_tailed", rate=1, degrees=degrees), 0.0, rng, scale=4, strength=2
    )
    assert stats.kstest(steps, stats.t(degrees, scale=0.05 * 8).cdf).pvalue > 0.001


def test_each_locus_is_chosen_at_the_rate(rng):
    children = mt.Mutator(mt.operator("heavy_tailed", rate=0.1)).mutate_array(
        np.zeros((3000, 40)), rng
    )
    counts = (children != 0).sum(axis=0)
    assert stats.chi2(40).sf(((counts - 300) ** 2 / 270).sum()) > 0.001


def test_iso_line_has_the_covariance_of_its_definition(rng):
    line, step = np.array([1.0, -2.0, 0.0]), mt.operator("iso_line", iso_sigma=0.3, line_sigma=0.5)
    steps = mt.Mutator(step).mutate_array(np.zeros((COUNT, 3)), rng, mates=line)
    assert np.cov(steps.T) == pytest.approx(
        0.09 * np.eye(3) + 0.25 * np.outer(line, line), abs=0.03
    )
    assert stats.kstest(steps[:, 1], stats.norm(0, np.sqrt(1.09)).cdf).pvalue > 0.001


def test_iso_line_follows_only_the_genes_that_two_graphs_share(rng):
    parent = graph((0, 1, 0.1), (0, 7, 0.2), (7, 1, 0.3), (0, 9, 0.4), (9, 1, 0.5))
    mate = graph((0, 1, 0.2), (0, 8, 1), (8, 1, 1), (0, 9, 0.7), (9, 1, 1, {"enabled": False}))
    (new,) = (
        mt.Mutator(mt.operator("iso_line", iso_sigma=0)).mutate(parent, rng, mates=mate).children
    )
    steps = {
        (a.source, a.target): a.weight - b.weight
        for a, b in zip(new.edges, parent[0].edges, strict=True)
    }
    assert [edge for edge, step in steps.items() if step] == [(0, 1), (0, 9)]
    assert steps[0, 9] == pytest.approx(3 * steps[0, 1], rel=1e-3)


@pytest.mark.parametrize(
    "encoding",
    [
        mt.encoding("flat", layers=[3, 64, 64, 2]),
        mt.encoding("graph", inputs=3, outputs=2, recurrent=True),
    ],
    ids=["wide", "recurrent"],
)
def test_safe_mutation_changes_the_outputs_by_the_set_amount(encoding, rng):
    parents, inputs = grown(encoding, 30, rng), rng.normal(size=(20, 3))
    strengths = np.geomspace(0.1, 2, 30)
    safe = mt.Mutator(mt.operator("safe_mutation", change=0.05, inputs=inputs))
    children = safe.mutate(parents, rng, strength=strengths).children
    gaps = mt.decode(children)(inputs) - mt.decode(parents)(inputs)
    assert np.sqrt((gaps**2).mean(axis=(1, 2))) == pytest.approx(0.05 * strengths, rel=0.051)


def test_prune_and_regrow_moves_the_weakest_edges_to_uniform_places(rng):
    parent = mt.encoding("masked", layers=[3, 4, 2], wiring="layers").create(1, rng)
    offspring = mt.Mutator(mt.operator("prune_regrow", share=0.1)).mutate(copies(parent, 600), rng)
    weights = {(e.source, e.target): abs(e.weight) for e in parent[0].edges if e.enabled}
    strongest = [
        max((e for e in weights if e[end] == n), key=weights.get)
        for end, nodes in ((1, range(3, 9)), (0, [0, 1, 2, 5, 6, 7, 8]))
        for n in nodes
    ]
    weakest = set(sorted(weights.keys() - set(strongest), key=weights.get)[:2])
    regrown = []
    for new, record in zip(offspring.children, offspring.records, strict=True):
        assert (
            weights.keys() - enabled_pairs(new)
            == weakest
            == set(map(tuple, record.steps[0].notes["pruned"]))
        )
        regrown += enabled_pairs(new) - weights.keys()
    assert len(regrown) == 1200
    assert stats.chisquare([regrown.count((s, t)) for s in range(3) for t in (3, 4)]).pvalue > 0.001


@pytest.mark.parametrize("recurrent", [False, True])
def test_prune_and_regrow_strands_no_node(recurrent, rng):
    population = grown(mt.encoding("masked", layers=[3, 4, 4, 2], recurrent=recurrent), 20, rng, 20)
    live = [each.live(each.graph) for each in map(Oracle, population)]
    for _ in range(8):
        population = (
            mt.Mutator(mt.operator("prune_regrow", share=1)).mutate(population, rng).children
        )
    assert [each.live(each.graph) for each in map(Oracle, population)] == live
