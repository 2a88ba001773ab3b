"""The values that a gene may take: real numbers, whole numbers, or one of some options."""

import keyword
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis.errors import MutatisError, offer
from mutatis.settings import InvalidSettingError, build, flag, number, setting, text, whole

type Option = str | int | float | bool
_EXACT = whole(-(2**52), 2**52)  # Floats hold these and their halves, and so does JSON.
_MOST_OPTIONS = 1 << 16
_MOST_GENES = 256  # Each is a column, which takes time to compile, and memory in every row.
_RESERVED = ("enabled", "frozen", "born", "generation", "genes")


@attrs.frozen(kw_only=True)
class Domain:
    """What `Real`, `Integer` and `Choice` have in common."""

    name: ClassVar[str]

    mutable: bool = setting(flag, True)
    group: str = setting(text, "")

    def describe(self) -> dict[str, Any]:
        """The table that stands for this domain in TOML and in files."""
        fields = attrs.fields(type(self))
        values = [getattr(self, field.name) for field in fields if not field.kw_only]
        span = list(values[0]) if isinstance(self, Choice) else values[:2]
        changed = [
            f.name for f in fields if f.default not in (attrs.NOTHING, getattr(self, f.name))
        ]
        return {self.name.lower(): span} | {name: getattr(self, name) for name in changed}

    def __repr__(self) -> str:
        (_, span), *others = self.describe().items()
        first = repr(span) if isinstance(self, Choice) else repr(span)[1:-1]
        return f"{self.name}({', '.join([first, *(f'{k}={v!r}' for k, v in others)])})"

    def _require_range(self, low: float, high: float, default: float | None) -> None:
        if low > high:
            raise MutatisError(
                f"{self.name}: the range from {low} to {high} is empty. Give the lower end first."
            )
        if default is not None and not low <= default <= high:
            raise MutatisError(
                f"{self.name}: the default {default} is outside the range from {low} to {high}. "
                "Move it, or widen the range."
            )


