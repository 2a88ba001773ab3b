import logging

import numpy as np
import pytest

import mutatis as mt
from tests.samples import ENCODINGS, graph

FLAT = mt.encoding("flat", genes=5)


def sphere(population):
    return -(mt.decode(population).astype(float) ** 2).sum(axis=1)


def advance(evolution, fitness, generations):
    return [evolution.tell(fitness(evolution.ask())) for _ in range(generations)]


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize(
    ("size", "elites", "immigrants"), [(7, 0.3, 0.3), (33, 0, 0), (50, 0.1, 0.02)]
)
def test_the_size_never_drifts(size, elites, immigrants, noisy, rng):
    evolution = mt.Evolution(
        FLAT, "basic", seed=1, population=size, elites=elites, immigrants=immigrants, noisy=noisy
    )
    for _ in range(200):
        count = len(evolution.ask())
        evolution.tell(np.where(rng.random(count) < rng.random(), np.nan, rng.random(count)))
        assert len(evolution.population) == len(evolution.fitness) == size


@pytest.mark.parametrize(("noisy", "again"), [(False, 0), (True, 5)])
def test_elites_are_scored_again_only_if_fitness_is_noisy(noisy, again):
    evolution = mt.Evolution(FLAT, "basic", seed=1, population=50, noisy=noisy)
    advance(evolution, sphere, 3)
    members, asked = set(evolution.population), evolution.ask()[: 45 + again]
    assert len(members & set(asked)) == again
    assert noisy or len(evolution.ask()) == 45
    assert len(evolution.records) == 44


def test_fitness_is_never_inherited_and_elites_are_never_lost():
    evolution = mt.Evolution(FLAT, "basic", seed=1, population=30)
    bests = [statistics.best for statistics in advance(evolution, sphere, 60)]
    assert evolution.fitness.tolist() == sphere(evolution.population).tolist()
    assert bests == sorted(bests)
    assert bests[-1] > -0.01


def test_minimising_holds_in_selection_the_stop_rule_and_the_report():
    evolution = mt.Evolution(
        FLAT,
        "basic",
        seed=1,
        population=3,
        direction="minimize",
        target=-1,
        tournament=99,
        noisy=False,
    )
    founders = evolution.ask()
    statistics = evolution.tell([3, -1, 2])
    assert (statistics.best, statistics.median, statistics.worst) == (-1, 2, 3)
    assert evolution.solved
    assert evolution.champion == founders[[1]]
    assert ((mt.decode(evolution.ask()) == mt.decode(founders)[1]).sum(axis=1) >= 2).all()


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_a_fitness_that_is_not_finite_makes_no_parent_and_no_elite(direction):
    still = mt.operator("gaussian", rate=0)
    evolution = mt.Evolution(FLAT, still, seed=1, population=40, immigrants=0, direction=direction)
    founders = evolution.ask()
    assert evolution.tell([np.nan, np.inf, -np.inf] * 13 + [5]).non_finite == 39
    evolution.tell(np.full(len(evolution.ask()), np.nan))
    assert (mt.decode(evolution.population) == mt.decode(founders)[39]).all()
    assert evolution.best_fitness == 5


def test_the_search_goes_on_while_nothing_is_finite():
    result = mt.evolve(lambda *_: np.nan, FLAT, "basic", seed=1, population=10, generations=3)
    assert (result.best_fitness, result.champion, result.evaluations) == (None, None, 30)


def test_ranking_charges_settled_edges_and_reports_stay_raw():
    def survivor(born):
        big, small = graph((0, 2), (1, 2, {"born": born}), inputs=2), graph((0, 2), inputs=2)
        start = mt.concatenate([big, small]).replace(generation=np.array([9, 9], np.int32))
        evolution = mt.Evolution(
            start, "basic", seed=1, population=2, size_penalty=1e-4, noisy=False
        )
        evolution.ask()
        assert evolution.tell([1.00005, 1.0]).best == evolution.best_fitness == 1.00005
        assert evolution.champion == start[[0]]
        evolution.ask()
        evolution.tell([0])
        return len(evolution.population[1].edges)

    assert (survivor(born=0), survivor(born=6), survivor(born=7)) == (1, 1, 2)


def test_ties_break_the_same_way_for_the_same_seed():
    def digest(seed):
        return mt.evolve(
            lambda *_: 1.0, ENCODINGS["graph"], seed=seed, population=20, generations=9
        ).digest

    assert digest(4) == digest(4) != digest(5)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("budget", [50, 51, 53, 333])
def test_the_budget_is_spent_exactly(budget, noisy):
    calls = []
    result = mt.evolve(
        lambda *_: calls.append(1) or 0.0,
        FLAT,
        "basic",
        seed=1,
        population=50,
        evaluations=budget,
        noisy=noisy,
    )
    assert result.evaluations == len(calls) == budget
    assert len(result.population) == 50


