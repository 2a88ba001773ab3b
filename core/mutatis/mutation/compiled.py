"""Running a program: its children are checked, and its log becomes records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.extension.assembly import Choice
from mutatis.extension.binding import Binding
from mutatis.extension.compiled import CompiledOperator, bind, runs_in_driver
from mutatis.extension.component import defining_class
from mutatis.extension.encoding import Encoding
from mutatis.extension.program import Program
from mutatis.genome.batch import Batch
from mutatis.genome.legality import check
from mutatis.genome.population import Population, successors
from mutatis.kernels import workspace as ws
from mutatis.kernels.compiler import Array
from mutatis.mutation.log import Labels, Legend, LoggedTurns
from mutatis.mutation.records import Offspring, Records
from mutatis.mutation.rules import NO_RULES, Rules

_MOST_ROUNDS = 1 << (ws.TURN_SHIFT - ws.ROUND_SHIFT)
_FIRST, _ONE = np.arange(1), np.array(1, np.int32)


def may_compile(operator: Any, moves: int, encoding: Encoding, rules: Rules) -> bool:
    """Whether the driver may make so many moves of an operator, with no hook called in between."""
    if not runs_in_driver(operator) or moves > _MOST_ROUNDS or encoding.has_value_rules:
        return False
    if rules.constraints or rules.for_workers.observers:
        return False
    if defining_class(type(encoding), "check", "mutatis_check") is not Encoding:
        return False
    own = [bind(operator, encoding).binding]
    return moves == 1 or not goes_stale(own, own)


def may_make(operator: Any, moves: int, encoding: Encoding, rules: Rules) -> bool:
    """The same, where the first move is given. Constraints have then judged it already."""
    is_judged = moves == 1 and rules.leave_edits_alone
    return may_compile(operator, moves, encoding, NO_RULES if is_judged else rules)


def goes_stale(earlier: Sequence[Binding], later: Sequence[Binding]) -> bool:
    """Whether the later operators read an input by row, which the earlier ones could outdate."""
    return any(each.table for binding in later for each in binding.inputs) and any(
        binding.sets_cells or not binding.encoding.masks_ignore_values for binding in earlier
    )


class Compiled:
    """A program, with the names of its turns."""

    def __init__(self, program: Program, labels: Sequence[Labels]) -> None:
        self._program, self._legend, encoding = program, Legend(labels), program.encoding
        self.needs_mates = program.needs_mates
        screen, cls = encoding.screen(encoding.blueprint), type(encoding)
        screen_author = defining_class(cls, "screen")
        rules_author = defining_class(cls, "violations", "change_violations")
        is_screened = screen and screen.whole and issubclass(screen_author, rules_author)
        self._needs_check = program.sets_cells and not is_screened
        self.can_make_one = not (self._needs_check or self.needs_mates)

    def run(self, batch: Batch, *brood: Array) -> tuple[Population, LoggedTurns] | None:
        """The children and their turns; or None, if the hooks are to make them and find a fault.

        For a brood, give each child's parent, kind and first move.
        """
        parents, encoding = batch.population, self._program.encoding
        try:
            made = self._program.run(batch, *brood)
        except ws.ContractError:
            return None
        if made is None:
            return None
        generation = parents.generation[brood[0]] if brood else parents.generation
        children = successors(parents, generation, made[0])
        if self._needs_check:
            before = parents[brood[0]] if brood else parents
            if check(children) or any(encoding.change_violations(before, children)):
                return None
        everyone = None if brood else batch.genomes
        return children, LoggedTurns(encoding, self._legend, made[1], everyone)

    def make_one(self, parent: Population, keys: Array, strength: float) -> Offspring | None:
        """The child of one legal parent, in half the time; or None, which leaves it to `run`.

        The preparations that a batch needs, for threads and for retries, outweigh a small genome.
        """
        program, batch = self._program, None
        generation, strengths = parent.generation + _ONE, np.empty(1)
        strengths[0] = strength
        if program.has_inputs:
            batch = Batch(successors(parent, generation), _FIRST, keys, None, strengths)
        if not (made := program.run_one(parent, batch, generation, strengths, keys)):
            return None
        turns = LoggedTurns(program.encoding, self._legend, [made[1]], _FIRST)
        records = Records(_FIRST.copy(), None, keys, generation, strengths, [(_FIRST, turns)])
        return Offspring(successors(parent, generation, made[0]), records)


def for_given_moves(
    encoding: Encoding, kinds: Sequence[tuple[CompiledOperator, int]], *, packed: bool
) -> Compiled:
    """A program whose turn 0 does nothing, with a further turn for each (operator, rounds)."""
    # The program holds its operators, so their ids stay theirs.
    key = packed, *[(id(operator), rounds) for operator, rounds in kinds]
    return encoding.blueprint.cached(key, _for_given_moves, encoding, kinds, packed)


def _for_given_moves(
    encoding: Encoding, kinds: Sequence[tuple[CompiledOperator, int]], packed: bool
) -> Compiled:
    options = [
        bind(operator, encoding).option._replace(rounds=rounds) for operator, rounds in kinds
    ]
    program = Program(encoding, [Choice([]), *(Choice([each]) for each in options)], packed=packed)
    return Compiled(program, [Labels(0, []), *(Labels(0, [operator]) for operator, _ in kinds)])
