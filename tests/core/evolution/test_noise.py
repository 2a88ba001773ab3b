"""The loop under noise, and under a fitness that changes. True values are known throughout."""

import itertools

import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis.evolution.significance import LOOKS, verdict
from mutatis.extension import Scores, Task

FLAT = mt.encoding("flat", genes=10)
STEP = mt.operator("gaussian", rate=1, sigma_base=0.3, reset_share=0)
SOURCES = ["seeds", "elsewhere"]


def sphere(population):
    return (mt.decode(population).astype(float) ** 2).sum(axis=1)


def noise(source, seed):
    """Standard normal noise that follows the seeds, or that ignores them."""
    if source == "seeds":
        return lambda seeds: stats.norm.ppf((seeds % 2**40 + 0.5) / 2**40)
    rng = np.random.default_rng([seed, 99])
    return lambda seeds: rng.normal(size=len(seeds))


def run(fitness, start=FLAT, plan="auto", **settings):
    evolution = mt.Evolution(start, plan, **settings)
    while not evolution.done:
        evolution.tell(fitness(evolution.ask(), evolution.seeds))
    return evolution


def level(mean, source, seed, **settings):
    """A run in which every genome has this true mean, and the target is 0."""
    chance = noise(source, seed)
    settings = {"population": 50, "target": 0, "evaluations": 2000} | settings
    return run(lambda _, seeds: mean + chance(seeds), FLAT, STEP, seed=seed, **settings)


@pytest.mark.parametrize("source", SOURCES)
def test_a_true_mean_just_under_the_target_is_seldom_called_solved(source):
    runs = [level(-0.01, source, seed) for seed in range(40)]
    assert sum(each.solved for each in runs) <= 3
    errors = np.array([each.best_fitness + 0.01 for each in runs])
    assert abs(errors).mean() < 0.1
    assert stats.kstest(errors / [each.standard_error for each in runs], "norm").pvalue > 0.001


@pytest.mark.parametrize("source", SOURCES)
def test_a_true_mean_over_the_target_is_solved_and_measured_without_bias(source):
    runs = [level(0.5, source, seed) for seed in range(40)]
    assert sum(each.solved for each in runs) >= 36
    assert stats.ttest_1samp([each.best_fitness for each in runs], 0.5).pvalue > 0.001


@pytest.mark.parametrize("law", [stats.norm(), stats.expon(-1), stats.bernoulli(0.03, -0.03)])
def test_the_sequential_test_keeps_its_error_rate_with_a_long_lower_tail(law, rng):
    def passes(margins):
        return next(v for n in LOOKS if (v := verdict(margins[:n], 1)) is not None)

    tables = -0.001 - law.rvs((1000, LOOKS[-1]), random_state=rng)
    # Three failures in a hundred can hide from a hundred scores once in twenty times.
    assert np.mean([*map(passes, tables)]) < (0.07 if law.dist.name == "bernoulli" else 0.025)


@pytest.mark.parametrize("source", SOURCES)
def test_best_fitness_estimates_the_champions_true_mean_and_the_noise_is_diagnosed(source):
    chance = noise(source, 1)
    fitness = mt.batched(lambda x, seeds: (x.astype(float) ** 2).sum(axis=1) + chance(seeds))
    result = mt.evolve(fitness, FLAT, seed=1, direction="minimize", target=-1.5, evaluations=6000)
    true = sphere(result.champion).item()
    assert not result.solved
    assert result.evaluations == 6000
    assert abs(result.best_fitness - true) < 4 * result.standard_error < 0.5
    assert true < 0.56
    assert "mostly-noise" in [finding.kind for finding in result.diagnosis]
    curve = [row["best_so_far"] for row in result.history[5:] if row["best_so_far"] is not None]
    assert np.median(curve) > 0
    assert curve[-1] == result.best_fitness


