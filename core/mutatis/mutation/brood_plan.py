"""Choosing the children of one level of a brood, and their first moves."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from mutatis.extension.assembly import Choice
from mutatis.extension.compiled import CompiledOperator, bind
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.program import Program
from mutatis.genome.batch import Batch
from mutatis.genome.context import Context
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.driver import FIRST, FRESH_KEY, RANK
from mutatis.kernels.keys import derive, draw_keys
from mutatis.kernels.rows import nth_of_equals
from mutatis.kernels.workspace import ContractError
from mutatis.mutation.builder import find_candidates, trial
from mutatis.mutation.chunking import part_of, slow_kind
from mutatis.mutation.compiled import may_compile
from mutatis.mutation.drawing import walk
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

    def for_workers(self) -> Recipe:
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
    everyone, strengths = np.arange(len(parents)), np.full(len(parents), recipe.strength)
    batch = Batch(parents, everyone, family_keys, mates, strengths, context)
    wanted = {operator: len(own) * per_kind for operator, own in sharing.items()}
    drawn, offers = _draw_in_driver(batch, wanted, recipe.rules), {}
    for branch, (operator, own) in enumerate(sharing.items()):
        offer = drawn.get(branch) or _draw_by_hooks(
            batch, operator, branch, wanted[operator], recipe.rules
        )
        if not offer or not len(offer.parent):
            continue
        offer = offer._replace(parent=offer.parent + first_parent) if first_parent else offer
        if len(own) == 1:
            offers[own[0]] = offer
            continue
        turns = nth_of_equals(offer.parent) % len(own)
        for turn, index in enumerate(own):
            taken = (turns == turn).nonzero()[0]
            offers[index] = _Offer(*[column[taken] for column in offer])
    return offers


def _draw_by_hooks(
    batch: Batch, operator: Operator, branch: int, wanted: int, rules: Rules
) -> _Offer | None:
    batch = batch._replace(keys=derive(batch.keys, branch))
    found = find_candidates(operator, batch, rules)
    places, ranks, keys = walk(operator, batch, found, wanted, trial)
    return _Offer(places, ranks, keys, found.select(places, ranks)) if len(places) else None


def _draw_in_driver(batch: Batch, wanted: dict[Operator, int], rules: Rules) -> dict[int, _Offer]:
    """By their places in `wanted`, the offers of all the operators that the driver can draw for."""
    encoding = Encoding.of(batch.population.encoding)
    operators = {
        branch: cast(CompiledOperator, each)
        for branch, each in enumerate(wanted)
        if may_compile(each, 1, encoding, rules)
    }
    if not operators:
        return {}
    # The program holds its operators, so their ids stay theirs.
    key = _drawing_program, *((branch, id(each)) for branch, each in operators.items())
    program, _ = encoding.blueprint.cached(key, _drawing_program, encoding, operators)
    counts, offers, stop = [wanted[each] for each in operators.values()], {}, 0
    try:
        drawn = program.draw_moves(batch, np.array(counts))
    except ContractError:
        return {}  # The hooks say whose fault it is.
    is_complete = drawn[:, :, RANK].min() >= 0  # As in most broods, which then need no sifting.
    for (branch, operator), count in zip(operators.items(), counts, strict=True):
        own = drawn[:, stop : (stop := stop + count)].reshape(-1, drawn.shape[2])
        parent = batch.genomes.repeat(count)
        if not is_complete:
            parent, own = parent[own[:, RANK] >= 0], own[own[:, RANK] >= 0]
        keys, moves = own[:, FRESH_KEY].view(np.uint64), own[:, FIRST : FIRST + operator.move_size]
        offers[branch] = _Offer(parent, own[:, RANK], keys, moves)
    return offers


def _drawing_program(
    encoding: Encoding, operators: dict[int, CompiledOperator]
) -> tuple[Program, object]:
    turns = [Choice([bind(each, encoding).option], (branch,)) for branch, each in operators.items()]
    return Program(encoding, turns), operators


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
