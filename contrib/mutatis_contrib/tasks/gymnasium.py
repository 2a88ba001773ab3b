"""Any Gymnasium environment as a task."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import (
    DecodingTask,
    Encoding,
    Scores,
    as_networks,
    networks_misfit,
    require_extra,
)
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
from mutatis_contrib.tasks.normalisation import merged, no_moments, observe, standardising
from mutatis_plugins.encodings.network import NetworkEncoding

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
class Gymnasium(DecodingTask):
    """Control a Gymnasium environment. Fitness is the total reward of a seeded episode.

    The inputs are the observation, flattened. A discrete action is the largest output, and a
    box action is the outputs, with ±1 at the box's ends.

    environment: its id, as `gymnasium.make` takes it.
    options: further arguments of `gymnasium.make`.
    wrappers: from the innermost out. Each is the name of one of Gymnasium's, or module:Class, or a
        table with a `name` and the wrapper's arguments.
    normalise: whether real-valued inputs are standardised by the statistics of the observations so
        far. Those are stored in the encoding, so a champion takes raw observations.
    reuse: whether an environment may serve several episodes. Set it for one that is slow to make,
        if its `reset` clears all of its state.
    episodes: how many episodes one fitness is the mean of. Each counts as an evaluation.
    threshold: the mean reward that solves it; by default the one registered for these rules.
    fresh_episodes: how many new episodes the final report's `fresh_reward` is the mean of.
    max_steps: where an episode is cut off; by default the environment's own limit, or 10,000.
    """

    environment: str = setting(text, "CartPole-v1")
    options: Mapping[str, Any] | None = setting(_options, None, hash=False)
    wrappers: Sequence[Mapping[str, Any]] = setting(several(_wrapper), (), hash=False)
    normalise: bool = setting(flag, True)
    reuse: bool = setting(flag, False)
    episodes: int = setting(whole(1, 10_000), 1)
    threshold: float | None = setting(number(), None)
    fresh_episodes: int = setting(whole(1, 10_000), 100)
    max_steps: int | None = setting(whole(1), None)

    @cached_property
    def arena(self) -> "Arena":  # noqa: UP037 - attrs reads this as it makes the class.
        """The environment, whose `play(policy, seeds)` runs any batch policy."""
        require_extra("gymnasium", "the gymnasium task", "gymnasium")
        from mutatis_contrib.tasks.environments import Recipe
        from mutatis_contrib.tasks.episodes import Arena

        limit = {"max_episode_steps": self.max_steps} if self.max_steps else {}
        options = {"disable_env_checker": True, **(self.options or {}), **limit}
        return Arena(Recipe(self.environment, options, tuple(self.wrappers)), reuse=self.reuse)

    @cached_property
    def _normalised(self) -> Array:
        return np.flatnonzero(self.arena.observations.real & self.normalise)

    @property
    def cost(self) -> int:
        return self.episodes

    def misfit(self, encoding: Encoding) -> str | None:
        return networks_misfit(encoding, self.arena.ports, self.decoder)

    def evaluate(self, population: Population, seeds: Array) -> Scores:
        if self.episodes > 1:
            seeds = np.array(
                [_seeds(s, _EVALUATION, self.episodes) for s in seeds.tolist()]
            ).ravel()
        players = np.arange(len(population)).repeat(self.episodes)
        rewards, moments = self._play(population, players, seeds)
        steps = moments[:, 0].astype(np.int64)
        fitness, steps = (each.reshape(-1, self.episodes).sum(axis=1) for each in (rewards, steps))
        if self.episodes > 1 and len(population):
            moments = np.array([merged(own) for own in np.split(moments, len(population))])
        details = moments if len(self._normalised) else None
        return Scores(fitness / self.episodes, timesteps=steps, details=details)

    def remember(self, memory: Array | None, details: Array) -> Array:
        return merged(details if memory is None else np.vstack([memory, details]))

    def calibrate(self, encoding: Encoding, memory: Array) -> Encoding:
        usual, inputs = self.arena.observations, self._normalised
        if not isinstance(encoding, NetworkEncoding) or len(memory) != 1 + 2 * len(inputs):
            return encoding
        offset, scale = (
            np.full(len(usual.half), given)
            for given in (encoding.input_offset, encoding.input_scale)
        )
        # Any other offset or scale is the user's own.
        is_open = ((offset == 0) & (scale == 1)) | (
            (offset == usual.middle) & (scale == usual.half)
        )
        mean, deviation = standardising(memory)
        known = is_open[inputs] & (deviation > 0)
        offset[inputs[known]], scale[inputs[known]] = mean[known], deviation[known]
        return attrs.evolve(encoding, input_offset=tuple(offset), input_scale=tuple(scale))

    def holds(
        self, play: Callable[[Array], Array], threshold: float, seed: int
    ) -> tuple[bool, int]:
        """Whether a player's mean over `fresh_episodes` reaches a threshold, and the episodes used.

        `play(seeds)` gives its rewards. It passes only on all of them, but it fails as soon as its
        mean lies more than a standard error below the threshold. This is the customary test, for
        controllers from outside the loop. The loop's own test is stricter.
        """
        seeds, rewards = _seeds(seed, _CONFIRMATION, self.fresh_episodes), np.empty(0)
        while len(rewards) < len(seeds):
            upto = max(2 * len(rewards), _FIRST_LOOK)
            rewards = np.append(rewards, play(seeds[len(rewards) : upto]))
            if not rewards.mean() + rewards.std() / np.sqrt(len(rewards)) >= threshold:
                break
        return bool(rewards.mean() >= threshold), len(rewards)

    def report(self, champion: Population, evaluations: int, seed: int) -> Mapping[str, float]:
        seeds = _seeds(seed, _REPORT, self.fresh_episodes)
        rewards, _ = self._play(champion, np.zeros(len(seeds), int), seeds)
        return {"fresh_reward": float(rewards.mean())}

    def play(self, genome: Population, seed: int, gif: IO[bytes] | None = None) -> float:
        """Show one episode of one genome, or write it to a file as a GIF. Returns its reward."""
        arena, (policy, _) = self.arena, self._policy(genome)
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
            "evolution": {"evaluations": 20_000},
        }

    def _play(self, population: Population, players: Array, seeds: Array) -> tuple[Array, Array]:
        """Each episode's reward, and the moments of its observations."""
        rewards, moments = np.empty(len(seeds)), no_moments(len(seeds), len(self._normalised))
        for start in range(0, len(seeds), _SIDE_BY_SIDE):
            part = slice(start, start + _SIDE_BY_SIDE)
            policy, seen = self._policy(population[players[part]])
            rewards[part] = self.arena.play(policy, seeds[part])
            moments[part] = seen
        return rewards, moments

    def _policy(self, players: Population) -> tuple[Policy, Array]:
        """A policy with an episode for each genome, and the moments that it adds to."""
        step, inputs = as_networks(self.decode(players)).step, self._normalised
        rows = np.zeros((len(players), self.arena.ports[0]))
        moments = no_moments(len(players), len(inputs))

        def policy(observations: Array, episodes: Array) -> Array:
            observe(observations, episodes, inputs, moments)
            if len(episodes) == len(rows):
                return step(observations)
            # Every network steps, because a recurrent one keeps its place in their state.
            rows[episodes] = observations
            return step(rows).take(episodes, axis=0)

        return policy, moments


def _seeds(seed: int, purpose: int, count: int) -> Array:
    return np.random.default_rng([seed, purpose]).integers(2**53, size=count)
