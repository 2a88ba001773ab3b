"""One pass along the flow: candidates, draw, apply, check."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.errors import IllegalGenomeError, MutatisError, PluginError, Violation
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.context import NO_CONTEXT, Context
from mutatis.genome.editing import replace_columns
from mutatis.genome.edits import Edits
from mutatis.genome.legality import check_changes
from mutatis.genome.population import Population, gather
from mutatis.genome.validation import validate
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import derive
from mutatis.mutation.compiled import for_given_moves, may_make
from mutatis.mutation.drawing import walk
from mutatis.mutation.rules import NO_RULES, Rules
from mutatis.mutation.splicing import edit_rows
from mutatis.mutation.turns import Moved, Stuck, Turn


def find_candidates(operator: Operator, batch: Batch, rules: Rules = NO_RULES) -> Candidates:
    """The operator's legal moves on the batch."""
    found = rules.hooks(operator).mutatis_candidates(operator=operator, batch=batch)
    if not isinstance(found, Candidates) or getattr(found.counts, "shape", 0) != batch.keys.shape:
        raise PluginError(f"{operator.blame} must return Candidates with one count per genome.")
    return found


def trial(operator: Operator, batch: Batch, moves: Array) -> Population:
    """The children that these moves would give, unobserved and unrecorded."""
    builder = OffspringBuilder(
        batch.population, batch.mates, batch.strengths, context=batch.context
    )
    builder.begin(0, batch.genomes)
    builder.choose(operator, batch, moves)
    builder.commit()
    return builder.children


class OffspringBuilder:
    """Children in the making. It belongs to one call, so that a mutator holds no state."""

    def __init__(
        self,
        children: Population,
        mates: Population | None,
        strengths: Array,
        rules: Rules = NO_RULES,
        context: Context = NO_CONTEXT,
    ) -> None:
        self.children, self.mates, self.strengths, self.rules = children, mates, strengths, rules
        self.context = context
        self.turns: list[Turn] = []  # Those since the driver last ran.
        self._earlier: list[Sequence[Turn]] = []
        self._pending: list[tuple[Operator, Array, Edits]] = []
        self._chosen: list[tuple[Any, Batch, Array]] = []  # For the driver to make.

    def batch(self, genomes: Array, keys: Array) -> Batch:
        """These children, as operators see them."""
        return Batch(self.children, genomes, keys, self.mates, self.strengths, self.context)

    def add_turns(self, turns: Sequence[Turn]) -> None:
        """Note the turns that the driver took."""
        self._earlier += [self.turns, turns] if self.turns else [turns]
        self.turns = []

    def all_turns(self) -> list[Sequence[Turn]]:
        """Every turn so far, in runs."""
        return [*self._earlier, self.turns] if self.turns or not self._earlier else self._earlier

    def begin(self, step: int, genomes: Array) -> Turn:
        """Start a turn of a step, in which each of these children gets at most one move."""
        self.turns.append(turn := Turn(step, genomes, [], []))
        return turn

    def attempt(
        self, operator: Operator, genomes: Array, keys: Array, *, in_series: bool = False
    ) -> Array | None:
        """Draw and make a move on each child. Returns a mask of those that had none, if any."""
        batch = self.batch(genomes, keys)
        found = find_candidates(operator, batch, self.rules)
        places, ranks, keys = walk(operator, batch, found, 1, trial)
        stuck = None
        if len(places) < len(genomes):
            stuck = np.ones(len(genomes), bool)
            stuck[places] = False
            unmoved = batch.only(stuck)
            reasons = explain(operator, unmoved, found.counts[stuck], found)
            self.turns[-1].stuck.append(Stuck(operator, unmoved.genomes, reasons))
            genomes = genomes[places]
        if len(places):
            make = self.make if in_series or operator.rounds > 1 else self.choose
            make(operator, self.batch(genomes, keys), found.select(places, ranks))
        return stuck

    def go_on(self, step: int, series: Sequence[tuple[Operator, int, Array]], keys: Array) -> None:
        """Make the moves after the first, of each (operator, rounds, children).

        The last turn is left to commit.
        """
        going = [own for _, _, own in series]
        for turn in itertools.count(1):
            due = [i for i, (_, rounds, _) in enumerate(series) if turn < rounds and len(going[i])]
            if not due:
                return
            self.commit()
            self.begin(step, _united([going[i] for i in due]))
            for i in due:
                stuck = self.attempt(
                    series[i][0], going[i], derive(keys[going[i]], turn), in_series=True
                )
                going[i] = going[i] if stuck is None else going[i][~stuck]

    def choose(self, operator: Operator, batch: Batch, moves: Array) -> None:
        """`make`; but if the driver can make these moves, they wait for `commit`."""
        encoding = Encoding.of(self.children.encoding)
        if may_make(operator, 1, encoding, self.rules) and not self.children.attachments:
            self._chosen.append((operator, batch, moves))
        else:
            self.make(operator, batch, moves)

    def make(self, operator: Operator, batch: Batch, moves: Array) -> None:
        """Make these moves. Rows change only at `commit`, so that a turn copies them once."""
        edits = self.rules.hooks(operator).mutatis_apply(
            operator=operator, batch=batch, moves=moves
        )
        try:
            if not isinstance(edits, Edits):
                raise MutatisError(f"its apply must return Edits, got {edits!r:.60}.")
            validate(self.children, edits, batch.genomes)
            if edits.columns:
                self.children = replace_columns(self.children, edits)
        except MutatisError as error:
            raise PluginError(f"{operator.blame} broke its contract: {error}") from None
        loci = operator.loci(batch, moves)
        self.turns[-1].moved.append(Moved(operator, batch.genomes, loci, edits))
        self._pending.append((operator, batch.genomes, edits))

    def commit(self) -> None:
        """Apply the turn's edits and check the children, before any kernel reads them."""
        chosen, self._chosen = self._chosen, []
        if chosen and not self._drive(chosen):
            for operator, batch, moves in chosen:  # The hooks find the fault, and word it.
                self.make(operator, batch._replace(population=self.children), moves)
        pending, self._pending = self._pending, []
        if not pending:
            return
        parents, edits, touched = self.children, [], []
        for _, genomes, each in pending:
            if each.sets or each.adds or each.drops:
                edits.append(each)
                touched.append(genomes)
        try:
            self.children = edit_rows(parents, edits) if edits else parents
        except IllegalGenomeError as error:
            raise _illegal_children(pending, error.violations) from None
        genomes = _united(touched or [genomes for _, genomes, _ in pending])
        violations = check_changes(self.children, genomes, values_only=not edits)
        if edits and not violations:
            violations = list(parents.encoding.change_violations(parents, self.children))
        if self.rules.observers and not violations:
            violations = self.rules.observe_check(self.children, genomes, values_only=not edits)
        if violations:
            raise _illegal_children(pending, violations)

    def _drive(self, chosen: Sequence[tuple[Any, Batch, Array]]) -> bool:
        """Make these moves in one run of the driver. False if it doubts a child."""
        operators = {id(operator): operator for operator, _, _ in chosen}
        count, turns = len(self.children), {key: 1 + turn for turn, key in enumerate(operators)}
        keys, kinds = np.zeros(count, np.uint64), np.zeros(count, np.int64)
        pairs = np.zeros((count, 2), np.int64)
        for operator, batch, moves in chosen:
            keys[batch.genomes], kinds[batch.genomes] = batch.keys, turns[id(operator)]
            pairs[batch.genomes, : moves.shape[1]] = moves
        encoding, everyone = Encoding.of(self.children.encoding), np.arange(count)
        compiled = for_given_moves(
            encoding, [(each, 1) for each in operators.values()], packed=False
        )
        if not (
            outcome := compiled.run(self.batch(everyone, keys), everyone, kinds, pairs.ravel())
        ):
            return False
        self.children = outcome[0]
        self.turns[-1].moved.extend([moved for turn in outcome[1] for moved in turn.moved])
        return True


