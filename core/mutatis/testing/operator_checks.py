"""What every operator must do. Each function is one check, and its docstring is the claim."""

import pickle
import random
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mutatis.errors import IllegalGenomeError, MutatisError
from mutatis.extension.encoding import Encoding
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.context import Context
from mutatis.genome.population import Population
from mutatis.genome.values import tunable_columns
from mutatis.genome.view import Genome
from mutatis.kernels.keys import derive, draw_keys
from mutatis.mutation.builder import find_candidates, trial
from mutatis.mutation.mutator import Mutator
from mutatis.mutation.parents import next_generation
from mutatis.mutation.records import Offspring
from mutatis.testing.cases import BlockedError, Case, FaultError, expect

_SIBLINGS, _MOST_MOVES, _ATTEMPTS = 8, 200, 40


def _breed(case: Case, operator: Any = None, count: int = _SIBLINGS) -> Offspring:
    parents = case.family[np.zeros(count, int)]
    mutator = Mutator(operator or case.component)
    return mutator.mutate(parents, case.rng(), mates=case.family[1:2], context=case.context)


def _topic(error: Exception) -> str:
    """Which check an error from the engine belongs to."""
    rules = {v.rule for v in error.violations} if isinstance(error, IllegalGenomeError) else set()
    if "but the column is float" in str(error):
        return "dtype"
    return (
        "frozen"
        if "frozen" in rules
        else "bounds"
        if rules and rules <= {"bounds", "domain"}
        else "legality"
    )


@contextmanager
def _only(topic: str | None) -> Iterator[None]:
    """Leave errors to the check whose topic they are, so that one fault is reported once."""
    try:
        yield
    except FaultError:
        raise
    except Exception as error:
        if _topic(error) == topic:
            raise
        raise BlockedError from error


def _candidates(case: Case, key: int = 0) -> tuple[Batch, Candidates]:
    keys = np.array([case.seed + key], np.uint64)
    batch = Batch(
        next_generation(case.genome, None),
        np.zeros(1, np.int64),
        keys,
        case.family[1:2],
        np.ones(1),
        Context.read(case.context, 1),
    )
    return batch, find_candidates(case.component, batch)


def _listed(case: Case, key: int = 0) -> tuple[Any, list[Any]]:
    """Some or all of the moves, as `apply` takes them and as records show them."""
    batch, found = _candidates(case, key)
    ranks = np.arange(min(found.counts[0], _MOST_MOVES))
    if not len(ranks):
        return ranks, []
    moves = found.select(ranks * 0, ranks)
    loci = case.component.loci(batch.only(ranks * 0), moves)
    return moves, [case.component.show(locus) for locus in loci.tolist()]


def _every_child(case: Case, attempt: int = 0) -> Iterator[tuple[Any, Population]]:
    moves, shown = _listed(case)
    if shown:
        each = np.zeros(len(shown), int)
        keys = derive(draw_keys(case.rng(), len(each)), attempt)
        batch = Batch(
            next_generation(case.family[each], None),
            np.arange(len(each)),
            keys,
            case.family[each + 1],
            np.ones(len(each)),
            Context.read(case.context, len(each)),
        )
        children = trial(case.component, batch, moves)
        yield from ((move, children[[place]]) for place, move in enumerate(shown))


def legality(case: Case) -> None:
    """Children are legal, and making them raises nothing."""
    with _only("legality"):
        _breed(case)


def parents_untouched(case: Case) -> None:
    """Parents and mates are as they were."""
    parents = case.family[:]
    try:
        with _only(None):
            Mutator(case.component).mutate(parents, case.rng(), mates=parents, context=case.context)
    finally:
        expect(parents == case.family, "it wrote into a parent's columns")


def repeatability(case: Case) -> None:
    """The same seed gives the same children."""
    with _only(None):
        expect(_breed(case).children == _breed(case).children, "one seed gave different children")


def no_global_random_state(case: Case) -> None:
    """It draws from its own generator only."""
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    try:
        with _only(None):
            _breed(case)
    finally:
        after = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
        fault = "it uses `random` or `np.random`; use the generator that it is given"
        expect(before == after, fault)


def independence_from_batching(case: Case) -> None:
    """A child is the same alone as in company."""
    mutator, parents = Mutator(case.component), case.family[[2, 1, 0, 0]]
    with _only(None):
        offspring = mutator.mutate(
            parents, case.rng(), mates=case.family[1:2], context=case.context
        )
        for child, record in enumerate(offspring.records):
            alone = mutator.replay(record, parents, case.family[1:2])
            expect(
                alone == offspring.children[[child]], "a child depends on the others in its batch"
            )


