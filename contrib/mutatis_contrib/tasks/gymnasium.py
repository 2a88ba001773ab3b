"""Any Gymnasium environment as a task."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

import attrs
import numpy as np

from mutatis import Population, decode
from mutatis.extension import Encoding, Task
from mutatis.extension.extras import require_extra
from mutatis.extension.settings import (
    InvalidSettingError,
    flag,
    number,
    setting,
    several,
    text,
    whole,
)
from mutatis.kernels import Array
from mutatis_plugins.encodings.network import network_misfit

if TYPE_CHECKING:  # It needs gymnasium, and this file must load without, to say what is missing.
    from mutatis_contrib.tasks.episodes import Arena, Policy

_SIDE_BY_SIDE = 64
_FIRST_LOOK = 4
_EVALUATION, _CONFIRMATION, _REPORT = range(3)


def _options(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidSettingError("a table, as in {continuous = true}")
    return dict(value)


def _wrapper(value: Any) -> dict[str, Any]:
    table = dict(value) if isinstance(value, Mapping) else {"name": value}
    if not isinstance(table.get("name"), str):
        raise InvalidSettingError(
            'a name, as in "mymodule:MyWrapper", or a table with a name and arguments'
        )
    return table


@attrs.frozen(kw_only=True)
class Gymnasium(Task):
    """Control a Gymnasium environment. Fitness is the total reward of a seeded episode.

    The inputs are the observation, flattened. A discrete action is the largest output, and a
    box action is the outputs, with ±1 at the box's ends.

    environment: its id, as `gymnasium.make` takes it.
    options: further arguments of `gymnasium.make`.
    wrappers: from the innermost out. Each is the name of one of Gymnasium's, or module:Class, or a
        table with a `name` and the wrapper's arguments.
    reuse: whether an environment may serve several episodes. Set it for one that is slow to make,
        if its `reset` clears all of its state.
    episodes: how many episodes one fitness is the mean of.
    threshold: the mean reward that solves it; by default the one registered for these rules.
    fresh_episodes: how many new episodes a champion must keep that mean over. Each one played
        counts as an evaluation.
    max_steps: where an episode is cut off; by default the environment's own limit, or 10,000.
    """

    environment: str = setting(text, "CartPole-v1")
    options: Mapping[str, Any] | None = setting(_options, None, hash=False)
    wrappers: tuple[Mapping[str, Any], ...] = setting(several(_wrapper), (), hash=False)
    reuse: bool = setting(flag, False)
    episodes: int = setting(whole(1, 10_000), 1)
    threshold: float | None = setting(number(), None)
    fresh_episodes: int = setting(whole(1, 10_000), 100)
    max_steps: int | None = setting(whole(1), None)

    @cached_property
    def arena(self) -> "Arena":
        """The environment, whose `play(policy, seeds)` runs any batch policy."""
        require_extra("gymnasium", "the gymnasium task", "gymnasium")
        from mutatis_contrib.tasks.environments import Recipe
        from mutatis_contrib.tasks.episodes import Arena

        limit = {"max_episode_steps": self.max_steps} if self.max_steps else {}
        options = {"disable_env_checker": True, **(self.options or {}), **limit}
        return Arena(Recipe(self.environment, options, self.wrappers), reuse=self.reuse)

    def misfit(self, encoding: Encoding) -> str | None:
        return network_misfit(encoding, self.arena.ports)

    def evaluate(self, population: Population, seeds: Array) -> Array:
        if self.episodes > 1:
            seeds = np.concatenate([_seeds(s, _EVALUATION, self.episodes) for s in seeds.tolist()])
        players = np.arange(len(population)).repeat(self.episodes)
        rewards = self._play(population, players, seeds)
        return rewards.reshape(-1, self.episodes).mean(axis=1)  # type: ignore[no-any-return]

    def confirm(self, candidate: Population, target: float, seed: int) -> tuple[bool, int]:
        return self.holds(lambda seeds: self._play_alone(candidate, seeds), target, seed)

    def holds(
        self, play: Callable[[Array], Array], threshold: float, seed: int
    ) -> tuple[bool, int]:
        """Whether any player reaches the threshold on fresh episodes, and how many it took to tell.

        `play(seeds)` gives its rewards. It passes only on all of them, but it fails as soon as its
        mean lies more than a standard error below the threshold.
        """
        seeds, rewards = _seeds(seed, _CONFIRMATION, self.fresh_episodes), np.empty(0)
        while len(rewards) < len(seeds):
            upto = max(2 * len(rewards), _FIRST_LOOK)
            rewards = np.append(rewards, play(seeds[len(rewards) : upto]))
            if not rewards.mean() + rewards.std() / np.sqrt(len(rewards)) >= threshold:
                break
        return bool(rewards.mean() >= threshold), len(rewards)

    def report(self, champion: Population, evaluations: int, seed: int) -> Mapping[str, float]:
        rewards = self._play_alone(champion, _seeds(seed, _REPORT, self.fresh_episodes))
        return {"fresh_reward": float(rewards.mean())}

    def play(self, genome: Population, seed: int, gif: IO[bytes] | None = None) -> float:
        """Show one episode of one genome, or write it to a file as a GIF. Returns its reward."""
        arena, policy = self.arena, _policy(genome, self.arena.ports[0])
        from mutatis_contrib.tasks.films import film, show

        return show(arena, policy, seed) if gif is None else film(arena, policy, seed, gif)

    def goal(self) -> Mapping[str, Any]:
        target = self.arena.threshold if self.threshold is None else self.threshold
        return {"direction": "maximize", "target": target, "noisy": True}

    def experiment(self) -> Mapping[str, Any]:
        (inputs, outputs), span = self.arena.ports, self.arena.observations
        return {
            "encoding": {
                "name": "graph",
                "inputs": inputs,
                "outputs": outputs,
                # Outputs that saturate would tie for the largest, or miss some actions.
                "output_activation": "tanh" if self.arena.actions.bounded else "identity",
                **({"bounds": "none"} if self.arena.actions.unlimited else {}),
                "input_offset": span.middle.tolist(),
                "input_scale": span.half.tolist(),
            },
            "evolution": {"population": 40, "evaluations": 20_000, "elites": 0.15},
            "steps": [
                {"operator": "gaussian", "rate": 0.5, "sigma_base": 0.3, "sigma_rel": 0.2},
                {"one_of": {"add_edge": 2, "split_edge": 1, "remove_edge": 1}, "probability": 0.1},
            ],
        }

    def _play_alone(self, genome: Population, seeds: Array) -> Array:
        return self._play(genome, np.zeros(len(seeds), int), seeds)

    def _play(self, population: Population, players: Array, seeds: Array) -> Array:
        rewards = np.empty(len(seeds))
        for start in range(0, len(seeds), _SIDE_BY_SIDE):
            part = slice(start, start + _SIDE_BY_SIDE)
            policy = _policy(population[players[part]], self.arena.ports[0])
            rewards[part] = self.arena.play(policy, seeds[part])
        return rewards


def _seeds(seed: int, purpose: int, count: int) -> Array:
    return np.random.default_rng([seed, purpose]).integers(2**53, size=count)


def _policy(players: Population, inputs: int) -> "Policy":
    """Every network steps each time, because a recurrent one keeps its place in their state."""
    networks, rows = decode(players), np.zeros((len(players), inputs))

    def policy(observations: Array, episodes: Array) -> Any:
        if len(episodes) == len(rows):
            return networks.step(observations)
        rows[episodes] = observations
        return networks.step(rows)[episodes]

    return policy
