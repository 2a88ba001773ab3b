"""Noise that repeats itself or hides, and a fitness that changes at awkward moments."""

import numpy as np
import pytest

import mutatis as mt
from mutatis.evolution.noise import estimate
from mutatis.evolution.significance import LOOKS, verdict
from mutatis.evolution.state import NoiseLevel
from mutatis.extension import Scores

FLAT = mt.encoding("flat", genes=4)
STEP = mt.operator("gaussian", rate=1, sigma_base=0.3, reset_share=0)


def sphere(population):
    return (mt.decode(population).astype(float) ** 2).sum(axis=1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, count: rng.random(count) < 0.8,
        lambda rng, count: rng.binomial(5, 0.9, count) / 5,
        lambda rng, count: np.minimum(rng.exponential(3, count), 1),
    ],
    ids=["won or lost", "share of five", "capped"],
)
def test_a_top_score_that_comes_again_by_chance_does_not_solve(draw, rng):
    for seed in range(10):
        evolution = mt.Evolution(FLAT, STEP, seed=seed, population=20, target=0.99, evaluations=200)
        while not evolution.done:
            evolution.tell(draw(rng, len(evolution.ask())))
        assert (evolution.noisy, evolution.solved) == (True, False)


def test_an_exact_count_is_solved_after_29_repeats_and_any_other_score_after_one():
    def spent(score):
        fitness = mt.batched(lambda genes: np.full(len(genes), score))
        result = mt.evolve(fitness, FLAT, STEP, seed=1, population=10, target=3)
        assert result.solved
        return result.evaluations

    assert (spent(3.0), spent(np.pi)) == (10 + 29, 10 + 1)


def test_a_score_that_moves_once_and_comes_back_is_noise():
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=10, generations=9)
    for crash in (0, 100, 0):
        scores = -sphere(evolution.ask())
        scores[-1] -= crash
        evolution.tell(scores)
    assert evolution.noisy


def test_noise_that_is_found_as_the_run_ends_leaves_no_lucky_best_fitness(rng):
    fitness = mt.batched(lambda genes: rng.random(len(genes)) < 0.5)
    result = mt.evolve(fitness, FLAT, STEP, seed=1, population=10, target=1, generations=2)
    assert abs(result.best_fitness - 0.5) < 3 * result.standard_error < 0.3


def test_rare_failures_do_not_let_one_test_of_many_pass_on_a_clean_streak(rng):
    def passes(number):
        margins = (rng.random(LOOKS[-1]) < 0.985) - 0.99
        return next(v for n in LOOKS if (v := verdict(margins[:n], number, 0.99)) is not None)

    assert np.mean([passes(2) for _ in range(300)]) < 0.02
    assert verdict(np.full(100, 0.5), 2, shortfall=0.5)
    assert verdict(np.zeros(LOOKS[-1]), 2, shortfall=1)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("plan", ["auto", STEP])
def test_a_search_that_is_rescored_in_every_generation_goes_on(plan, noisy):
    def fitness(genes):
        return float(((genes - 2) ** 2).sum())

    settings = {"population": 20, "direction": "minimize", "evaluations": 2000, "noisy": noisy}
    result = mt.evolve(fitness, FLAT, plan, seed=1, callback=mt.Evolution.rescore, **settings)
    assert result.best_fitness < 0.5
    assert result.evaluations == 2000


def test_a_rescore_after_the_last_generation_costs_the_run_no_champion(tmp_path):
    result = mt.evolve(
        sum, FLAT, seed=1, generations=1, out=tmp_path / "run", callback=mt.Evolution.rescore
    )
    assert result.best_fitness == sum(result.decode())
    assert mt.Run(tmp_path / "run").champion == result.champion


def test_a_rescore_keeps_to_the_budget_and_scores_the_champion_first():
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=50, evaluations=53)
    evolution.tell(sphere(evolution.ask()))
    champion = evolution.champion
    evolution.rescore()
    evolution.tell(sphere(evolution.ask()) - 100)
    assert (evolution.evaluations, evolution.champion) == (53, champion)
    assert evolution.best_fitness == sphere(champion).item() - 100


def test_the_champion_is_measured_though_episodes_grow_as_the_timesteps_run_out(rng):
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=10, timesteps=1100, noisy=True)
    while not evolution.done:
        count = len(evolution.ask())
        steps = np.full(count, 10 + evolution.generation)
        evolution.tell_scores(Scores(rng.normal(size=count), timesteps=steps))
    assert evolution.standard_error


def test_rounding_among_genomes_that_have_converged_is_no_noise_in_the_ranking(rng):
    shared = rng.normal(size=(2, 1))
    scores = (shared + 1e-7 * rng.random(20)).astype(np.float32).astype(float)
    assert estimate(NoiseLevel(0.9, 0.0), scores).ranking == 0


def test_a_budget_of_timesteps_is_refused_for_a_fitness_that_counts_none():
    with pytest.raises(mt.MutatisError, match="timesteps is 100, but the fitness counts no steps"):
        mt.evolve(sum, FLAT, seed=1, timesteps=100, generations=5)


def test_a_callback_that_is_no_function_is_refused():
    with pytest.raises(mt.MutatisError, match="callback must be a function of one argument, got 3"):
        mt.evolve(sum, FLAT, seed=1, callback=3)
