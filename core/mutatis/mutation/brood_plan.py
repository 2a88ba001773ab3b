"""One level of a brood: its children are settled first, and made afterwards."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mutatis.errors import IllegalGenomeError
from mutatis.extension.assembly import Choice
from mutatis.extension.compiled import bind
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.program import Program
from mutatis.genome.batch import Batch
from mutatis.genome.context import Context
from mutatis.genome.population import Population, concatenate
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import derive, draw_keys
from mutatis.kernels.rows import nth_of_equals
from mutatis.mutation.builder import OffspringBuilder, commit_together, find_candidates, trial
from mutatis.mutation.chunking import Parts, join, observe, part_of, slow_kind
from mutatis.mutation.compiled import Compiled, may_compile
from mutatis.mutation.drawing import walk
from mutatis.mutation.log import Labels
from mutatis.mutation.records import Lineage, Offspring, Records
from mutatis.mutation.rules import Rules
from mutatis.parallel.dispatcher import Dispatcher


class Kind(NamedTuple):
    """One kind of child: its operator, and how many moves that makes."""

    label: str
    operator: Operator
    rounds: int


class Recipe(NamedTuple):
    """What all the children of a brood are made with."""

    kinds: Sequence[Kind]
    rules: Rules
    strength: float

    def for_workers(self) -> "Recipe":
        return self._replace(rules=self.rules.for_workers)

    def slow(self, phase: str, parents: Population) -> Hashable:
        slow = slow_kind([kind.operator for kind in self.kinds], Encoding.of(parents.encoding))
        return slow and (phase, slow)


class BroodPlan(NamedTuple):
    """The children to make, with an entry each.

    moves: for each kind, its children's first moves.
    mates: one for each parent, if any kind crosses.
    context: the parents'.
    """

    parent: Array
    kind: Array
    mate: Array
    key: Array
    rank: Array
    moves: Sequence[Array]
    mates: Population | None
    context: Context


class _Offer(NamedTuple):
    """The first moves that the parents have for one kind, in the order of the parents."""

    parent: Array
    rank: Array
    key: Array
    moves: Array


def plan_brood(
    parents: Population,
    recipe: Recipe,
    per_kind: int,
    most: int,
    context: Context,
    rng: np.random.Generator,
    dispatcher: Dispatcher,
) -> BroodPlan:
    """Choose at most `most` children, and their first moves."""
    count, kinds = len(parents), recipe.kinds
    per_kind, family_keys = min(per_kind, max(most, 1)), draw_keys(rng, count)
    mate_of = (np.arange(1, count + 1) + (rng.random(count) * (count - 1)).astype(int)) % count
    crossing = [kind.operator.needs_mates for kind in kinds]
    mates = parents[mate_of] if any(crossing) and count > 1 else None
    context = context.with_mates(mate_of)
    chunks = dispatcher.map(
        partial(_draw_moves, recipe.for_workers(), per_kind),
        count,
        lambda span: (
            part_of(parents, span),
            part_of(mates, span),
            context.take(span),
            family_keys[span],
            span.start,
        ),
        recipe.slow("planning", parents),
        lambda: parents.nbytes,
    )
    offers = [_join([made[i] for _, made in chunks if i in made]) for i in range(len(kinds))]
    parent, rank, key = (np.concatenate([offer[i] for offer in offers]) for i in range(3))
    sizes, moves = [len(offer.parent) for offer in offers], [offer.moves for offer in offers]
    kind, order = np.arange(len(kinds)).repeat(sizes), parent.argsort(kind="stable")
    if len(order) > most:
        order = order[_trim(parent[order], kind[order], (count, len(kinds)), most, rng)]
        kept = np.split(np.bincount(order, minlength=len(kind)) > 0, np.cumsum(sizes[:-1]))
        moves = [own[marks] for own, marks in zip(moves, kept, strict=False)]
    parent, kind = parent[order], kind[order]
    mate = np.where(np.array(crossing)[kind], mate_of[parent], -1)
    return BroodPlan(parent, kind, mate, key[order], rank[order], moves, mates, context)


def _draw_moves(
    recipe: Recipe,
    per_kind: int,
    parents: Population,
    mates: Population | None,
    context: Context,
    family_keys: Array,
    first_parent: int,
) -> dict[int, _Offer]:
    """The offer of each kind that has one."""
    # Kinds with the same candidates share one enumeration, and take turns along its shuffle.
    sharing: dict[Operator, list[int]] = {}
    for index, kind in enumerate(recipe.kinds if len(parents) else ()):
        if mates is not None or not kind.operator.needs_mates:
            sharing.setdefault(kind.operator.enumerator, []).append(index)
    offers = {}
    everyone, strengths = np.arange(len(parents)), np.full(len(parents), recipe.strength)
    for branch, (operator, own) in enumerate(sharing.items()):
        batch = Batch(parents, everyone, derive(family_keys, branch), mates, strengths, context)
        found = find_candidates(operator, batch, recipe.rules)
        places, ranks, keys = walk(operator, batch, found, len(own) * per_kind, trial)
        if not len(places):
            continue
        offer = _Offer(places + first_parent, ranks, keys, found.select(places, ranks))
        if len(own) == 1:
            offers[own[0]] = offer
            continue
        turns = nth_of_equals(places) % len(own)
        for turn, index in enumerate(own):
            taken = (turns == turn).nonzero()[0]
            offers[index] = _Offer(*[column[taken] for column in offer])
    return offers


def _join(offers: Sequence[_Offer]) -> _Offer:
    if len(offers) > 1:
        return _Offer(*map(np.concatenate, zip(*offers, strict=True)))
    return offers[0] if offers else _NO_OFFER


_NO_OFFER = _Offer(*(np.empty(0, dtype) for dtype in (np.int64, np.int64, np.uint64, np.int64)))


def _trim(
    parent: Array, kind: Array, shape: tuple[int, int], most: int, rng: np.random.Generator
) -> Array:
    """Which `most` of these children to keep, evenly over `shape`: the parents and the kinds."""
    count, kinds = shape
    # Parents take turns. Each starts on the kind after the last one that its neighbour will reach.
    seat, (quota, extra) = rng.permutation(count), divmod(most, count)
    first_kind = seat * quota + np.minimum(seat, extra)
    place = (rng.permutation(kinds)[kind] - first_kind[parent]) % kinds
    turn = np.empty_like(parent)
    turn[np.lexsort((place, nth_of_equals(parent * kinds + kind), parent))] = nth_of_equals(parent)
    return np.sort(np.lexsort((seat[parent], turn))[:most])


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
        if may_compile(operator, rounds, encoding, recipe.rules)
        and (has_mates or not operator.needs_mates)
    }
    if not kinds:
        return None
    # The program holds its operators, so their ids stay theirs.
    key = len(recipe.kinds), *((index, id(o), rounds) for index, (o, rounds) in kinds.items())
    return encoding.blueprint.cached(key, _program, encoding, kinds, len(recipe.kinds))


def _program(
    encoding: Encoding, kinds: dict[int, tuple[Any, int]], count: int
) -> tuple[Array, Compiled]:
    options = [bind(o, encoding).option._replace(rounds=rounds) for o, rounds in kinds.values()]
    program = Program(encoding, [Choice([]), *(Choice([o]) for o in options)], packed=True)
    turn_of = np.zeros(count, np.int64)
    turn_of[list(kinds)] = range(1, len(kinds) + 1)
    return turn_of, Compiled(program, [Labels(0, []), *(Labels(0, [o]) for o, _ in kinds.values())])