def test_the_champion_is_the_best_that_the_run_has():
    def regret(seed):
        chance = noise("elsewhere", seed)
        start = FLAT.encode(np.linspace(0, 1, 8)[:, None] * np.ones(10))
        still = mt.operator("gaussian", rate=0)
        found = run(lambda g, s: sphere(g) + 3 * chance(s), start, still, seed=seed, population=8,
                    direction="minimize", generations=300)  # fmt: skip
        return sphere(found.champion).item() - sphere(found.population).min()

    assert np.mean([*map(regret, range(4))]) < 0.25


def test_under_noise_a_generation_meets_the_same_seeds_and_more_where_the_ranking_is_in_doubt():
    def seeds_met(source):
        evolution, chance = (
            mt.Evolution(FLAT, STEP, seed=1, population=10, noisy=True),
            noise(source, 1),
        )
        for _ in range(200):
            genomes, seeds = evolution.ask(), evolution.seeds
            evolution.tell(20 * chance(seeds) - sphere(genomes))
        assert len(set(seeds[:10])) == 1
        genomes = evolution.ask()
        return sum(genome == genomes[0] for genome in genomes)

    assert seeds_met("seeds") == 1
    assert seeds_met("elsewhere") > 3


@pytest.mark.parametrize("plan", ["auto", "basic"])
@pytest.mark.parametrize("budget", [200, 3000])
def test_watching_an_exact_fitness_costs_at_most_two_in_a_hundred(plan, budget):
    evolution, probes = mt.Evolution(FLAT, plan, seed=1, evaluations=budget), 0
    while not evolution.done:
        known = {*(evolution.population or ()), *(evolution.champion or ())}
        probes += sum(genome in known for genome in evolution.ask())
        evolution.tell(-sphere(evolution.ask()))
    assert 0 < probes <= 0.02 * budget
    assert (evolution.noisy, evolution.standard_error) == (False, 0)


def test_a_difference_of_rounding_is_not_noise_and_a_large_offset_hides_none(rng):
    def found(offset, jitter):
        def fitness(genomes, _):
            return offset + sphere(genomes) * (1 + jitter * rng.normal(size=len(genomes)))

        return run(fitness, seed=1, evaluations=500).noisy

    assert (found(0, 1e-7), found(0, 1e-2), found(1e7, 1e-1)) == (False, True, True)


def test_noisy_false_sends_no_probe():
    seen = []
    run(lambda g, _: seen.extend(g) or sphere(g), plan=STEP, seed=1, generations=9, noisy=False)
    assert len(seen) == len(set(seen))


def test_one_failed_probe_does_not_cost_the_champion_its_title():
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=5, generations=2)
    evolution.ask()
    evolution.tell([1, 2, 9, 3, 4])
    evolution.tell(np.full(len(evolution.ask()), np.nan))
    assert evolution.best_fitness == 9


@pytest.mark.parametrize("noisy", [None, True])
def test_a_fitness_that_gets_harder_leaves_no_stale_champion(noisy):
    evolution = mt.Evolution(FLAT, seed=1, direction="minimize", noisy=noisy)
    for generations, centre in ((400, 0), (30, 0.6)):
        for _ in range(generations):
            evolution.tell(((mt.decode(evolution.ask()).astype(float) - centre) ** 2).sum(axis=1))
    today = ((mt.decode(evolution.champion).astype(float) - 0.6) ** 2).sum()
    assert evolution.best_fitness == pytest.approx(today)
    assert evolution.noisy == bool(noisy)


def test_a_fitness_that_changes_in_every_generation_is_no_noise_and_is_followed():
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=20, direction="minimize")
    for generation in range(40):
        evolution.tell(sphere(evolution.ask()) + generation)
        if generation:
            assert evolution.best_fitness == sphere(evolution.champion).item() + generation
    assert not evolution.noisy


def test_noise_that_a_whole_batch_shares_does_not_solve_by_luck(rng):
    found = run(
        lambda g, _: np.full(len(g), rng.normal() - 0.01), seed=1, target=0, generations=500
    )
    assert not found.solved


