"""Making a Gymnasium environment, and what its registration says of it."""

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from mutatis import MutatisError
from mutatis.extension import unknown

type Environment = gymnasium.Env[Any, Any]

_REFUSALS = gymnasium.error.Error, ImportError, AttributeError, TypeError, ValueError


class Recipe(NamedTuple):
    """An id, the further arguments of `gymnasium.make`, and wrappers from the innermost out."""

    name: str
    options: Mapping[str, Any]
    wrappers: Sequence[Mapping[str, Any]]

    def make(self, **options: Any) -> Environment:
        """A new environment, which the caller must close."""
        try:
            environment = gymnasium.make(self.name, **{**self.options, **options})
        except _REFUSALS as error:
            cause = str(error)
            if isinstance(error, gymnasium.error.NameNotFound) and ":" not in self.name:
                cause += (
                    " For one of your own, name the module that registers it, as in "
                    f'"mymodule:{self.name:.80}".'
                )
            raise MutatisError(f"gymnasium cannot make {self.name!r:.80}: {cause}") from error
        try:
            for wrapper in self.wrappers:
                environment = _wrapped(environment, **wrapper)
        except BaseException:
            environment.close()
            raise
        return environment

    def threshold(self, environment: Environment) -> float | None:
        """The reward that solves it, if a registered environment has the same rules.

        Another step limit, other options or a wrapper that may change rewards make another problem.
        """
        for _ in self.wrappers:
            if not isinstance(environment, gymnasium.ObservationWrapper | gymnasium.ActionWrapper):
                return None
            environment = environment.env
        assert environment.spec is not None
        ours = environment.spec
        for spec in (gymnasium.spec(ours.id), *gymnasium.registry.values()):
            if _rules(spec) == _rules(ours):
                return spec.reward_threshold
        return None


def _rules(spec: EnvSpec) -> tuple[Any, ...]:
    options = {name: repr(value) for name, value in spec.kwargs.items() if name != "render_mode"}
    return spec.entry_point, spec.max_episode_steps, options


def _wrapped(environment: Environment, /, name: str, **settings: Any) -> Environment:
    if ":" not in name and name not in gymnasium.wrappers.__all__:
        choices = unknown("wrapper", name, gymnasium.wrappers.__all__)
        raise MutatisError(f"gymnasium: {choices} Name one of your own as module:Class.")
    try:
        wrapper = resolve_name(name if ":" in name else f"gymnasium.wrappers:{name}")
        wrapped = wrapper(environment, **settings)
    except (*_REFUSALS, AssertionError) as error:
        raise MutatisError(f"gymnasium cannot apply the wrapper {name!r:.80}: {error}") from error
    if not isinstance(wrapped, gymnasium.Env):
        raise MutatisError(
            f"gymnasium: the wrapper {name!r:.80} must return an environment, got {wrapped!r:.60}."
        )
    return wrapped


def unguarded(environment: Environment) -> Environment:
    """It without the outer guards of `gymnasium.make`, for a caller that counts steps itself."""
    for guard in (TimeLimit, OrderEnforcing):
        if type(environment) is guard:
            environment = environment.env
    return environment
