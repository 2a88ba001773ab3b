"""Steps from plain data, as experiment files give them, and back."""

from collections.abc import Mapping
from typing import Any

from mutatis.errors import MutatisError, unknown
from mutatis.extension import discovery
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.preset import Brood, Preset
from mutatis.mutation.brood import BroodMutator
from mutatis.mutation.mutator import Mutator, StepLike, preset
from mutatis.mutation.schedule import Schedule, Scheduled, operator
from mutatis.mutation.steps import FromContext, Repeat, Step, repeat, weighted

_KINDS = ("operator", "one_of", "preset", "step")


def as_plan(step: StepLike) -> Mutator | Brood:
    """The brood that a value stands for, or else its mutator."""
    if isinstance(step, str) and discovery.first_claim(step, "operator", "preset") == "preset":
        step = preset(step)
    step = step.brood if isinstance(step, BroodMutator) else step
    return step if isinstance(step, Brood) else Mutator(step)


def read_steps(steps: Any) -> Mutator | Brood:
    """The mutator, or the brood, for an experiment's `steps`."""
    steps = [steps] if isinstance(steps, str) else steps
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
        step: Any = weighted([(_read_operator(named, settings), 1.0)], probability)
    elif settings:
        known = ("probability", "repeat")
        raise MutatisError(f"{kinds[0]}: {unknown('setting', next(iter(settings)), known)}")
    elif kinds == ["one_of"]:
        step = weighted(_read_options(named), probability)
    elif isinstance(named, Mapping) and probability == 1:
        step = _read_step(dict(named))
    else:
        raise MutatisError("step takes a table of another step, and `repeat` alone beside it.")
    return step if times is None else repeat(step, times)


def _read_operator(named: Any, settings: dict[str, Any]) -> Any:
    """An operator by name; or by a table, where its settings' names clash with a step's."""
    if isinstance(named, Mapping):
        settings = {**named, **settings}
        named = settings.pop("name", None)
    return operator(named, **settings)


def _read_options(options: Any) -> list[tuple[Any, Any]]:
    if isinstance(options, list):
        tables = [
            dict(each) if isinstance(each, Mapping) else {"operator": each} for each in options
        ]
        weights = [table.pop("weight", 1.0) for table in tables]
        return [
            (_read_operator(t.pop("operator", None), t), w)
            for t, w in zip(tables, weights, strict=True)
        ]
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


def loop_defaults(plan: Mutator | Brood, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The loop settings that the plan's presets bring, beside those that the user has given."""
    parts = [plan] if isinstance(plan, Brood) else plan._steps
    brought = [part.loop_with(given or {}) for part in parts if isinstance(part, Preset)]
    return {key: value for own in brought for key, value in own.items()}


def describe_steps(plan: Mutator | Brood, encoding: Encoding) -> list[dict[str, Any]]:
    """The reverse of `read_steps`, with presets and defaults written out."""
    if isinstance(plan, Brood):
        settings = plan.describe()
        return [{"preset": settings.pop("name"), **settings}]
    return [_describe_step(step) for step in plan.plan(encoding)]


def _describe_step(step: Step) -> dict[str, Any]:
    if isinstance(step, Repeat):
        inner = _describe_step(step.step)
        return ({"step": inner} if "repeat" in inner else inner) | {"repeat": _plain(step.times)}
    options = [_describe_operator(option) for option in step.options]
    if step.weights == (1.0,):
        return options[0] | {"probability": _plain(step.probability)}
    weighed = [o | {"weight": _plain(w)} for o, w in zip(options, step.weights, strict=True)]
    by_name = {o["operator"]: o for o in weighed if isinstance(o["operator"], str)}
    if len(by_name) < len(weighed):
        return {"one_of": weighed, "probability": _plain(step.probability)}
    tables = {name: {k: v for k, v in o.items() if k != "operator"} for name, o in by_name.items()}
    return {"one_of": tables, "probability": _plain(step.probability)}


def _describe_operator(option: Operator | Scheduled) -> dict[str, Any]:
    if isinstance(option, Scheduled):
        settings = option.operator.describe() | {n: _plain(s) for n, s in option.schedules}
    else:
        settings = option.describe()
    if settings.keys() & {*_KINDS, "probability", "repeat", "weight", "from"}:
        return {"operator": settings}
    return {"operator": settings.pop("name"), **settings}


def _plain(value: Any) -> Any:
    if isinstance(value, FromContext):
        return {"context": value.key, "default": value.default}
    if isinstance(value, Schedule):
        return {"from": value.start, "to": value.stop, "generations": value.generations}
    return value
