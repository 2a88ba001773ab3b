"""Turns a function into a formula, by calling it on stand-ins that note what is done to them."""

import operator
from collections.abc import Callable
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mutatis import MutatisError, PluginError
from mutatis.extension import Activation, Aggregation, Math
from mutatis_plugins.activations.aggregations import median

Operand = str | float  # The name of an argument or of an earlier step, or a constant.

# Operations have numpy's names. These give true or false, and the logical ones take them too.
_LOGICAL = ("logical_and", "logical_or", "logical_not")
CONDITIONS = ("less", "less_equal", "equal", "not_equal", *_LOGICAL)
# The operators behind numpy's names. A constant such as np.float64(2) calls those from the left.
OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
_HIGHEST_MULTIPLIED_POWER = 8


class Step(NamedTuple):
    """One operation, and the name of its result."""

    name: str
    operation: str
    operands: tuple[Operand, ...]


class Formula(NamedTuple):
    """A function as a list of operations, with no branch and no loop."""

    arguments: tuple[str, ...]
    steps: tuple[Step, ...]
    result: str

    def reads(self, argument: str) -> bool:
        """Whether the result depends on an argument."""
        return argument == self.result or any(argument in step.operands for step in self.steps)

    def evaluate(self, apply: Callable[..., Any], *arguments: Any) -> Any:
        """The result, where `apply(operation, *operands)` does each step. Constants are floats."""
        values: dict[Operand, Any] = dict(zip(self.arguments, arguments, strict=True))
        for name, operation, operands in self.steps:
            values[name] = apply(operation, *(values.get(o, o) for o in operands))
        return values[self.result]


class Fold(NamedTuple):
    """An aggregation as formulas of (total, term) and of (total, count)."""

    start: float | None
    step: Formula
    finish: Formula

    @property
    def reduction(self) -> str | None:
        """The operation, if the step is a single one that libraries can apply to a whole row."""
        (only, *others) = self.step.steps or [None]
        if others or not only or set(only.operands) != {"total", "term"}:
            return None
        return (
            only.operation if only.operation in ("add", "multiply", "minimum", "maximum") else None
        )


def value_of_none(aggregation: Aggregation) -> float:
    """What an aggregation gives for no terms. It refuses one that cannot be exported."""
    return 0.0 if aggregation == median else fold_of(aggregation).start or 0.0


class UntraceableError(MutatisError):
    """A function can only be run as plain Python."""


@lru_cache(maxsize=1024)
def formula_of(activation: Activation) -> Formula:
    """An activation's formula, of x."""
    return _trace(activation, activation.function, "x")


@lru_cache(maxsize=1024)
def fold_of(aggregation: Aggregation) -> Fold:
    """An aggregation's formulas."""
    finish = aggregation.finish or (lambda total, count, xp: total)
    step = _trace(aggregation, aggregation.function, "total", "term")
    return Fold(aggregation.start, step, _trace(aggregation, finish, "total", "count"))


def _trace(owner: Activation | Aggregation, function: Callable[..., Any], *names: str) -> Formula:
    formula = _trace_once(owner, function, names)
    # Noise, or a counter, would be frozen at its first value. As text, one NaN equals another.
    if repr(formula) != repr(_trace_once(owner, function, names)):
        raise _refusal(owner, "it computes something else each time")
    return formula


def _trace_once(
    owner: Activation | Aggregation, function: Callable[..., Any], names: tuple[str, ...]
) -> Formula:
    if not owner.takes_xp:
        raise _refusal(owner, "it takes no xp")
    tracer = _Tracer()
    try:
        with np.errstate(all="ignore"):
            result = tracer.number(function(*(_Symbol(tracer, name) for name in names), tracer))
    except TypeError as error:  # What most code raises for a value that is not a float.
        tracer.obstacle = tracer.obstacle or str(error)
    except Exception as error:
        if not tracer.obstacle:
            raise PluginError(
                f"the {owner.kind} {owner.name!r} fails: {type(error).__name__}: {error}"
            ) from error
    if tracer.obstacle:
        raise _refusal(owner, tracer.obstacle)
    if not isinstance(result, str):  # A constant, which has to take the argument's shape.
        result = tracer.note("where", tracer.note("less", names[0], 0.0), result, result)
    return Formula(names, _leading_to(result, tracer.steps), result)


