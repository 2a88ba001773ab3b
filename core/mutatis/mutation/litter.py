"""One level of a brood: its children are settled first, and made afterwards."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mutatis.extension.operator import Batch, Operator
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import derive, draw_keys
from mutatis.mutation.chunking import Parts, join, observe, part_of, slow_kind
from mutatis.mutation.drawing import walk
from mutatis.mutation.moves import Nursery, find_candidates, trial
from mutatis.mutation.records import Lineage, Offspring, Records
from mutatis.mutation.rules import Rules
from mutatis.parallel.placement import Placement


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
        return self._replace(rules=self.rules.for_workers())


class Litter(NamedTuple):
    """The children to make, with an entry each; and for each kind, its children's first moves."""

    parent: Array
    kind: Array
    mate: Array
    key: Array
    rank: Array
    moves: Sequence[Array]


def plan_litter(
    parents: Population,
    recipe: Recipe,
    per_kind: int,
    most: int,
    rng: np.random.Generator,
    placement: Placement,
) -> Litter:
    """Choose at most `most` children, and their first moves."""
    count, kinds = len(parents), recipe.kinds
    per_kind, family_keys = min(per_kind, max(most, 1)), draw_keys(rng, count)
    mate_of = (np.arange(count) + rng.integers(1, max(count, 2), size=count)) % max(count, 1)
    crossing = np.array([kind.operator.needs_mates for kind in kinds])
    mates = parents[mate_of] if crossing.any() and count > 1 else None
    chunks = placement.map(
        partial(_draw_moves, recipe.for_workers(), per_kind),
        count,
        lambda span: (part_of(parents, span), part_of(mates, span), family_keys[span]),
        _slow("planning", recipe, parents),
    )
    ranks, keys = (np.concatenate([drawn[i] for _, drawn in chunks]) for i in range(2))
    slots = parent, kind, _ = _trim(ranks >= 0, most, rng)
    kept, moves = np.zeros(ranks.shape, bool), []
    kept[slots] = True
    for index in range(len(kinds)):
        offered = [drawn[2][index] for _, drawn in chunks if index in drawn[2]]
        moves.append(
            np.concatenate(offered)[kept[:, index][ranks[:, index] >= 0]] if offered else parent[:0]
        )
    return Litter(
        parent,
        kind,
        np.where(crossing[kind], mate_of[parent], -1),
        keys[slots],
        ranks[slots],
        moves,
    )


def _slow(phase: str, recipe: Recipe, population: Population) -> Any:
    slow = slow_kind((kind.operator for kind in recipe.kinds), population)
    return slow and ((phase, slow[0]), slow[1])


def _draw_moves(
    recipe: Recipe, per_kind: int, parents: Population, mates: Population | None, family_keys: Array
) -> tuple[Array, Array, dict[int, Array]]:
    """Each (parent, kind, sibling)'s rank (or -1) and key, and each kind's moves."""
    # Kinds with the same candidates share one enumeration, and take turns along its shuffle.
    sharing: dict[Operator, list[int]] = {}
    for index, kind in enumerate(recipe.kinds):
        if len(parents) and (mates is not None or not kind.operator.needs_mates):
            sharing.setdefault(kind.operator.enumerator, []).append(index)
    ranks = np.full((len(parents), len(recipe.kinds), per_kind), -1)
    keys = np.empty(ranks.shape, np.uint64)
    moves: dict[int, Array] = {}
    everyone, strengths = np.arange(len(parents)), np.full(len(parents), recipe.strength)
    for branch, (operator, own) in enumerate(sharing.items()):
        batch = Batch(parents, everyone, derive(family_keys, branch), mates, strengths)
        found = find_candidates(operator, batch, recipe.rules)
        places, drawn_ranks, drawn_keys = walk(operator, batch, found, len(own) * per_kind, trial)
        if len(places):
            sibling, turn = np.divmod(
                np.arange(len(places)) - places.searchsorted(places), len(own)
            )
            slots, chosen = (
                (places, np.array(own)[turn], sibling),
                found.select(places, drawn_ranks),
            )
            ranks[slots], keys[slots] = drawn_ranks, drawn_keys
            moves |= {index: chosen[turn == nth] for nth, index in enumerate(own)}
    return ranks, keys, moves


