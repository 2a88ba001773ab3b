"""A formula as source code, in any language that spells arithmetic as Python and C do."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from mutatis_plugins.activations.tracing import CONDITIONS, Formula, Operand

_LONGEST_NESTED = 60  # A longer expression gets a line of its own.
ARITHMETIC = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
}


class Language(NamedTuple):
    """How to spell a formula. An operation with no template is a call of its name."""

    templates: Mapping[str, str]
    constant: Callable[[float], str]
    number: str = "{} = {}"  # The statement that names a number, and that which names a condition.
    condition: str = "{} = {}"

    def spell(self, formula: Formula, last: str) -> list[str]:
        """The statements that compute a formula. The `last` has {} in place of the result."""
        uses = Counter(operand for step in formula.steps for operand in step.operands)
        nested: dict[Operand, tuple[str, bool]] = {}  # The text, and whether it needs brackets.
        statements = []
        for name, operation, operands in formula.steps:
            template = self.templates.get(operation)
            if operation == "divide" and isinstance(operands[1], float) and operands[1]:
                template = ARITHMETIC["divide"]  # No language needs a guard against zero here.
            is_call = template is None or template.endswith(")")
            parts = []
            for operand in operands:
                if isinstance(operand, float):
                    text, is_loose = self.constant(operand), self.constant(operand)[0] == "-"
                else:
                    text, is_loose = nested.get(operand, (operand, False))
                parts.append(f"({text})" if is_loose and not is_call else text)
            text = template.format(*parts) if template else f"{operation}({', '.join(parts)})"
            if name == formula.result or (uses[name] == 1 and len(text) <= _LONGEST_NESTED):
                nested[name] = text, not is_call
            else:
                statement = self.condition if operation in CONDITIONS else self.number
                statements.append(statement.format(name, text))
        return [*statements, last.format(nested.get(formula.result, (formula.result,))[0])]


def indented(lines: Iterable[str]) -> list[str]:
    """The lines, one level further in."""
    return [f"    {line}" for line in lines]
