"""Environments as users really have them: any space, wrappers, and state that outlives a reset."""

import gc
import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import mutatis as mt
from mutatis_contrib.tasks.gymnasium import Gymnasium
from tests.contrib.test_gymnasium import encoding_of

SPACES = [
    spaces.Box(-1, 3, (2, 2)),
    spaces.Box(0, 1, ()),
    spaces.Box(-np.inf, np.inf, (1,), np.int64),
    spaces.Discrete(3, start=5),
    spaces.MultiDiscrete([[2, 3]], start=[[1, -1]], dtype=np.int32),
    spaces.MultiBinary([2, 2]),
    spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 9, (2,), np.uint8)]),
    spaces.Dict(b=spaces.MultiBinary(1), a=spaces.Dict(c=spaces.Box(0, 1, (1,)))),
    spaces.OneOf([spaces.Discrete(2), spaces.Box(0, 1, (2,))]),
    spaces.Text(2, charset="ab"),
]


class Recorder(gymnasium.Env):
    """Lasts three steps, pays 1 more for each episode that it has played, and logs what happens."""

    log = None

    def __init__(self, observations=SPACES[0], actions=SPACES[3]):
        self.observation_space, self.action_space, self.episodes = observations, actions, 0
        self.log["made"].append(None)

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.log["actions"].append(action)
        return self.observe(), self.episodes, False, False, {}

    def observe(self):
        self.log["observations"].append(self.observation_space.sample())
        return self.log["observations"][-1]

    def close(self):
        self.log["closed"].append(None)


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


@pytest.fixture
def log(monkeypatch):
    spec = EnvSpec("Recorder-v0", Recorder, max_episode_steps=3)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.setattr(
        Recorder, "log", {n: [] for n in ("made", "closed", "actions", "observations")}
    )
    return Recorder.log


def recorder(**options):
    return Gymnasium(environment="Recorder-v0", options=options)


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_the_inputs_are_the_observation_as_gymnasium_flattens_it(space, log, rng):
    task, seen = recorder(observations=space), []
    task.arena.play(lambda rows, _: seen.extend(rows) or [[1, 0, 0]], [1])
    np.testing.assert_equal(seen, [spaces.flatten(space, each) for each in log["observations"][:3]])
    assert task.evaluate(encoding_of(task).create(2, rng), np.arange(2)).fitness.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("space", "count"),
    list(zip(SPACES, [16, 2, 2, 3, 6, 16, 8, 4, 6, 6], strict=True)),
    ids=str,
)
def test_outputs_reach_every_corner_of_any_action_space(space, count, log):
    arena = recorder(actions=space).arena
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=arena.ports[1])))
    arena.play(lambda _, episodes: corners[episodes], range(len(corners)))
    assert len(set(map(repr, log["actions"]))) == count


@pytest.mark.parametrize(
    ("low", "high", "outputs", "actions"),
    [
        (10, np.inf, [-9, -1, 0, 989], [10, 10, 11, 1000]),
        (-np.inf, -3, [9, 1, -96], [-3, -3, -100]),
        (0, 2e6, [-1, 0, 1], [0, 1e6, 2e6]),
        (-3e38, 3e38, [-70, np.inf], [-70, 3e38]),
        (4, 4, [0.5], [4]),
    ],
)
def test_any_action_of_a_box_can_be_reached(low, high, outputs, actions, log):
    task = recorder(actions=spaces.Box(low, high, (1,)))
    task.arena.play(lambda *_: np.array(outputs)[:, None], range(len(outputs)))
    assert np.ravel(log["actions"][: len(outputs)]) == pytest.approx(actions)
    if high - low > 1e30:
        genome = encoding_of(task).encode({"nodes": [{"id": 4, "bias": -989.0}], "edges": []})
        assert mt.decode(genome)[0](np.zeros(4)) == -989


