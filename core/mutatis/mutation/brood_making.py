"""Making the children that a brood's plan describes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import IllegalGenomeError
from mutatis.extension.encoding import Encoding
from mutatis.genome.batch import Batch
from mutatis.genome.context import Context
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array
from mutatis.mutation.brood_plan import BroodPlan, Recipe
from mutatis.mutation.builder import OffspringBuilder, commit_together
from mutatis.mutation.chunking import Parts, join, observe, part_of
from mutatis.mutation.compiled import Compiled, for_given_moves, may_make
from mutatis.mutation.records import Lineage, Offspring, Records
from mutatis.parallel.dispatcher import Dispatcher


def breed(
    parents: Population, recipe: Recipe, plan: BroodPlan, dispatcher: Dispatcher
) -> Offspring:
    """Make a plan."""

    def arguments(span: slice) -> tuple[Any, ...]:
        starts, stops = (
            np.bincount(plan.kind[:end], minlength=len(recipe.kinds)).tolist()
            for end in (span.start, span.stop)
        )
        moves = [own[a:b] for own, a, b in zip(plan.moves, starts, stops, strict=True)]
        own = plan.parent[span]
        families = slice(own.item(0), own.item(-1) + 1) if len(own) else slice(0, 0)
        columns = own - families.start, plan.kind[span], plan.key[span]
        return (
            part_of(parents, families),
            part_of(plan.mates, families),
            plan.context.take(families),
            *columns,
            moves,
        )

    chunks = dispatcher.map(
        partial(_make_children, recipe.for_workers()),
        len(plan.key),
        arguments,
        recipe.slow("making", parents),
        lambda: parents.nbytes,
    )
    children, parts = join(chunks, parents, None)
    observe(recipe.rules, parts)
    labels = np.array([kind.label for kind in recipe.kinds], object)[plan.kind]
    lineage = Lineage(labels, plan.rank, np.ones_like(plan.rank))
    columns = plan.parent, plan.mate, plan.key, children.generation
    strengths = np.full(len(children), recipe.strength)
    return Offspring(
        children, Records(*columns, strengths, parts, lineage, plan.context.take(plan.parent))
    )


def _make_children(
    recipe: Recipe,
    parents: Population,
    mates: Population | None,
    context: Context,
    parent: Array,
    kind: Array,
    keys: Array,
    first_moves: Sequence[Array],
) -> tuple[Population, Parts]:
    """Make the children that these columns describe. `mates` has one for each parent."""
    if not len(keys):
        return parents[:0], []
    by_kind, stop = kind.argsort(kind="stable"), 0
    places = [by_kind[stop : (stop := stop + len(moves))] for moves in first_moves]
    strengths = np.full(len(parents), recipe.strength)
    batch = Batch(parents, np.arange(len(parents)), keys, mates, strengths, context)
    wanted = _Children(batch, parent, kind, places, first_moves)
    if found := _compile(recipe, Encoding.of(parents.encoding), mates is not None):
        # If anything is illegal, the hooks make them all, and raise with the caller's numbers.
        with suppress(IllegalGenomeError):
            if outcome := _by_driver(recipe, wanted, *found):
                return outcome
    return _by_hooks(recipe, wanted, range(len(places)))[1:]


class _Children(NamedTuple):
    """Children to make. The batch has the parents, and a key for each child."""

    batch: Batch
    parent: Array
    kind: Array
    places: Sequence[Array]  # Of each kind's children.
    first_moves: Sequence[Array]


def _by_driver(
    recipe: Recipe, wanted: _Children, turn_of: Array, compiled: Compiled
) -> tuple[Population, Parts] | None:
    batch, parent, kind, places, first_moves = wanted
    moves, others, parts = np.zeros((len(kind), 2), np.int64), [], Parts()
    for index, turn in enumerate(turn_of.tolist()):
        if not len(places[index]):
            continue
        if turn:
            moves[places[index], : first_moves[index].shape[1]] = first_moves[index]
        else:
            others.append(index)
    if others:  # The driver finds these children among the parents, and only copies them.
        own, made, parts = _by_hooks(recipe, wanted, others)
        origins, parent = np.concatenate([batch.genomes, parent[own]]), parent.copy()
        parent[own] = len(batch.genomes) + np.arange(len(own))
        batch = Batch(
            concatenate([batch.population, made]),
            np.arange(len(origins)),
            batch.keys,
            batch.mates[origins] if batch.mates and compiled.needs_mates else None,
            batch.strengths[origins],
            batch.context.take(origins),
        )
    outcome = compiled.run(batch, parent, turn_of[kind], moves.ravel())
    return outcome and (outcome[0], [(np.arange(len(kind)), outcome[1]), *parts])


def _by_hooks(
    recipe: Recipe, wanted: _Children, kinds: Iterable[int]
) -> tuple[Array, Population, Parts]:
    """The places of these kinds' children, the children, and their turns."""
    # Each kind works on its own parents, so that nothing is copied until the last move is known.
    batch, parent, _, places, first_moves = wanted
    builders = {
        i: _start(recipe, i, batch, parent[places[i]], batch.keys[places[i]], first_moves[i])
        for i in kinds
        if len(places[i])
    }
    own = np.sort(np.concatenate([places[i] for i in builders]))
    children = commit_together(
        [*builders.values()], [own.searchsorted(places[i]) for i in builders]
    )
    return own, children, [(places[i], each.turns) for i, each in builders.items()]


def _start(
    recipe: Recipe, kind: int, batch: Batch, parent: Array, keys: Array, moves: Array
) -> OffspringBuilder:
    """One kind's children, made hook by hook up to their last commit."""
    _, operator, rounds = recipe.kinds[kind]
    parents, mates, genomes = batch.population, batch.mates, np.arange(len(keys))
    mates = mates if operator.needs_mates else None
    if parent.tobytes() != batch.genomes.tobytes():
        parents, mates = parents[parent], mates and mates[parent]
    strengths, context = batch.strengths[parent], batch.context.take(parent)
    builder = OffspringBuilder(parents, mates, strengths, recipe.rules, context)
    builder.begin(0, genomes)
    builder.make(operator, builder.batch(genomes, keys), moves)
    if rounds > 1:
        builder.go_on(0, [(operator, rounds, genomes)], keys)
    return builder


def _compile(recipe: Recipe, encoding: Encoding, has_mates: bool) -> tuple[Array, Compiled] | None:
    """A program with a turn for each kind that the driver can make; and each kind's turn.

    Turn 0, which is that of the other kinds, does nothing.
    """
    kinds: dict[int, tuple[Any, int]] = {
        index: (operator, rounds)
        for index, (_, operator, rounds) in enumerate(recipe.kinds)
        if may_make(operator, rounds, encoding, recipe.rules)
        and (has_mates or not operator.needs_mates)
    }
    if not kinds:
        return None
    turn_of = np.zeros(len(recipe.kinds), np.int64)
    turn_of[list(kinds)] = range(1, len(kinds) + 1)
    return turn_of, for_given_moves(encoding, list(kinds.values()), packed=True)