def commit_together(builders: Sequence[OffspringBuilder], places: Sequence[Array]) -> Population:
    """The children of all the builders, each at its place, with one commit for them all."""
    if len(builders) == 1:
        builders[0].commit()
        return builders[0].children
    children = gather([builder.children for builder in builders], np.concatenate(places).argsort())
    whole = OffspringBuilder(children, None, np.empty(0), builders[0].rules)
    whole._pending = [
        (operator, own[genomes], edits.moved(own))
        for builder, own in zip(builders, places, strict=True)
        for operator, genomes, edits in builder._pending
    ]
    whole.commit()
    return whole.children


def _united(parts: Sequence[Array]) -> Array:
    """Separate sets of children as one, in rising order."""
    if len(parts) == 1:
        return parts[0]
    genomes = np.concatenate(parts)
    genomes.sort(kind="stable")
    return genomes


def _illegal_children(
    pending: Sequence[tuple[Operator, Array, Any]], violations: list[Violation]
) -> IllegalGenomeError:
    broken = [violation.genome for violation in violations]
    culprits = [operator for operator, genomes, _ in pending if np.isin(broken, genomes).any()]
    names = " and ".join(
        each.blame for each in culprits or [operator for operator, _, _ in pending]
    )
    return IllegalGenomeError(f"{names} made illegal children", violations)


def explain(operator: Operator, batch: Batch, counts: Array, found: Candidates) -> Sequence[str]:
    """Why these genomes got no move, given how many they had before the constraints."""
    reasons = operator.explain(batch)
    if not found.judges:
        return reasons
    rejected = f"every move is rejected by {' or '.join(each.name for each in found.judges)}"
    return [rejected if count else reason for count, reason in zip(counts, reasons, strict=True)]
