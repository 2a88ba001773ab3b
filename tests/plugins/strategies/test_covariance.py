"""Correlated mutation, its controller, and the default search that is made of them."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis.extension import Outcome, Pool, genome_sizes
from mutatis_plugins.operators.correlated import Block, Normal
from mutatis_plugins.strategies.cma import Cma, Pace
from mutatis_plugins.strategies.covariance import Covariance
from tests.benchmarks.search.tuning import PROBLEMS
from tests.samples import ENCODINGS, copies, graph

LEAST = {"direction": "minimize", "seed": 1}


def flat(genes, **settings):
    return mt.encoding("flat", genes=genes, **settings)


def drawn(parents, centre, scales, factor, normals, rng, **options):
    rows = np.arange(len(centre))
    block = Block(*parents.encoding.tunable_columns[0][:2], np.array([rows, 0 * rows]))
    normal = Normal((block,), np.array(centre, float), np.array(scales, float), factor)
    context = {"distribution": normal, "normals": np.array(normals, np.float32)}
    children = mt.Mutator("correlated").mutate(parents, rng, context=context, **options).children
    return mt.decode(children, "array")


def test_a_child_is_the_centre_plus_its_correlated_step(rng):
    factor, normals = np.tril(rng.normal(size=(5, 5))), rng.normal(size=(3, 5))
    centre, scales, strength = rng.normal(size=5), rng.random(5), np.array([0, 1, 2.5])
    parents = flat(5, bounds="none", dtype="float64").create(3, rng)
    found = drawn(parents, centre, scales, factor, normals, rng, strength=strength)
    expected = centre + strength[:, None] * scales * (normals @ factor.T)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert (found[0] == centre).all()


def test_steps_are_reflected_at_the_bounds_and_leave_frozen_genes(rng):
    encoding = flat(4, bounds=([0, 0, 0, -1], [1, 1, 1e30, 1]), frozen=[3])
    parent = encoding.encode(np.float32([0.5, 0.5, 0.5, 0.125]))
    steps = [[0.75, -3.25, -0.75, 0.5]]
    found = drawn(parent, [0.5] * 4, [1] * 4, np.empty((0, 0)), steps, rng)
    assert found.tolist() == [[0.75, 0.75, 0.25, 0.125]]


def test_genes_are_matched_by_key_and_others_stay(rng):
    parents = mt.concatenate([graph((0, 1, 1)), graph((0, 1, 1), (0, 7, 2), (7, 1, 3))])
    block = Block("edges", "weight", np.array([[1, 1], [5, 7]]))  # 5→1, which none has, and 7→1.
    normal = Normal((block,), np.array([-1.0, -2.0]), np.ones(2), np.eye(2))
    context = {"distribution": normal, "normals": np.zeros((2, 2))}
    offspring = mt.Mutator("correlated").mutate(parents, rng, context=context)
    weights = [{(e.source, e.target): e.weight for e in each.edges} for each in offspring.children]
    assert weights == [{(0, 1): 1}, {(0, 1): 1, (0, 7): 2, (7, 1): -2}]
    assert [record.changed for record in offspring.records] == [0, 1]


def test_normals_of_the_wrong_length_are_refused(rng):
    with pytest.raises(mt.MutatisError, match="has 2 genes"):
        drawn(flat(2).create(1, rng), [0, 0], [1, 1], np.eye(2), [[0, 0, 0]], rng)


def test_without_a_distribution_steps_are_independent_and_normal(rng):
    parents = copies(flat(50).encode(np.zeros(50, np.float32)), 40)
    children = mt.Mutator("correlated").mutate(parents, rng, strength=2).children
    assert stats.kstest(mt.decode(children, "array").ravel() / 0.2, "norm").pvalue > 0.001


def test_the_covariance_comes_to_be_the_inverse_of_the_hessian(rng):
    turn = stats.special_ortho_group.rvs(6, random_state=1)
    root, cma = turn * np.geomspace(1, 300, 6), Cma.around(np.ones(6), np.ones(6), full=True)
    for _ in range(200):
        normals = cma.draw(12, rng, mirror=True)
        points = cma.centre + cma.scales * (normals @ cma.factor.T)
        scores = -np.square(points @ root).sum(axis=1)
        cma = cma.updated(normals, scores, Pace(1, 1, 1), mirror=True)
    assert np.linalg.cond(root.T @ (cma.scales[:, None] * cma.factor)) < 4
    np.testing.assert_allclose(cma.factor, np.linalg.cholesky(cma.correlations), atol=1e-7)
    np.testing.assert_allclose(cma.inverse @ cma.factor, np.eye(6), atol=1e-7)


def test_mirrored_draws_are_normal_and_come_in_orthogonal_pairs(rng):
    cma = Cma.around(np.zeros(5), np.ones(5), full=True)
    draws = np.array([cma.draw(8, rng, mirror=True) for _ in range(400)])
    assert (draws[:, :4] == -draws[:, 4:]).all()
    products = draws[0, :4] @ draws[0, :4].T
    np.testing.assert_allclose(products, np.diag(products.diagonal()), atol=1e-5)
    assert stats.kstest(draws[:, 3, 0], "norm").pvalue > 0.001


def test_what_was_learnt_survives_growth():
    evolution = mt.Evolution(ENCODINGS["graph"], seed=1, noisy=False, restart=False)
    while not (before := evolution.state.strategies["control"]).owed:
        outputs = mt.decode(evolution.ask())([[0, 1], [1, 0], [1, 1], [0, 0]])[:, :, 0]
        evolution.tell(-np.square(outputs - [0.5, 0.5, 0, 0]).sum(axis=1))
    for _ in range(2):  # The generation that grows, and the first one on the new genes.
        evolution.tell(np.zeros(len(evolution.ask())))
    after = evolution.state.strategies["control"]
    places = after.space.places_in(before.space)
    old = np.flatnonzero(places >= 0)
    assert (len(old), len(places)) == (6, 6 + 3 * 5)
    assert (after.cma.centre[old] == before.cma.centre[places[old]]).all()
    kept = before.cma.correlations[np.ix_(places[old], places[old])]
    np.testing.assert_allclose(after.cma.correlations[np.ix_(old, old)], kept)
    assert abs(kept - np.eye(6)).max() > 0.1


def test_the_controller_works_in_a_loop_of_ones_own(rng):
    def score(genomes):
        return -np.square(mt.decode(genomes, "array") * [1, 30, 1000]).sum(axis=1)

    control, mutator, genomes = Covariance(), mt.Mutator("correlated"), flat(3).create(8, rng)
    pool = Pool.of(genomes, score(genomes))
    for _ in range(70):
        plan = control.propose(pool, pool.ranking, rng)
        parents = pool.population[plan.parents]
        born = mutator.mutate(parents, rng, strength=plan.strengths, context=plan.context).children
        before, pool = pool.scores[plan.parents], Pool.of(born, score(born))
        control = control.learn(Outcome(born, pool.scores, before, plan.strengths, plan, pool))
    assert pool.scores.max() > -1e-6


@pytest.mark.parametrize(
    ("name", "most"),
    [("cigar", 4000), ("badly scaled", 4000), ("truth table of 4", 1200), ("bump", 2000)],
)
def test_auto_solves_within_a_small_budget(name, most):
    assert mt.evolve(PROBLEMS[name](0), seed=1, evaluations=most).solved


def test_auto_finds_an_optimum_in_a_corner_of_the_bounds():
    result = mt.evolve(lambda x: x @ np.arange(1.0, 7), flat(6), evaluations=2500, **LEAST)
    assert result.best_fitness < -5 * 21 + 1e-3


def test_memory_is_linear_in_the_genes():
    def peak(genes):
        evolution = mt.Evolution(flat(genes), seed=1, noisy=False)
        tracemalloc.start()
        for _ in range(3):
            evolution.tell(mt.decode(evolution.ask(), "array")[:, 0])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most / len(evolution.population) / genes

    peak(300)  # Kernels load here.
    assert peak(50_000) < 50  # Bytes for each gene of each child.


@pytest.mark.parametrize("noisy", [False, True])
def test_every_child_replays_and_a_restored_run_goes_on_alike(noisy, tmp_path):
    def made():
        return mt.Evolution(ENCODINGS["self-loops"], seed=1, noisy=noisy, evaluations=10**5)

    def advance(evolution):
        return evolution.tell(-np.square(mt.decode(evolution.ask())([[1]]) - 0.3)[:, 0, 0].round(2))

    evolution, steps = made(), set()
    for generation in range(130):
        children, copy = evolution.ask(), made()
        for child, record in enumerate(evolution.records or ()):
            if child < 2:
                assert evolution.replay(child) == children[[child]]
            steps |= {step.operator for step in record.steps if step.changed}
        if generation % 9 == 1:
            evolution.save(tmp_path / "state.npz")
            copy.restore(tmp_path / "state.npz")
            assert copy.ask() == children
        advance(evolution)
    assert steps >= {"correlated", "silent_node"}


def test_auto_searches_whole_numbers_choices_and_logarithms_together():
    genes = {f"c{i}": mt.Choice(["a", "b", "c"]) for i in range(5)}
    discrete = genes | {"depth": mt.Integer(1, 500)}

    def loss(genome):
        wrong = (
            sum(genome[name] != "b" for name in genes) + abs(genome.get("depth", 321) - 321) / 50
        )
        return wrong + abs(np.log10(genome.get("rate", 1e-4)) + 4)

    for own in (genes, discrete, discrete | {"rate": mt.Real(1e-6, 1, log=True)}):
        assert mt.evolve(loss, flat(own), target=0.01, evaluations=2500, **LEAST).solved


def test_a_refused_step_does_not_mislead_the_search():
    class InsideBall(mt.extension.Constraint):
        def excess(self, population):
            return np.square(mt.decode(population, "array")).sum(axis=1) - 4

    result = mt.evolve(sum, flat(4), constraints=[InsideBall()], evaluations=1500, **LEAST)
    assert -4.0001 < result.best_fitness < -3.95


def test_a_network_grows_by_other_moves_where_a_constraint_refuses_silent_nodes():
    assert mt.evolve(PROBLEMS["teacher, fan-in 3"](0), seed=1, evaluations=1500).champion[0].hidden


def test_the_search_keeps_away_from_where_evaluation_fails():
    def loss(x):
        return np.nan if x[0] > 0.5 else np.square(x - 0.45).sum()

    assert mt.evolve(loss, flat(5), target=1e-6, evaluations=1500, **LEAST).solved


def test_a_better_migrant_becomes_the_centre():
    evolution = mt.Evolution(flat(20), noisy=False, **LEAST)
    for generation in range(6):
        if generation == 2:
            evolution.inject(flat(20).encode(np.full(20, 4, np.float32)))
        evolution.tell(np.square(mt.decode(evolution.ask(), "array") - 4).sum(axis=1))
    assert np.median(evolution.fitness) < 20


def test_a_trained_genome_passes_on_its_training():
    @mt.batched
    def trained(vectors):
        return -abs(vectors).sum(axis=1), encoding.encode(vectors / 2)

    encoding = flat(200)
    assert mt.evolve(trained, encoding, seed=1, generations=60).best_fitness > -1


def test_a_large_population_is_the_least_number_of_children():
    evolution = mt.Evolution(flat(3), population=101, noisy=False, **LEAST)
    for _ in range(6):
        evolution.tell(np.square(mt.decode(evolution.ask(), "array")).sum(axis=1))
        assert len(evolution.population) == 101


@pytest.mark.parametrize("setting", [{"elites": 0.5}, {"species": True}, {"control": "gesmr"}])
def test_settings_for_selection_bring_the_search_that_selects(setting):
    settings = mt.Evolution(flat(3), **setting).settings
    assert not isinstance(settings.control, Covariance)
    assert settings.restart


def test_under_noise_a_network_starts_with_hidden_nodes_and_its_centre_can_be_champion():
    result = mt.evolve(PROBLEMS["regulator"](0), seed=1, evaluations=800)
    assert genome_sizes(result.champion) > 30
    assert result.best_fitness < 30