@attrs.frozen(repr=False)
class Real(Domain):
    """A gene that is a real number from `low` to `high`.

    log: whether it is drawn, mutated and compared by its logarithm.
    scale: the unit of its steps. By default half the range, in logarithms with `log`.
    default: the value of founders and new rows. Without one, they are drawn uniformly.
    mutable: with false, it is inherited and never mutated.
    group: genes of one row and one group come from the same parent in a crossover.
    """

    name: ClassVar[str] = "Real"

    low: float = setting(number())
    high: float = setting(number())
    log: bool = setting(flag, False)
    scale: float | None = setting(number(1e-30, 1e30), None, kw_only=True)
    default: float | None = setting(number(), None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        self._require_range(self.low, self.high, self.default)
        if self.log and not 1e-290 <= self.low <= self.high <= 1e290:
            raise MutatisError(
                f"Real: with log=True the range must lie above 0, within 1e±290; got {self.low} "
                f"to {self.high}. Move it, or leave out log."
            )

    @property
    def middle(self) -> float:
        """The centre of the range."""
        if self.log:
            return min(max(math.sqrt(self.low) * math.sqrt(self.high), self.low), self.high)
        return self.low / 2 + self.high / 2


@attrs.frozen(repr=False)
class Integer(Domain):
    """A gene that is a whole number from `low` to `high`, both included.

    default: the value of founders and new rows. Without one, they are drawn uniformly.
    mutable: with false, it is inherited and never mutated.
    group: genes of one row and one group come from the same parent in a crossover.
    """

    name: ClassVar[str] = "Integer"

    low: int = setting(_EXACT)
    high: int = setting(_EXACT)
    default: int | None = setting(_EXACT, None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        self._require_range(self.low, self.high, self.default)


def option_key(option: object) -> object:
    """What tells options apart. In Python, True equals 1."""
    option = option.item() if isinstance(option, np.generic) else option
    return (option, isinstance(option, bool)) if isinstance(option, str | int | float) else None


def _option(value: Any) -> Option:
    value = value.item() if isinstance(value, np.generic) else value
    if option_key(value) is None or (isinstance(value, float) and not math.isfinite(value)):
        raise InvalidSettingError(
            "text, finite numbers, or true and false",
            "Files must hold them, so give each object a name, and look it up when you decode.",
        )
    return value  # type: ignore[no-any-return]


def _options(value: Any) -> tuple[Option, ...]:
    if not isinstance(value, list | tuple | range | np.ndarray):
        raise InvalidSettingError('a list, as in ["hebb", "oja"]')
    if not 1 <= len(value) <= _MOST_OPTIONS:
        raise InvalidSettingError(f"a list of at least 1, and at most {_MOST_OPTIONS:,}")
    options = tuple(map(_option, value))
    if len(set(map(option_key, options))) < len(options):
        raise InvalidSettingError("a list without repeats")
    return options


@attrs.frozen(repr=False)
class Choice(Domain):
    """A gene that is one of some options, which have no order: names, numbers or flags.

    default: the value of founders and new rows. Without one, they are drawn uniformly.
    mutable: with false, it is inherited and never mutated.
    group: genes of one row and one group come from the same parent in a crossover.
    """

    name: ClassVar[str] = "Choice"

    options: Sequence[Option] = setting(_options, eq=repr)
    default: Option | None = setting(_option, None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.default is not None and option_key(self.default) not in map(
            option_key, self.options
        ):
            raise MutatisError(
                f"Choice: the default {self.default!r} is not an option. "
                + offer(self.default, map(str, self.options))
            )


type AnyDomain = Real | Integer | Choice
_KINDS: dict[str, type[AnyDomain]] = {"real": Real, "integer": Integer, "choice": Choice}
_EXAMPLES = 'mt.Real(0, 1), or a table: {real = [0, 1]}, {integer = [1, 8]}, {choice = ["a", "b"]}'


def domain_of(given: object) -> AnyDomain:
    """The domain that an instance or a table stands for."""
    if isinstance(given, Real | Integer | Choice):
        return given
    settings = dict(given) if isinstance(given, Mapping) else {}
    if len(kinds := [kind for kind in _KINDS if kind in settings]) != 1:
        raise MutatisError(f"{given!r:.60} is not a domain. Write {_EXAMPLES}.")
    cls, span = _KINDS[kinds[0]], settings.pop(kinds[0])
    if cls is not Choice and not (isinstance(span, list | tuple) and len(span) == 2):
        raise MutatisError(f"{kinds[0]} must be a pair [low, high], got {span!r:.60}.")
    first = {"options": span} if cls is Choice else {"low": span[0], "high": span[1]}
    return build(cls, cls.name, settings | first)


class ByName[T](dict[str, T]):
    """A setting that has a value for each of some names. It is sorted, and can be hashed."""

    def __init__(self, values: Mapping[str, T]) -> None:
        super().__init__(sorted(values.items(), key=lambda item: item[0]))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.items()))

    def describe(self) -> dict[str, Any]:
        """The setting as plain data."""
        return {
            name: each.describe() if isinstance(each, Domain) else np.array(each).tolist()
            for name, each in self.items()
        }


def domains(value: object) -> ByName[AnyDomain]:
    """The check of a setting that gives genes' names, each with a domain."""
    if not isinstance(value, Mapping):
        raise InvalidSettingError('names with domains, as in {"tau": mt.Real(0.1, 5)}')
    if len(value) > _MOST_GENES:
        hint = "For more, write an encoding that has them as the rows of one column."
        raise InvalidSettingError(f"at most {_MOST_GENES} genes", hint)
    found = {}
    for name, given in value.items():
        try:
            if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
                raise MutatisError("a name starts with a letter, and has no spaces or signs.")
            if keyword.iskeyword(name):
                raise MutatisError(f"rows have it as an attribute, so call it {name + '_'!r}.")
            if name in _RESERVED:
                raise MutatisError("that name has a meaning already. Choose another.")
            found[name] = domain_of(given)
        except MutatisError as error:
            raise InvalidSettingError("names with domains", f"The gene {name!r}: {error}") from None
    return ByName(found)
