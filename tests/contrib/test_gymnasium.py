import json
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import mutatis as mt
from mutatis_contrib.tasks.gymnasium import Gymnasium
from tests.samples import grown


class Echo(gymnasium.Env):
    """Never ends, and pays the sum of the action."""

    def __init__(self, observations=None, actions=None):
        self.observation_space = observations or spaces.Box(0, 255, (2, 2), np.uint8)
        self.action_space = actions or spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros((2, 2), np.uint8), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.zeros((2, 2), np.uint8), np.sum(action), False, False, {}


@pytest.fixture
def echo(monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Echo-v0", gymnasium.envs.registration.EnvSpec("Echo-v0", Echo)
    )
    return lambda max_steps=1, **options: Gymnasium(
        environment="Echo-v0", options=options, max_steps=max_steps
    )


def encoding_of(task, **settings):
    settings = task.experiment()["encoding"] | settings
    return mt.encoding(settings.pop("name"), **settings)


def by_hand(name, network, seed):
    environment = gymnasium.make(name)
    (observation, _), total, over = environment.reset(seed=seed), 0, False
    network.reset()
    while not over:
        outputs = network.step(observation.astype(float))
        action = 2 * outputs if name == "Pendulum-v1" else int(outputs.argmax())
        observation, reward, *ends, _ = environment.step(action)
        total, over = total + reward, any(ends)
    return total


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_a_fitness_is_the_reward_of_gymnasiums_own_episode_with_that_seed(name, recurrent, rng):
    task = Gymnasium(environment=name)
    population, seeds = grown(encoding_of(task, recurrent=recurrent), 6, rng), np.arange(6) * 7
    expected = [
        by_hand(name, *pair) for pair in zip(mt.decode(population), seeds.tolist(), strict=True)
    ]
    assert task.evaluate(population, seeds).fitness == pytest.approx(expected)


def test_a_fitness_does_not_depend_on_the_batch_or_the_process(rng):
    task = Gymnasium(episodes=30, max_steps=30)
    population, seeds = encoding_of(task).create(10, rng), np.arange(10)
    fitness = task.evaluate(population, seeds).fitness
    assert (
        pickle.loads(pickle.dumps(task)).evaluate(population[8:9], seeds[8:9]).fitness == fitness[8]
    )
    assert (fitness % 1 != 0).any()


@pytest.mark.parametrize(
    ("actions", "outputs", "reward"),
    [
        (None, [0.9, 0, 0], -1),
        (spaces.Box(2, 6, (1, 2)), [0.5, -7], 5 + 2),
        (spaces.Box(-np.inf, np.inf, (1,)), [-7], -7),
        (spaces.Box(0, 10, (1,), int), [0.55], 8),
        (None, [0, np.nan, 0], np.nan),
    ],
)
def test_outputs_become_actions_of_the_space(actions, outputs, reward, echo):
    played = echo(max_steps=3, actions=actions).arena.play(lambda *_: [outputs], [1])
    np.testing.assert_equal(played, [3 * reward])


def test_an_endless_environment_is_cut_off_and_has_no_target(echo):
    task = echo(max_steps=None)
    assert task.arena.play(lambda *_: [[0, 0, 1]], [1]) == 10_000
    assert task.goal()["target"] is None
    assert encoding_of(task).standardise(np.array([0, 255, 0, 255])).tolist() == [-1, 1, -1, 1]


def test_a_champion_passes_on_all_the_fresh_episodes_and_a_fluke_fails_early():
    task, played = Gymnasium(), []

    def steady(seeds):
        played.extend(seeds)
        return np.full(len(seeds), 475.0)

    assert task.holds(steady, 475, 1) == task.holds(steady, 475, 2) == (True, 100)
    assert len(set(played)) == 200
    assert task.holds(lambda seeds: np.resize([500.0, 20, 30, 40], len(seeds)), 475, 1) == (
        False,
        4,
    )
    assert task.holds(lambda seeds: np.full(len(seeds), np.nan), 475, 1) == (False, 4)
    late = iter([500.0] * 90 + [9.0] * 10)
    assert task.holds(lambda seeds: np.array([next(late) for _ in seeds]), 475, 1) == (False, 100)


def test_what_cannot_be_played_is_refused():
    for task, message in (
        (Gymnasium(environment="CartPol-v1"), "Did you mean: `CartPole`"),
        (Gymnasium(options={"colour": 1}), "colour"),
    ):
        with pytest.raises(mt.MutatisError, match=message):
            task.goal()
    with pytest.raises(mt.MutatisError, match="needs 4 inputs and 2 outputs"):
        Gymnasium().require_fit(mt.encoding("graph", inputs=4, outputs=1))


@pytest.mark.parametrize(("name", "threshold"), [("CartPole-v1", 475), ("Acrobot-v1", -100)])
def test_one_command_reaches_the_reward_threshold(name, threshold, cli):
    result = cli(
        "run",
        "gymnasium",
        "--set",
        f"task.environment={name}",
        "--seed",
        1,
        "--out",
        "run",
        "--json",
    )
    summary = json.loads(result.stdout)
    assert summary["solved"]
    assert summary["evaluations"] >= 140
    network = mt.decode(mt.load("run/champion.json"))[0]
    assert np.median([by_hand(name, network, seed) for seed in range(15)]) >= threshold


def test_a_champion_is_confirmed_against_the_loops_own_target():
    result = mt.evolve("CartPole-v1", seed=1, target=30, changes={"task.fresh_episodes": 8})
    assert result.solved
    assert result.evaluations < 400  # A hundred of them measure the champion.
