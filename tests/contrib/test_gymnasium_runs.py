"""Whole runs on Gymnasium environments: normalisation, budgets, and honesty under noise."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import mutatis as mt
from mutatis_contrib.tasks.gymnasium import Gymnasium
from tests.contrib.test_gymnasium import by_hand, encoding_of


class Gauge(gymnasium.Env):
    """Pays for reading a gauge that moves by 0.001 around 500, beside a constant and a switch."""

    observation_space = spaces.Tuple([spaces.Box(-np.inf, np.inf, (2,), float), spaces.Discrete(2)])
    action_space = spaces.Box(-1, 1)
    shown = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(), {}

    def step(self, action):
        reward = action[0] * np.sign(self.reading - 500)
        self.shown.append(self.reading)
        return self.show(), reward, False, False, {}

    def show(self):
        self.reading = self.np_random.normal(500, 0.001)
        return np.array([self.reading, 7.1]), int(self.np_random.integers(2))


class Lottery(gymnasium.Env):
    """One step, whose true mean reward is the action: at most 1, with a noise of 1."""

    observation_space, action_space = spaces.Discrete(1), spaces.Box(-1, 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, action[0] + self.np_random.normal(), True, False, {}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(Gauge, "shown", [])
    for spec in (EnvSpec("Gauge-v0", Gauge, max_episode_steps=5), EnvSpec("Lottery-v0", Lottery)):
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)


@pytest.mark.parametrize("episodes", [1, 3])
def test_the_statistics_are_those_of_every_real_observation_that_a_network_saw(episodes, rng):
    task, memory = Gymnasium(environment="Gauge-v0", episodes=episodes), None
    graph = encoding_of(task)
    for generation in range(3):
        scores = task.evaluate(graph.create(4, rng), np.arange(4) + 4 * generation)
        memory = task.remember(memory, scores.details)
    calibrated = task.calibrate(graph, memory)
    assert scores.timesteps.tolist() == [5 * episodes] * 4
    assert calibrated.input_offset == pytest.approx([np.mean(Gauge.shown), 0, 0, 0], rel=1e-12)
    assert calibrated.input_scale == pytest.approx([np.std(Gauge.shown), 1, 1, 1], rel=1e-6)
    assert (
        task.calibrate(stated := encoding_of(task, input_scale=3), memory).input_scale == (3,) * 4
    )
    assert task.calibrate(stated, memory).input_offset == (0,) * 4


def test_an_episode_that_diverges_does_not_spoil_the_statistics():
    details = np.array([[2, 1.0, 2.0], [9, np.nan, np.nan], [3, 1e200, np.inf], [2, 3.0, 2.0]])
    assert Gymnasium().remember(None, details).tolist() == [4, 2, 8]


def test_a_badly_scaled_input_is_learnt_and_the_champion_takes_it_raw():
    champion = mt.evolve("Gauge-v0", seed=1, evaluations=600).champion
    assert champion.encoding.input_scale[0] == pytest.approx(0.001, rel=0.2)
    low, high = mt.decode(champion)[0]([[499.999, 7.1, 1, 0], [500.001, 7.1, 1, 0]])
    assert low < -0.5 < 0.5 < high
    raw = mt.evolve("Gauge-v0", seed=1, evaluations=100, changes={"task.normalise": False})
    assert raw.champion.encoding.input_scale == (1,) * 4


def test_a_run_from_a_champion_keeps_its_statistics():
    champion = mt.evolve("Gauge-v0", seed=1, evaluations=100).champion
    assert (
        mt.evolve("Gauge-v0", champion, seed=2, evaluations=100).champion.encoding
        == champion.encoding
    )


def test_a_run_is_the_same_on_workers_and_after_a_resume(tmp_path):
    def run(**settings):
        task = Gymnasium(environment="Pendulum-v1", max_steps=10)
        return mt.evolve(task, seed=1, evaluations=300, **settings)

    def interrupt(evolution):
        if evolution.generation == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path / "run", callback=interrupt)
    whole = run()
    assert whole.champion.encoding.input_offset != (0, 0, 0)
    for other in (run(workers=2, executor="threads"), mt.resume(tmp_path / "run")):
        assert (other.champion, other.population) == (whole.champion, whole.population)


def test_a_budget_in_steps_ends_the_run(cli):
    cli("run", "Gauge-v0", "--out", "run", "--seed", 1, "--set", "evolution.timesteps=2000")
    report = mt.Run("run").summary["report"]
    assert 1900 <= report["timesteps"] == len(Gauge.shown) - 5 * 100 <= 2000


def test_solved_means_that_the_true_mean_reaches_the_threshold():
    def run(threshold, seed):
        task = Gymnasium(environment="Lottery-v0", threshold=threshold, fresh_episodes=1)
        return mt.evolve(task, seed=seed, evaluations=1500)

    assert not any(run(1.05, seed).solved for seed in range(3))
    for result in (run(0.4, seed) for seed in range(3)):
        assert result.solved
        assert mt.decode(result.champion)[0]([1]) >= 0.4


def test_the_champions_fitness_on_pendulum_is_what_it_earns_on_new_episodes():
    result = mt.evolve("Pendulum-v1", seed=1, evaluations=600, changes={"task.fresh_episodes": 1})
    rewards = [by_hand("Pendulum-v1", mt.decode(result.champion)[0], seed) for seed in range(40)]
    error = np.hypot(result.standard_error, np.std(rewards) / np.sqrt(len(rewards)))
    assert abs(result.best_fitness - np.mean(rewards)) < 3 * error


def test_variants_with_more_episodes_get_the_same_budget_and_are_ranked_by_fresh_reward(cli):
    settings = "--vary", "task.episodes=1,4", "--evaluations", 400, "--workers", 1
    result = cli("compare", "Lottery-v0", *settings, "--seeds", 2, "--out", "both", "--json")
    for variant in json.loads(result.stdout)["variants"]:
        runs = [mt.Run(f"both/variant{variant['variant']}-seed{seed}") for seed in (1, 2)]
        truths = [mt.decode(run.champion)[0]([1]).item() for run in runs]
        assert variant["mean_evaluations"] == 400
        assert variant["median_fitness"] == pytest.approx(np.mean(truths), abs=0.45)
