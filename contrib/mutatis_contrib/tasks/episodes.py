"""Seeded episodes of a Gymnasium environment, played side by side."""

import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import compress
from operator import add, call
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from mutatis import MutatisError
from mutatis.kernels import Array
from mutatis_contrib.tasks.environments import Environment, Recipe, unguarded
from mutatis_contrib.tasks.spaces import Inputs, actions_of, require_flat

# policy(observations, episodes): a row of outputs for each episode that is still running.
Policy = Callable[[Array, Array], ArrayLike]

_STEPS_WITHOUT_A_LIMIT = 10_000


class Arena:
    """Plays episodes of one environment. An episode depends on its own seed alone.

    Some environments keep state that `reset` does not clear, so each episode gets a new one, unless
    `reuse` is true.
    """

    def __init__(self, recipe: Recipe, *, reuse: bool = False) -> None:
        self.recipe, self._reuse = recipe, reuse
        self._idle: list[Environment] = []
        weakref.finalize(self, _close_all, self._idle)
        with closing(recipe.make()) as first:
            self._space, spec = first.observation_space, first.spec
            require_flat(self._space, f"the observations of {recipe.name}")
            require_flat(first.action_space, f"the actions of {recipe.name}")
            self.observations, self.actions = Inputs.of(self._space), actions_of(first.action_space)
            self.render_modes = list(first.metadata.get("render_modes", ()))
            self.threshold = recipe.threshold(first)
            self.max_steps: int = (spec and spec.max_episode_steps) or _STEPS_WITHOUT_A_LIMIT
        self.ports = len(self.observations.half), self.actions.outputs

    def play(self, policy: Policy, seeds: ArrayLike) -> Array:
        """The total reward of an episode for each seed; NaN where the policy gave a NaN."""
        listed = np.asarray(seeds).tolist()
        totals = np.full(len(listed), np.nan)
        with ExitStack() as stack:
            copies = [self._borrow(stack) for _ in listed]
            for _ in self.steps(copies, policy, listed, totals):
                pass
        return totals

    def steps(
        self, copies: Sequence[Environment], policy: Policy, seeds: Sequence[int], totals: Array
    ) -> Iterator[None]:
        """Play an episode on each copy, and pause after the reset and after each step.

        An episode's total reward is written to `totals` when it ends.
        """
        seen: Sequence[Any] = [c.reset(seed=s)[0] for c, s in zip(copies, seeds, strict=True)]
        running, steps, sums = np.arange(len(copies)), [c.step for c in copies], [0.0] * len(copies)
        flatten = partial(spaces.flatten, self._space)
        is_box = isinstance(self._space, spaces.Box)
        yield
        for _ in range(self.max_steps if copies else 0):
            observations = np.array(seen if is_box else list(map(flatten, seen)), float)
            outputs = self._outputs(policy, observations.reshape(len(steps), -1), running)
            if math.isnan(np.maximum.reduce(outputs, None)):
                going: Array = ~np.asarray(np.isnan(outputs).any(axis=1))
                running, outputs = running[going], outputs[going]
                steps, sums = list(compress(steps, going)), list(compress(sums, going))
                if not steps:
                    break
            # This runs for every step of every episode, so its loops are left to the interpreter.
            outcomes = map(call, steps, self.actions(outputs))  # noqa: B912
            seen, rewards, terminated, truncated, _ = zip(*outcomes, strict=True)
            sums = list(map(add, sums, map(float, rewards)))  # noqa: B912
            yield
            if any(terminated) or any(truncated):
                going = ~np.logical_or(terminated, truncated)
                totals[running[~going]] = list(compress(sums, ~going))
                running, seen = running[going], list(compress(seen, going))
                steps, sums = list(compress(steps, going)), list(compress(sums, going))
                if not steps:
                    break
        totals[running] = sums

    def _outputs(self, policy: Policy, observations: Array, running: Array) -> Array:
        if observations.shape[1] != self.ports[0]:
            raise MutatisError(
                f"gymnasium: {self.recipe.name} gave an observation of {observations.shape[1]} "
                f"numbers, but its observation_space has {self.ports[0]}. Make the two agree."
            )
        outputs = np.asarray(policy(observations, running))
        if outputs.shape != (len(running), self.ports[1]):
            raise MutatisError(
                f"gymnasium: a policy must give {self.ports[1]} outputs for each of the "
                f"{len(running)} running episodes, got the shape {outputs.shape}."
            )
        return outputs

    def _borrow(self, stack: ExitStack) -> Environment:
        try:
            copy = self._idle.pop()
        except IndexError:
            copy = self.recipe.make()
        stack.callback(partial(self._idle.append, copy) if self._reuse else copy.close)
        return copy if self.recipe.wrappers else unguarded(copy)


def _close_all(copies: list[Environment]) -> None:
    for copy in copies:
        copy.close()
