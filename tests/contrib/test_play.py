import json
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from PIL import Image, ImageSequence

import mutatis as mt
from mutatis_contrib.tasks import films
from mutatis_contrib.tasks.gymnasium import Gymnasium


class Dot(gymnasium.Env):
    """A dot that moves one pixel to the right at each step."""

    metadata: ClassVar = {"render_modes": ["rgb_array", "human"], "render_fps": 50}
    observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Box(0, 1)
    modes: ClassVar = []

    def __init__(self, render_mode=None):
        self.modes.append(render_mode)
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.np_random.random(1), {}

    def step(self, action):
        self.place += 1
        return self.np_random.random(1), action[0], self.place == 9, False, {}

    def render(self):
        pixels = np.zeros((1, 10, 3), np.uint8)
        pixels[0, self.place] = 255
        return pixels


@pytest.fixture
def run(cli, monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Dot-v0", EnvSpec("Dot-v0", Dot))
    cli("run", "Dot-v0", "--seed", 1, "--out", "run", "--set", "evolution.evaluations=80")
    return "run"


def frames(path):
    with Image.open(path) as gif:
        return [
            (int(np.array(frame.convert("L")).argmax()), frame.info["duration"])
            for frame in ImageSequence.Iterator(gif)
        ]


def test_the_gif_shows_the_champions_episode_from_start_to_end_at_its_true_speed(run, cli):
    result = json.loads(cli("play", run, "--out", "dot.gif", "--seed", 7, "--json").stdout)
    task, champion = Gymnasium(environment="Dot-v0"), mt.Run(run).champion
    reward = task.arena.play(lambda rows, _: mt.decode(champion).step(rows), [7]).item()
    assert result == {"reward": reward, "seed": 7, "gif": "dot.gif"}
    assert frames("dot.gif") == [(0, 40), (2, 40), (4, 40), (6, 40), (8, 40), (9, 1000)]


def test_a_long_episode_is_thinned_and_not_cut(run, cli, monkeypatch):
    monkeypatch.setattr(films, "_MOST_FRAMES", 3)
    cli("play", run, "--out", "dot.gif")
    assert frames("dot.gif") == [(0, 80), (4, 80), (8, 80), (9, 1000)]


def test_without_a_file_the_environment_draws_its_own_window(run, cli):
    assert "The champion earned" in cli("play", run).stdout
    assert Dot.modes[-1] == "human"


def test_what_cannot_be_shown_is_refused_and_leaves_no_file(run, cli, monkeypatch, tmp_path):
    cli("run", "xor", "--out", "xor", "--set", "evolution.generations=1")
    (tmp_path / "mine.gif").write_text("mine")
    monkeypatch.setitem(Dot.metadata, "render_modes", [])
    for arguments, message in (
        (("xor",), "has no episodes to show"),
        ((run, "--out", "dot.mp4"), "End it in .gif"),
        ((run, "--out", "mine.gif"), "exists already"),
        ((run, "--out", "mine.gif", "--force"), "Dot-v0 cannot be drawn"),
    ):
        result = cli("play", *arguments)
        assert (result.returncode, message in result.stderr) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.gif", "run", "xor"]
    assert (tmp_path / "mine.gif").read_text() == "mine"
