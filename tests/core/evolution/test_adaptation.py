import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from mutatis.extension import Outcome, Pool, Proposal
from mutatis_plugins.strategies.speciation import Speciation
from mutatis_plugins.strategies.success_rates import SuccessRates
from tests.samples import ENCODINGS, graph, grown

FLAT = mt.encoding("flat", genes=5)
STEP = mt.operator("gaussian", rate=1, sigma_base=0.3, sigma_rel=0, reset_share=0)


@mt.batched
def sphere(genes, seeds):
    return -((genes.astype(float) - 0.5) ** 2).sum(axis=1)


def test_self_adaptation_is_log_normal_about_the_parents_strength(rng):
    strengths = mt.SelfAdaptation(tau=0.3).draw(np.full(20_000, 0.02), rng)
    assert stats.kstest(strengths, stats.lognorm(0.3, scale=0.02).cdf).pvalue > 0.001


def test_auto_refines_a_start_for_which_its_first_steps_are_far_too_large():
    start = mt.encoding("flat", genes=60).encode(np.full(60, 0.501, np.float32))
    assert mt.evolve(sphere, start, seed=1, evaluations=1500).best_fitness > -60e-6 / 4


def test_gesmr_judges_a_group_by_its_best_and_keeps_the_best_strength(rng):
    strengths = np.repeat([0.1, 1.0, 4.0, 0.01], 3)
    gains = [1, 1, 1, -50, -50, 2, np.nan, -9, -9, 0, 0, 0]  # The best mean is the first group's.
    control = mt.Gesmr(groups=4).update(gains, strengths)
    assert control.ranked == (1.0, 0.1, 0.01, 4.0)
    drawn = np.array([control.draw(np.ones(8), rng) for _ in range(2000)])
    assert (drawn[:, :2] == 1).all()
    assert (drawn[:, ::2] == drawn[:, 1::2]).all()
    others = drawn[:, 2::2].ravel()
    powers = np.log2(others / np.where(others > 0.3, 1, 0.1))
    assert stats.kstest(powers, stats.uniform(-1, 2).cdf).pvalue > 0.001


@pytest.mark.parametrize("control", ["self_adaptive", "gesmr"])
def test_a_controller_converges_far_past_a_fixed_step(control):
    fixed, adapted = (
        mt.evolve(sphere, FLAT, STEP, seed=1, population=40, generations=100, control=each)
        for each in ("none", control)
    )
    assert adapted.best_fitness > fixed.best_fitness / 1000


def test_shares_follow_success_keep_their_floor_and_forget():
    def shares(rule):
        return rule.weigh(["0:gaussian", "0:reset"], np.array([3.0, 1.0]))

    def outcome(gains, uses):
        return Outcome(None, gains, 0 * gains, None, Proposal(), None, uses)

    rule, place = SuccessRates(floor=0.2, memory=0.5), np.arange(10**6)
    assert shares(rule) == pytest.approx((0.75, 0.25))
    rule = rule.learn(
        outcome(1.0 * (place < 50), {"0:gaussian": place >= 100, "0:reset": place < 100})
    )
    assert shares(rule) == pytest.approx((0.15, 0.85), abs=1e-4)
    for _ in range(60):
        rule = rule.learn(outcome(np.zeros(1), {}))
    assert shares(rule) == pytest.approx((0.75, 0.25))


def test_the_loop_gives_more_children_to_the_operator_that_succeeds():
    seen = []
    plan = mt.one_of([mt.operator("reset", rate=1), mt.operator("gaussian", rate=1, reset_share=0)])
    mt.evolve(sphere, FLAT, plan, seed=1, generations=15, shares=True, observe=seen.append)
    assert 0 < seen[-1].steps["0:reset"].uses < seen[-1].steps["0:gaussian"].uses / 2


def test_a_stall_brings_founders_and_keeps_the_champion_and_the_count():
    restart = {"patience": 27, "growth": 2, "loyalty": 0, "per_gene": 0, "generations": 0}
    evolution = mt.Evolution(FLAT, STEP, seed=1, population=10, restart=restart, noisy=False)
    champion, told, restarts = evolution.ask()[[0]], 0, []
    for _ in range(20):
        count = len(evolution.ask())
        scores = [9.0 * (genome == champion[0]) for genome in evolution.ask()]
        restarts.append(evolution.tell(scores).restarts)
        told += count
    assert restarts[:12] == [0] * 4 + [1] * 7 + [2]
    assert (evolution.champion, evolution.best_fitness, evolution.evaluations) == (
        champion,
        9,
        told,
    )
    assert champion[0] not in list(evolution.population)


def test_a_large_population_is_not_restarted_after_one_idle_generation():
    evolution = mt.Evolution(FLAT, seed=1, population=500, control="self_adaptive")
    restarts = [evolution.tell(np.zeros(len(evolution.ask()))).restarts for _ in range(13)]
    assert restarts.index(1) == 12


def test_progress_puts_a_restart_off():
    evolution = mt.Evolution(
        FLAT, STEP, seed=1, population=10, restart={"patience": 20, "per_gene": 0, "generations": 0}
    )
    for generation in range(30):
        assert evolution.tell(np.full(len(evolution.ask()), 1e6 + generation)).restarts == 0