def _trim(possible: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """(parent, kind, sibling) of at most `most` children, even over parents and kinds."""
    count, kinds, _ = possible.shape
    parent, kind, sibling = possible.nonzero()
    if len(parent) <= most:
        return parent, kind, sibling
    # Parents take turns. Each starts on the kind after the last one that its neighbour will reach.
    seat, (quota, extra) = rng.permutation(count), divmod(most, count)
    place = (
        rng.permutation(kinds)[kind] - (seat * quota + np.minimum(seat, extra))[parent]
    ) % kinds
    order = np.lexsort((place, sibling, parent))
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order)) - parent.searchsorted(parent)
    kept = np.sort(np.lexsort((seat[parent], turn))[:most])
    return parent[kept], kind[kept], sibling[kept]


def breed(parents: Population, recipe: Recipe, litter: Litter, placement: Placement) -> Offspring:
    """Make a litter."""
    bare, mate_of = parents.detached(), np.where(litter.mate >= 0, litter.mate, litter.parent)
    members = [(litter.kind == index).nonzero()[0] for index in range(len(recipe.kinds))]

    def arguments(span: slice) -> tuple[Any, ...]:
        ends = [slice(*own.searchsorted((span.start, span.stop))) for own in members]
        groups = [
            (own[e] - span.start, moves[e])
            for own, moves, e in zip(members, litter.moves, ends, strict=True)
        ]
        mates = bare[mate_of[span]] if (litter.mate[span] >= 0).any() else None
        return bare[litter.parent[span]], mates, litter.key[span], groups

    function = partial(_make_children, recipe.for_workers())
    chunks = placement.map(function, len(litter.key), arguments, _slow("making", recipe, parents))
    children, parts = join(chunks, parents, None)
    observe(recipe.rules, parts)
    labels = np.array([kind.label for kind in recipe.kinds], object)[litter.kind]
    lineage = Lineage(labels, litter.rank, np.ones_like(litter.rank))
    columns = litter.parent, litter.mate, litter.key, children.generation
    return Offspring(
        children, Records(*columns, np.full(len(children), recipe.strength), parts, lineage)
    )


def _make_children(
    recipe: Recipe,
    parents: Population,
    mates: Population | None,
    keys: Array,
    groups: Sequence[tuple[Array, Array]],
) -> tuple[Population, Parts]:
    strengths = np.full(len(keys), recipe.strength)
    nursery, everyone = Nursery(parents, mates, strengths, recipe.rules), np.arange(len(keys))
    nursery.begin(0, everyone)
    series = []
    for kind, (own, moves) in zip(recipe.kinds, groups, strict=True):
        if len(own):
            nursery.make(kind.operator, nursery.batch(own, keys[own]), moves)
            series += [(kind.operator, kind.rounds, own)] * (kind.rounds > 1)
    nursery.settle()
    if not series:
        return nursery.children, [(everyone, nursery.turns)]
    # The few that make more moves are set apart, so that each round copies only them.
    busy = np.sort(np.concatenate([own for _, _, own in series]))
    needs_mates = mates is not None and any(operator.needs_mates for operator, _, _ in series)
    apart = Nursery(
        nursery.children[busy],
        mates[busy] if mates and needs_mates else None,
        strengths[busy],
        recipe.rules,
    )
    apart.go_on(
        0,
        [(operator, rounds, busy.searchsorted(own)) for operator, rounds, own in series],
        keys[busy],
    )
    return nursery.children.overwritten(busy, apart.children), [
        (everyone, nursery.turns),
        (busy, apart.turns),
    ]
