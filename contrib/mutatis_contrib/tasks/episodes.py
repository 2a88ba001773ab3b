"""Seeded episodes of a Gymnasium environment, played side by side."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mutatis import MutatisError
from mutatis.extension.extras import require_extra
from mutatis.kernels import Array

# policy(observations, episodes): a row of outputs for each episode that is still running.
Policy = Callable[[Array, Array], ArrayLike]

_STEPS_WITHOUT_A_LIMIT = 10_000
_UNBOUNDED = 1e6  # Environments write "no bound" as anything from here to infinity.


class Span(NamedTuple):
    """The middle of each of a box's ranges, and half its width: 0 and 1 where it has no bounds."""

    middle: Array
    half: Array

    @classmethod
    def of(cls, box: Any) -> "Span":
        low, high = (np.ravel(end).astype(float) for end in (box.low, box.high))
        bounded = (abs(low) < _UNBOUNDED) & (abs(high) < _UNBOUNDED) & (low < high)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        return cls((low + high) / 2, (high - low) / 2)


def _usual_span(box: Any) -> Span:
    """Wide bounds on real numbers, such as speeds, are extremes, and say little of usual values."""
    middle, half = Span.of(box)
    telling = (half < 1) | (box.dtype.kind != "f")
    return Span(np.where(telling, middle, 0.0), np.where(telling, half, 1.0))


class Arena:
    """Copies of one environment. An episode depends on its own seed alone."""

    def __init__(self, name: str, options: Mapping[str, Any], max_steps: int | None) -> None:
        require_extra("gymnasium", "the gymnasium task", "gymnasium")
        from gymnasium import spaces

        self._name = name
        self._options = {"disable_env_checker": True, "max_episode_steps": max_steps, **options}
        first = self._make()
        self._idle, self._actions = [first], first.action_space
        self.threshold: float | None = first.spec.reward_threshold
        self.max_steps = first.spec.max_episode_steps or _STEPS_WITHOUT_A_LIMIT
        if not isinstance(first.observation_space, spaces.Box):
            raise MutatisError(
                f"gymnasium: {name} observes {first.observation_space!s:.60}, but networks need a "
                "Box. Register it with gymnasium.wrappers.FlattenObservation."
            )
        self.discrete = isinstance(self._actions, spaces.Discrete)
        if not (self.discrete or isinstance(self._actions, spaces.Box)):
            raise MutatisError(
                f"gymnasium: {name} acts in {self._actions!s:.60}, which is neither Discrete nor "
                "a Box. Register it with a wrapper that makes it one of those."
            )
        self.observations = _usual_span(first.observation_space)
        self._span = None if self.discrete else Span.of(self._actions)
        outputs = self._actions.n if self._span is None else len(self._span.half)
        self.ports = len(self.observations.half), int(outputs)

    def play(self, policy: Policy, seeds: ArrayLike) -> Array:
        """The total reward of an episode for each seed; NaN where the policy gave a NaN."""
        listed = np.asarray(seeds).tolist()
        copies = [self._borrow() for _ in listed]
        steps, totals = [copy.step for copy in copies], [0.0] * len(listed)
        seen = [copy.reset(seed=seed)[0] for copy, seed in zip(copies, listed, strict=True)]
        running = list(range(len(listed)))
        for _ in range(self.max_steps):
            if not running:
                break
            observations = np.array(seen).reshape(len(running), -1)
            outputs = np.asarray(policy(observations, np.array(running)))
            failed = np.isnan(outputs).any(axis=1).tolist()
            moves = zip(running, self.act(outputs), failed, strict=True)
            seen, running = [], []
            for episode, action, is_nan in moves:
                if is_nan:
                    totals[episode] = np.nan
                    continue
                observation, reward, terminated, truncated, _ = steps[episode](action)
                totals[episode] += float(reward)
                if not (terminated or truncated):
                    seen.append(observation)
                    running.append(episode)
        self._idle += copies
        return np.array(totals)

    def act(self, outputs: Array) -> list[Any]:
        """The action for each row: the largest output, or the outputs with ±1 at the box's ends."""
        space = self._actions
        if self._span is None:
            return (outputs.argmax(axis=1) + space.start).tolist()  # type: ignore[no-any-return]
        actions = (self._span.middle + self._span.half * outputs).reshape(-1, *space.shape)
        if space.dtype.kind != "f":
            actions = np.nan_to_num(actions).round()
        return list(actions.clip(space.low, space.high).astype(space.dtype))

    def _borrow(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make()

    def _make(self) -> Any:
        import gymnasium

        try:
            return gymnasium.make(self._name, **self._options)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            raise MutatisError(f"gymnasium cannot make {self._name!r:.80}: {error}") from None