def candidates_apply(case: Case) -> None:
    """Every move that it lists can be made."""
    with _only("legality"):
        list(_every_child(case))


def no_silent_no_op(case: Case) -> None:
    """Every move can change the genome, and the record says whether one did."""
    with _only(None):
        unchanged, idle = next_generation(case.genome, None), None
        # Chance alone can push a value against its bound, so a move has to fail every time.
        for attempt in range(_ATTEMPTS):
            same = [
                move
                for move, child in _every_child(case, attempt)
                if move is not None and child == unchanged
            ]
            idle = same if idle is None else [move for move in idle if move in same]
            if not idle:
                break
        expect(not idle, f"the move {idle and idle[0]} changes nothing. Do not list it")
        offspring = _breed(case)
        for place, record in enumerate(offspring.records):
            if offspring.children[[place]] != unchanged:
                expect(record.changed, "a genome changed, but its record counts no change")
            elif record.steps[0].move is None:
                expect(not record.changed, "a record counts changes that were not made")


def uniform_draws(case: Case) -> None:
    """Each move is listed once, and the list does not depend on chance, so draws are uniform."""
    with _only(None):
        shown = _listed(case)[1]
        expect(shown == _listed(case, key=1)[1], "the list of moves differs from call to call")
        for move, count in Counter(map(repr, shown)).items():
            expect(
                count == 1, f"the move {move} is listed {count} times, so it is drawn more often"
            )


def bounds(case: Case) -> None:
    """Values stay within their bounds and domains, even from the limits."""
    with _only("bounds"):
        _breed(case, count=64)


def frozen_genes(case: Case) -> None:
    """Frozen genes are neither changed nor deleted, and genes that are only inherited stay."""
    with _only("frozen"):
        children = [child for _, child in _every_child(case)]
        siblings = _breed(case, count=32).children
        for child in (*children, *(siblings[[place]] for place in range(len(siblings)))):
            for name in child.tables:
                _expect_frozen_rows(case.genome, child, name)
                if not case.component.needs_mates:
                    _expect_fixed_columns(case.genome[0], child[0], name)


def _expect_frozen_rows(parent: Population, child: Population, name: str) -> None:
    before, after = parent.tables[name], child.tables[name]
    if "frozen" in before.columns:
        lost = {row for row in getattr(parent[0], name) if row.frozen} - {*getattr(child[0], name)}
        expect(not lost, f"it changed {min(lost, default=None)}")
    elif "enabled" not in before.columns and len(before) == len(after):
        encoding = Encoding.of(parent.encoding)
        for column in encoding.schema[name].tunables:
            if (mutable := encoding.mutable_in(parent, name, column)) is not None:
                expect(
                    (before[column] == after[column])[~mutable].all(), "it changed a frozen gene"
                )


def _expect_fixed_columns(parent: Genome, child: Genome, name: str) -> None:
    schema = parent.encoding.schema[name]
    fixed = [column for column, domain in schema.domains.items() if not domain.mutable]
    if not fixed or not (schema.key or parent.size(name) == child.size(name)):
        return
    for row in range(parent.size(name)):
        key = [parent.cell(name, column, row) for column in schema.identity] or row
        reborn = (
            "born" in schema.columns
            and child.has(name, key)
            and child.get(name, key, "born") == child.generation
        )
        for column in fixed if child.has(name, key) and not reborn else ():
            expect(
                child.get(name, key, column) == parent.cell(name, column, row),
                f"it changed the {column} of {parent.locus(name, row)}, which has mutable=False",
            )


def dtype(case: Case) -> None:
    """Values keep their type and their precision."""
    with _only("dtype"):
        children = _breed(case).children
        for name, column in tunable_columns(children):
            before, after = case.genome.tables[name][column], children.tables[name][column]
            if before.dtype != np.float64:
                continue
            narrowed = before.astype(np.float32)
            expect(
                not np.isin(narrowed[narrowed != before], after).any(),
                "it rounds float64 values to float32",
            )


def pickling(case: Case) -> None:
    """It can be sent to another process, and gives the same children there."""
    try:
        copy = pickle.loads(pickle.dumps(case.component))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise MutatisError(
            f"it does not pickle ({error}); define it at the top of a module"
        ) from None
    with _only(None):
        if _breed(case).children == (children := _breed(case).children):
            expect(_breed(case, copy).children == children, "its copy gives other children")


CHECKS: tuple[Callable[[Case], None], ...] = (
    legality,
    parents_untouched,
    repeatability,
    no_global_random_state,
    independence_from_batching,
    candidates_apply,
    no_silent_no_op,
    uniform_draws,
    bounds,
    frozen_genes,
    dtype,
    pickling,
)
