"""Settings that change with the generation."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from mutatis.errors import MutatisError
from mutatis.extension.operator import Operator
from mutatis.settings import Check, build, number, setting, whole


@attrs.frozen
class Schedule:
    """A straight line from `start` at generation 0 to `stop` at `generations`, then level."""

    name: ClassVar[str] = "schedule"

    start: float = setting(number())
    stop: float = setting(number())
    generations: int = setting(whole(1))

    def at(self, generation: int) -> float:
        """The value for children of this generation."""
        done = min(generation / self.generations, 1.0)
        value = self.start * (1 - done) + self.stop * done
        return min(max(value, min(self.start, self.stop)), max(self.start, self.stop))


def as_schedule(value: Any) -> Schedule | None:
    """The schedule that a value stands for, if it does."""
    if isinstance(value, Mapping) and not value.keys().isdisjoint(("from", "to", "generations")):
        if value.keys() != {"from", "to", "generations"}:
            raise MutatisError(f"a schedule needs from, to and generations, got {dict(value)}.")
        return Schedule(value["from"], value["to"], value["generations"])
    return value if isinstance(value, Schedule) else None


def or_schedule[T: float](check: Check[T]) -> Check[T | Schedule]:
    """A check that also takes a schedule whose two ends pass it."""

    def check_ends(value: object) -> T | Schedule:
        if schedule := as_schedule(value):
            check(schedule.start)
            check(schedule.stop)
        return schedule or check(value)

    return check_ends


def value_at(value: float | Schedule, generation: int) -> float:
    """A setting's value for children of this generation."""
    return value.at(generation) if isinstance(value, Schedule) else value


@attrs.frozen
class Scheduled:
    """An operator with settings that follow schedules."""

    operator: Operator
    schedules: tuple[tuple[str, Schedule], ...]

    def at(self, generation: int) -> Operator:
        """The operator for children of this generation."""
        values: dict[str, Any] = {}
        for name, schedule in self.schedules:
            is_whole = isinstance(getattr(self.operator, name), int)
            values[name] = round(schedule.at(generation)) if is_whole else schedule.at(generation)
        return attrs.evolve(self.operator, **values)


def operator(name: str, /, **settings: object) -> Operator | Scheduled:
    """The operator of this name. Any numeric setting may be a `Schedule`."""
    schedules = {key: found for key, value in settings.items() if (found := as_schedule(value))}
    cls = Operator.find(name)
    first = build(cls, name, settings | {key: s.start for key, s in schedules.items()})
    if not schedules:
        return first
    build(cls, name, settings | {key: s.stop for key, s in schedules.items()})
    return Scheduled(first, tuple(schedules.items()))