def _refusal(owner: Activation | Aggregation, obstacle: str) -> UntraceableError:
    return UntraceableError(
        f"the {owner.kind} {owner.name!r} cannot be exported or run in torch: it is plain Python, "
        f"because {obstacle}. Write it as a function of ({', '.join(owner.signature)}), with "
        "xp.where for `if` and xp's functions for math's."
    )


def _leading_to(result: str, steps: dict[str, Step]) -> tuple[Step, ...]:
    needed: set[Operand] = {result}
    for step in reversed(steps.values()):
        if step.name in needed:
            needed.update(step.operands)
    return tuple(step for step in steps.values() if step.name in needed)


class _Tracer(Math):
    """The `xp` that notes each operation, once."""

    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        self.obstacle = ""  # Kept here, because the function may catch the exception.
        self._names: dict[str, str] = {}

    def apply(self, name: str, *values: Any) -> Any:
        if not any(isinstance(value, _Symbol) for value in values):
            return np.asarray(super().apply(name, *values))[()]
        conditions = len(values) if name in _LOGICAL else name == "where"
        operands = [*map(self.truth, values[:conditions]), *map(self.number, values[conditions:])]
        if name == "where" and not isinstance(operands[0], str):
            return values[1] if operands[0] else values[2]
        if name in _LOGICAL and not all(isinstance(operand, str) for operand in operands):
            self.give_up("it joins a comparison with a constant")
        return _Symbol(self, self.note(name, *operands))

    def note(self, operation: str, *operands: Operand) -> str:
        name = self._names.setdefault(repr((operation, operands)), f"t{len(self._names) + 1}")
        self.steps[name] = Step(name, operation, operands)
        return name

    def number(self, value: Any) -> Operand:
        if isinstance(value, _Symbol):
            return self.note("where", value.name, 1.0, 0.0) if value.is_condition else value.name
        if not isinstance(value, Real | np.bool_):
            raise ValueError(f"it must give one number, and use no others; got {value!r:.60}")
        return float(value)

    def truth(self, value: Any) -> Operand:
        if isinstance(value, _Symbol):
            return value.name if value.is_condition else self.note("not_equal", value.name, 0.0)
        return self.number(value)

    def give_up(self, obstacle: str) -> NoReturn:
        self.obstacle = self.obstacle or obstacle
        raise TypeError(obstacle)


def _method(operation: str, *, swapped: bool = False) -> Any:
    def method(self: _Symbol, *others: Any) -> Any:
        return self.xp.apply(operation, *((*others, self) if swapped else (self, *others)))

    return method


class _Symbol:
    """Stands in for a number."""

    def __init__(self, xp: _Tracer, name: str) -> None:
        self.xp, self.name = xp, name
        self.is_condition = name in xp.steps and xp.steps[name].operation in CONDITIONS

    __add__, __radd__ = _method("add"), _method("add", swapped=True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", swapped=True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", swapped=True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", swapped=True)
    __neg__, __abs__, __rpow__ = _method("negative"), _method("abs"), _method("power", swapped=True)
    __lt__, __gt__ = _method("less"), _method("less", swapped=True)
    __le__, __ge__ = _method("less_equal"), _method("less_equal", swapped=True)
    __eq__, __ne__ = _method("equal"), _method("not_equal")
    __and__, __or__ = _method("logical_and"), _method("logical_or")
    __invert__ = _method("logical_not")

    def __pos__(self) -> Any:
        return self

    def __pow__(self, power: Any) -> Any:
        if isinstance(power, _Symbol) or abs(power) not in range(1, _HIGHEST_MULTIPLIED_POWER + 1):
            return self.xp.apply("power", self, power)
        product = self
        for _ in range(int(abs(power)) - 1):
            product = product * self
        return product if power > 0 else 1 / product

    def __floordiv__(self, other: Any) -> Any:
        return self.xp.floor(self / other)

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __bool__(self) -> NoReturn:
        self.xp.give_up("it branches on a value, as `if`, `max` and `min` do")

    def __float__(self) -> NoReturn:
        self.xp.give_up("it needs a float, as math's functions do")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self.xp.give_up("it makes a numpy array")

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *values: Any, **options: Any) -> Any:
        name = {"absolute": "abs", "expit": "sigmoid"}.get(ufunc.__name__, ufunc.__name__)
        if how == "__call__" and not options:
            if name in vars(Math):
                return getattr(self.xp, name)(*values)
            if name in OPERATORS:
                return OPERATORS[name](*(v if isinstance(v, _Symbol) else float(v) for v in values))
        return self.xp.give_up(f"it calls numpy's {name}")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self.xp.give_up(f"it needs a float's {name}")