def test_only_the_breeders_breed_and_none_with_itself():
    evolution = mt.Evolution(FLAT, "iso_line", seed=1, population=50, breeders=0.06, immigrants=0)
    evolution.ask()
    evolution.tell(np.arange(50))
    evolution.tell(np.zeros(len(evolution.ask())))
    parents, mates = evolution.told[0].cohort.parents, evolution.told[0].cohort.mates
    assert set(parents) == set(mates) == {47, 48, 49}
    assert (parents != mates).all()


def test_a_confirmation_has_the_last_word_and_is_counted():
    verdicts = iter([(False, 3), (True, 100)])
    evolution = mt.Evolution(
        FLAT, STEP, population=4, target=5, noisy=False, confirm=lambda *_: next(verdicts)
    )
    evolution.ask()
    evolution.tell([9, 0, 0, 0])
    assert (evolution.solved, evolution.evaluations) == (False, 7)
    children = evolution.ask()
    evolution.tell([0, 6, 0])
    assert (evolution.solved, evolution.evaluations) == (True, 110)
    assert (evolution.champion, evolution.best_fitness) == (children[[1]], 6)


@pytest.mark.parametrize("name", ["graph", "recurrent", "masked"])
def test_distance_is_neats_formula_over_the_enabled_edges(name, rng):
    first, second = (grown(ENCODINGS[name], 20, rng, 12) for _ in range(2))
    expected = []
    for pair in zip(first, second, strict=True):
        one, other = ({(e.source, e.target): e.weight for e in g.edges if e.enabled} for g in pair)
        gaps = [abs(one[edge] - other[edge]) for edge in one.keys() & other.keys()]
        alone = len(one.keys() ^ other.keys()) / max(len(one), len(other))
        expected.append(2 * alone + 3 * sum(gaps) / max(len(gaps), 1))
    assert mt.distance(first, second, disjoint=2, weight=3) == pytest.approx(expected)
    assert mt.distance(first, first[[4]])[4] == 0


def test_the_distance_of_flat_genomes_is_their_mean_difference():
    points = FLAT.encode([[0, 0, 0, 0, 0], [1, -1, 3, 0, 0]])
    assert mt.distance(points, points[:1], weight=1).tolist() == [0, 1]


def test_species_gather_like_genomes_and_share_the_children_by_rank():
    direct, deep = graph((0, 1)), graph((0, 7), (7, 1))
    population = mt.concatenate([direct, deep, deep, direct, deep])
    species = Speciation().divide(Pool.of(population, np.zeros(5)), np.array([3, 0, 4, 1, 2]))
    assert [members.tolist() for members in species] == [[3, 0], [4, 1, 2]]
    assert Speciation().allot(species, np.array([4, 2, 1, 5, 3]), 13) == [9, 4]


def test_species_shelter_a_structure_that_selection_alone_would_lose():
    def survives(species):
        start = mt.concatenate([graph((0, 1))] * 19 + [graph((0, 7), (7, 1))])
        evolution = mt.Evolution(start, "gaussian", seed=1, population=20, species=species)
        for _ in range(12):
            evolution.tell(-evolution.ask().tables["edges"].sizes)
        return evolution.population.tables["edges"].largest == 2

    assert (survives(False), survives({"count": 2})) == (False, True)


@pytest.mark.parametrize(
    "settings",
    [
        {"species": {"count": 3}},
        {
            "species": True,
            "noisy": True,
            "elites": 0,
            "restart": {"patience": 99, "per_gene": 0, "generations": 0},
        },
    ],
)
def test_the_size_never_drifts_with_species_and_restarts(settings, rng):
    evolution = mt.Evolution(
        ENCODINGS["graph"], "auto", seed=1, population=23, breeders=0.2, immigrants=0.1, **settings
    )
    for _ in range(200):
        count = len(evolution.ask())
        evolution.tell(np.where(rng.random(count) < rng.random(), np.nan, rng.random(count)))
        assert len(evolution.population) == len(evolution.fitness) == 23


def test_auto_is_the_default_and_named_steps_get_nothing_adaptive(tmp_path):
    for name, steps in (("auto", {}), ("named", {"steps": ["gaussian"]})):
        mt.evolve({"task": "xor", **steps}, generations=2, out=tmp_path / name)
    auto, named = (mt.Run(tmp_path / name).settings for name in ("auto", "named"))
    assert auto["evolution"]["control"]
    assert [step["operator"] for step in named["steps"]] == ["gaussian"]
    assert not any(named["evolution"][rule] for rule in ("control", "shares", "restart", "species"))


@pytest.mark.parametrize("name", ENCODINGS)
def test_auto_improves_on_every_encoding(name):
    def nearness(population):
        return [-abs(genome.column(*values) - 0.05).mean() for genome in population]

    evolution = mt.Evolution(ENCODINGS[name], seed=1)
    values = ("genes", "value") if name.startswith("flat") else ("edges", "weight")
    bests = [evolution.tell(nearness(evolution.ask())).best for _ in range(25)]
    assert evolution.best_fitness > bests[0]
