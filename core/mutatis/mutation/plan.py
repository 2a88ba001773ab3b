"""Steps from plain data, as experiment files give them."""

from collections.abc import Mapping
from typing import Any

from mutatis.errors import MutatisError, unknown
from mutatis.extension import discovery
from mutatis.extension.preset import Brood
from mutatis.mutation.mutator import Mutator, StepLike, preset
from mutatis.mutation.schedule import operator
from mutatis.mutation.steps import repeat, weighted

_KINDS = ("operator", "one_of", "preset")


def as_plan(step: StepLike) -> Mutator | Brood:
    """The brood that a value stands for, or else its mutator."""
    if isinstance(step, str) and discovery.first_claim(step, "operator", "preset") == "preset":
        step = preset(step)
    return step if isinstance(step, Brood) else Mutator(step)


def read_steps(steps: Any) -> Mutator | Brood:
    """The mutator, or the brood, for an experiment's `steps`."""
    if not isinstance(steps, list | tuple):
        raise MutatisError(f"steps must be a list: head each with [[steps]]. Got {steps!r:.60}.")
    built: list[Any] = []
    for place, step in enumerate(steps):
        try:
            built.append(_read_step(dict(step)) if isinstance(step, Mapping) else as_plan(step))
        except MutatisError as error:
            raise type(error)(f"steps.{place}: {error}") from error.__cause__
    return as_plan(built[0]) if len(built) == 1 else Mutator(*built)


def _read_step(settings: dict[str, Any]) -> StepLike:
    kinds = [kind for kind in _KINDS if kind in settings]
    if len(kinds) != 1:
        raise MutatisError(
            f"a step needs exactly one of {', '.join(_KINDS)}; it has {list(settings)}."
        )
    named = settings.pop(kinds[0])
    if kinds == ["preset"]:
        return preset(named, **settings)  # type: ignore[no-any-return]
    probability, times = settings.pop("probability", 1.0), settings.pop("repeat", None)
    if kinds == ["operator"]:
        pairs = [(operator(named, **settings), 1.0)]
    elif settings:
        raise MutatisError(
            f"one_of: {unknown('setting', next(iter(settings)), ('probability', 'repeat'))}"
        )
    else:
        pairs = _read_options(named)
    step = weighted(pairs, probability)
    return step if times is None else repeat(step, times)


def _read_options(options: Any) -> list[tuple[Any, Any]]:
    if isinstance(options, list):
        return [(name, 1.0) for name in options]
    if not isinstance(options, Mapping):
        raise MutatisError(
            f"write one_of as {{add_edge = 2, split_edge = 1}}, got {options!r:.60}."
        )
    pairs: list[tuple[Any, Any]] = []
    for name, value in options.items():
        if isinstance(value, Mapping) and "from" not in value:
            settings = dict(value)
            value = settings.pop("weight", 1.0)
            name = operator(name, **settings)
        pairs.append((name, value))
    return pairs