def test_rescore_has_the_members_and_the_champion_scored_again():
    evolution = run(
        lambda g, _: -sphere(g), plan=STEP, seed=1, generations=5, elites=0, noisy=False
    )
    members, champion = set(evolution.population), evolution.champion[0]
    evolution.rescore()
    assert set(evolution.ask()) == members | {champion}
    evolution.tell(sphere(evolution.ask()) - 100)
    assert evolution.best_fitness == sphere(evolution.population).max() - 100


class Episodes(Task):
    """Four episodes of seven steps for each genome."""

    cost = 4
    played = 0

    def evaluate(self, population, seeds):
        Episodes.played += 4 * len(seeds)
        fitness = noise("seeds", 0)(seeds) - sphere(population)
        return Scores(fitness, timesteps=np.full(len(seeds), 28))


def test_a_budget_counts_every_episode_or_every_step():
    Episodes.played = 0
    assert (
        mt.evolve(Episodes(), FLAT, seed=1, evaluations=1002).evaluations == Episodes.played == 1000
    )
    result = mt.evolve(Episodes(), FLAT, seed=1, timesteps=7000)
    assert (result.evaluations, result.report["timesteps"]) == (1000, 7000)
    assert result.standard_error


@pytest.mark.parametrize(
    ("budget", "plan"), [*itertools.product(["evaluations", "generations"], ["auto", STEP])]
)
def test_any_small_budget_is_spent_exactly_under_noise(budget, plan):
    for limit in (*range(10, 45), 77) if budget == "evaluations" else range(1, 18):
        found = run(
            lambda g, s: noise("seeds", 0)(s) - sphere(g),
            plan=plan,
            seed=limit,
            population=10,
            **{budget: limit},
        )
        assert (found.evaluations if budget == "evaluations" else found.generation) == limit


def test_a_noisy_run_is_the_same_by_evolve_and_by_ask_and_tell_from_any_checkpoint(tmp_path):
    def fitness(genes, rng):
        return rng.normal() * (1 + genes[0]) - genes @ genes

    settings = {"seed": 1, "evaluations": 900, "target": -0.8}
    whole, evolution = mt.evolve(fitness, FLAT, **settings), mt.Evolution(FLAT, **settings)
    while not evolution.done:
        evolution.tell(*mt.Evaluator(fitness)(evolution.ask(), evolution.seeds))
        evolution.save(tmp_path / "state.npz")
        evolution = mt.Evolution(FLAT, **settings)
        evolution.restore(tmp_path / "state.npz")
    assert evolution.population.digest() == whole.digest
    assert (evolution.champion, evolution.best_fitness) == (whole.champion, whole.best_fitness)


def test_a_noisy_run_that_is_given_more_budget_ends_as_the_unbroken_one(tmp_path):
    mt.evolve(Episodes(), FLAT, seed=1, evaluations=2000, out=tmp_path / "run")
    resumed, whole = (
        mt.resume(tmp_path / "run", task=Episodes(), evaluations=4000),
        mt.evolve(Episodes(), FLAT, seed=1, evaluations=4000),
    )
    assert (resumed.digest, resumed.best_fitness) == (whole.digest, whole.best_fitness)
    assert list(resumed.history) == list(whole.history)
    assert mt.Run(tmp_path / "run").ancestry[0].parent is None


def test_a_round_score_at_the_target_costs_little_once_other_scores_have_repeated():
    evolution, probes = mt.Evolution(FLAT, seed=1, direction="minimize", target=0), 0
    while not evolution.done:
        known = {*(evolution.population or ()), *(evolution.champion or ())}
        probes += sum(genome in known for genome in evolution.ask())
        errors = sphere(evolution.ask())
        evolution.tell(errors * (errors > 0.01))
    assert evolution.solved
    assert probes <= 0.02 * evolution.evaluations < 29
