"""The errors that Mutatis raises. Each names the value, the cause and the fix."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import attrs

_VIOLATIONS_SHOWN = 10
# As in typeshed: a None so rare that users' type checkers should ask for no test of it.
type MaybeNone = Any


@attrs.frozen
class Violation:
    """One broken rule: which genome, where in it, and what is wrong."""

    genome: int
    locus: str
    rule: str
    message: str

    def __str__(self) -> str:
        return f"genome {self.genome}, {self.locus}: {self.message} [{self.rule}]"


class MutatisError(ValueError):
    """Input that Mutatis cannot use: a setting, a name, a file or a genome."""


class PluginError(MutatisError):
    """A plugin failed to load or broke its contract."""


class IllegalGenomeError(MutatisError):
    """Genomes break their encoding's rules; `violations` lists every break."""

    def __init__(self, context: str, violations: Sequence[Violation]) -> None:
        super().__init__(context, violations)
        self.context = context
        self.violations = list(violations)

    def __str__(self) -> str:
        lines = [f"{self.context}:", *map("  {}".format, self.violations[:_VIOLATIONS_SHOWN])]
        if len(self.violations) > _VIOLATIONS_SHOWN:
            lines.append(f"  and {len(self.violations) - _VIOLATIONS_SHOWN} more")
        return "\n".join(lines)


def offer(name: object, known: Iterable[str]) -> str:
    """List the valid names, and single out the one nearest to a wrong one."""
    names = sorted(known)
    nearest = get_close_matches(str(name).lower()[:80], names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Choose from: {', '.join(names) or 'none'}."


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is unknown, and offer the valid ones."""
    return f"unknown {what} {name!r:.80}. {offer(name, known)}"


def counted(count: int, noun: str) -> str:
    """Such as "1 genome" or "1,200 genomes"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