def test_drawing_in_evaluation_does_not_shift_the_search():
    def digest(draws):
        return mt.evolve(
            lambda x, rng: -x @ x + 0 * rng.random(draws).sum(),
            FLAT,
            "basic",
            seed=1,
            generations=4,
        ).digest

    assert digest(0) == digest(50)


def test_a_batched_fitness_gets_every_phenotype_and_a_seed_each():
    @mt.batched
    def fitness(vectors, seeds):
        return [
            v.sum() + np.random.default_rng(s).random() for v, s in zip(vectors, seeds, strict=True)
        ]

    single = mt.evolve(lambda v, rng: v.sum() + rng.random(), FLAT, "basic", seed=1, generations=4)
    assert mt.evolve(fitness, FLAT, "basic", seed=1, generations=4).digest == single.digest


def test_genomes_that_evaluation_changed_are_kept_unless_illegal(caplog):
    evolution = mt.Evolution(FLAT, "basic", seed=1, population=3)
    asked = evolution.ask()
    values = np.repeat(np.array([1, 99, 2], np.float32), 5)
    evolution.tell(
        [1, 9, 2], asked.replace({"genes": asked.tables["genes"].replace({"value": values})})
    )
    assert mt.decode(evolution.champion).tolist() == [[2] * 5]
    assert mt.check(evolution.population) == []
    assert "illegal_genomes_told" in caplog.text


def test_selection_can_be_replaced():
    def worst(scores, count, rng):
        return np.full(count, scores.argmin())

    evolution = mt.Evolution(
        FLAT, mt.operator("reset", rate=0), seed=1, population=9, select=worst, noisy=False
    )
    founders = mt.decode(evolution.ask())
    evolution.tell(np.arange(9))
    assert (mt.decode(evolution.ask()) == founders[0]).all()


def test_a_wrong_answer_is_refused_and_loses_nothing():
    evolution = mt.Evolution(FLAT, "basic", seed=1, population=4)
    with pytest.raises(mt.MutatisError, match=r"Call ask\(\) first"):
        evolution.tell([1])
    asked = evolution.ask()
    for wrong in ([1, 2, 3], [1, 2, None, 4], "good"):
        with pytest.raises(mt.MutatisError, match="one number for each of the 4 genomes"):
            evolution.tell(wrong)
    assert evolution.ask() is asked
    assert evolution.tell([1, 2, 3, 4]).best == 4


@pytest.mark.parametrize(("successes", "strength"), [(9, 1 / 0.85), (8, 1), (7, 0.85)])
def test_the_one_fifth_rule_turns_at_a_fifth(successes, strength):
    outcomes = np.arange(40) < successes
    halfway = mt.OneFifthRule().update(outcomes[:25])
    assert halfway.strength == 1
    assert halfway.update(outcomes[25:]).strength == pytest.approx(strength)


def test_the_one_fifth_rule_keeps_to_its_limits_and_helps_to_converge():
    assert mt.OneFifthRule().update(np.zeros(4000)).strength == 0.01
    assert mt.OneFifthRule().update(np.ones(4000)).strength == 10
    step = mt.operator("gaussian", rate=1, sigma_base=0.3, reset_share=0)
    runs = [
        mt.Evolution(FLAT, step, seed=1, population=40, control=on) for on in ("none", "one_fifth")
    ]
    fixed, adapted = (advance(run, sphere, 60)[-1] for run in runs)
    assert adapted.strength < 0.2
    assert adapted.best > fixed.best / 10


def test_statistics_measure_diversity_size_and_age():
    one, other = (
        graph((0, 1, 1.0), (0, 7, 2.0, {"born": 4}), (7, 1, {"enabled": False})),
        graph((0, 1, 3.0)),
    )
    statistics = mt.Statistics.of(mt.concatenate([one, other]), [1, 2], generation=10)
    assert statistics.diversity == pytest.approx(np.sqrt((1 + 1) / 6))
    assert (statistics.mean_size, statistics.mean_age) == (1.5, pytest.approx((10 + 6 + 10) / 3))
    vectors = np.array([[0, 1, 2, 3, 4], [2, 1, 2, 3, 0.0]])
    assert mt.Statistics.of(FLAT.encode(vectors), [1, 2]).diversity == pytest.approx(1)


def test_each_generation_is_logged_with_each_step_and_nothing_is_printed(caplog, capsys):
    with caplog.at_level(logging.INFO, "mutatis"):
        result = mt.evolve("xor", mutator="basic", seed=1, generations=3)
    last = [record.fields for record in caplog.records if record.fields["event"] == "generation"][2]
    assert (last["generation"], last["digest"], last["best"]) == (
        2,
        result.digest,
        result.best_fitness,
    )
    assert 0 < last["steps"]["0:gaussian"]["successes"] < last["steps"]["0:gaussian"]["uses"] == 132
    assert capsys.readouterr().out == ""