@pytest.mark.parametrize("role", ["observations", "actions"])
@pytest.mark.parametrize(
    ("space", "cause"),
    [
        (spaces.Dict(a=spaces.Sequence(spaces.Discrete(2))), r"Sequence\(.* has no fixed size"),
        (spaces.Graph(spaces.Discrete(2), None), r"Graph\(.* has no fixed size"),
        (spaces.Space(), "is not one that Gymnasium can flatten"),
    ],
)
def test_a_space_that_cannot_be_flattened_is_refused_with_the_cause(role, space, cause, log):
    with pytest.raises(mt.MutatisError, match=f"{role} of Recorder-v0 include .*{cause}"):
        recorder(**{role: space}).goal()
    assert len(log["made"]) == len(log["closed"]) == 1


def test_no_episode_sees_an_earlier_ones_state_and_every_environment_is_closed(log):
    arena = recorder().arena
    assert [arena.play(lambda *_: [[1, 0, 0]], [1]).item() for _ in range(3)] == [3, 3, 3]
    with pytest.raises(ZeroDivisionError):
        arena.play(lambda *_: 1 / 0, [1, 2])
    assert len(log["made"]) == len(log["closed"]) == 6


def test_environments_that_are_reused_on_request_are_closed_with_their_task(log):
    arena = Gymnasium(environment="Recorder-v0", reuse=True).arena
    assert [arena.play(lambda *_: [[1, 0, 0]], [1]).item() for _ in range(3)] == [3, 6, 9]
    del arena
    gc.collect()
    assert len(log["made"]) == len(log["closed"]) == 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_walker_earns_one_reward_for_one_seed_whatever_was_played_before(rng):
    pytest.importorskip("Box2D")
    task = Gymnasium(environment="BipedalWalker-v3", max_steps=200)
    genomes, seeds = encoding_of(task).create(6, rng), np.arange(6)
    first = task.evaluate(genomes, seeds).fitness
    assert task.evaluate(genomes[::-1], seeds[::-1]).fitness[::-1].tolist() == first.tolist()


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [
        ({}, -110),
        ({"max_steps": 200, "options": {"render_mode": "rgb_array"}}, -110),
        ({"wrappers": "FlattenObservation"}, -110),
        ({"max_steps": 100}, None),
        ({"options": {"max_episode_steps": 100}}, None),
        ({"options": {"goal_velocity": 0.05}}, None),
        ({"wrappers": [{"name": "ClipReward", "min_reward": -0.1}]}, None),
        ({"max_steps": 100, "threshold": -90}, -90),
        ({"environment": "CartPole-v1", "max_steps": 200}, 195),
    ],
)
def test_a_registered_threshold_holds_only_under_the_registered_rules(settings, threshold):
    assert Gymnasium(**{"environment": "MountainCar-v0"} | settings).goal()["target"] == threshold


def test_wrappers_apply_in_order_with_their_arguments(log):
    wrappers = [
        {"name": "ClipReward", "max_reward": 0.25},
        f"{__name__}:Doubled",
        {"name": "FrameStackObservation", "stack_size": 3},
    ]
    arena = Gymnasium(environment="Recorder-v0", wrappers=wrappers).arena
    assert (arena.ports, arena.play(lambda *_: [[1, 0, 0]], [1])) == ((12, 3), 1.5)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ("ClipRewards", "Did you mean 'ClipReward'"),
        ("nowhere:Wrapper", "cannot apply the wrapper 'nowhere:Wrapper': No module"),
        ("FrameStackObservation", "stack_size"),
        ("builtins:str", "must return an environment"),
        ({"stack_size": 2}, "a table with a name"),
    ],
)
def test_a_wrapper_that_cannot_be_applied_is_refused_by_name(wrapper, message, log):
    with pytest.raises(mt.MutatisError, match=message):
        Gymnasium(environment="Recorder-v0", wrappers=[wrapper]).goal()
    assert len(log["made"]) == len(log["closed"])


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1"])
def test_discrete_observations_run_from_one_command(name, cli):
    cli("run", name, "--seed", 1, "--out", "run", "--set", "evolution.evaluations=300")
    inputs = spaces.flatdim(gymnasium.make(name).observation_space)
    assert mt.load("run/champion.json").encoding.inputs == inputs


def test_an_id_that_nothing_has_registered_is_refused_with_the_way_to_name_its_module():
    with pytest.raises(mt.MutatisError, match=r'registers it, as in "mymodule:Tank-v0"'):
        Gymnasium(environment="Tank-v0").arena  # noqa: B018
