"""Broods: for each parent, a child of every kind that has a legal move."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Batch, Candidates, Operator
from mutatis.extension.preset import Brood, Preset
from mutatis.extension.settings import checked, number, whole
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, concatenate, require_population
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import derive, draw_keys, require_generator
from mutatis.kernels.threads import limited_to
from mutatis.mutation.drawing import walk
from mutatis.mutation.moves import Nursery, find_candidates, trial
from mutatis.mutation.mutator import next_generation
from mutatis.mutation.records import Lineage, Offspring, Record, Records
from mutatis.mutation.rules import Rules
from mutatis.mutation.schedule import Scheduled, value_at
from mutatis.mutation.steps import OneOf, Repeat, as_operator

BroodLike: TypeAlias = str | Brood | Mapping[str, Any]
MOST_CHILDREN = 10_000_000


class _Kind(NamedTuple):
    label: str
    operator: Operator
    rounds: int


class _Litter(NamedTuple):
    """The children to make, settled before any is: one entry each."""

    parent: Array
    kind: Array
    mate: Array
    key: Array
    rank: Array


def propose_batch(
    parents: Population,
    rng: np.random.Generator,
    brood: BroodLike = "cnn-neat",
    *,
    max_children: int | None = None,
    per_kind: int = 1,
    depth: int = 1,
    constraints: Any = (),
    observers: Any = (),
    generation: int | None = None,
    strength: float = 1.0,
    workers: int = 0,
) -> Offspring:
    """Make a brood for each parent. Siblings stand together; `records.labels` has their kinds.

    brood: a preset, or labels with an operator each. A crossover takes another of the parents.
    max_children: a cap on all the children, spread evenly over depths, parents and kinds.
    per_kind: how many children of each kind. They get different moves while there are any.
    depth: above 1, the children have broods in turn, which makes a cone.
    """
    require_generator(rng)
    require_population(parents, "parents")
    per_kind, depth = (
        checked("propose_batch", n, whole(1), v)
        for n, v in (("per_kind", per_kind), ("depth", depth))
    )
    left = (
        MOST_CHILDREN
        if max_children is None
        else checked("propose_batch", "max_children", whole(0, MOST_CHILDREN), max_children)
    )
    strength = checked("propose_batch", "strength", number(0), strength)
    require_legal(parents, "cannot breed from illegal parents")

    rules = Rules.of(constraints, observers)
    rules.require_fit(parents.encoding)

    levels: list[Offspring] = []
    with limited_to(workers):
        for level in range(depth):
            aged = next_generation(parents, generation if level == 0 else None)
            kinds = kinds_of(brood, parents.encoding, int(aged.generation.max(initial=0)))
            most = len(parents) * float(len(kinds) * per_kind) ** min(depth - level, 30)
            if max_children is None and most > left:
                raise MutatisError(
                    f"these broods could have over {MOST_CHILDREN:,} children. Set max_children."
                )
            share = left if max_children is None else -(-left // (depth - level))
            litter, moves = _plan(Nursery(aged, None, strength, rules), kinds, per_kind, share, rng)
            levels.append(_breed(aged, kinds, litter, moves, strength, rules))
            parents, left = levels[-1].children, left - len(litter.key)
            if not len(parents):
                break
    return levels[0] if len(levels) == 1 else _stack(levels)


def replay(brood: BroodLike, record: Record, parents: Population, constraints: Any) -> Population:
    """Make one child of a brood again. For a deeper child of a cone, pass the cone's children."""
    pair = parents[[record.parent, record.parent if record.mate is None else record.mate]]
    aged = next_generation(pair, record.generation)
    kinds = [
        k for k in kinds_of(brood, aged.encoding, record.generation) if k.label == record.label
    ]
    if not kinds or record.rank is None:
        raise MutatisError(
            f"the record's kind is {record.label!r}, which this brood does not have."
        )
    zero = np.zeros(1, np.int64)
    litter = _Litter(zero, zero, zero + 1, np.array([record.key], np.uint64), zero + record.rank)
    found = find_candidates(kinds[0].operator, Batch(aged, zero, litter.key, aged[[1, 0]]))
    return _breed(
        aged,
        kinds,
        litter,
        [found.select(zero, litter.rank)],
        record.strength,
        Rules.of(constraints, ()),
    ).children


@lru_cache(maxsize=16)
def _named(name: str) -> Preset:
    return Preset.named(name, {})


def kinds_of(brood: BroodLike, encoding: Encoding, generation: int) -> list[_Kind]:
    """A brood's kinds for one encoding. Raises if an operator does not fit it."""
    found: Any = _named(brood) if isinstance(brood, str) else brood
    steps = found.kinds(encoding) if isinstance(found, Brood) else found
    if not isinstance(steps, Mapping) or not steps:
        raise MutatisError(
            f"a brood is a preset such as cnn-neat, or labels with operators; got {brood!r:.60}."
        )
    kinds = []
    for label, given in steps.items():
        step, times = given, 1
        while isinstance(step, Repeat):
            times *= round(value_at(step.times, generation))
            step = step.step
        if isinstance(step, OneOf) and len(step.options) == 1 and step.probability == 1:
            step = step.options[0]
        if isinstance(step, OneOf) or times < 1:
            raise MutatisError(f"the kind {label!r} must be one operator, or a repeat of one.")
        option = as_operator(step)
        operator = option.at(generation) if isinstance(option, Scheduled) else option
        operator.require_fit(encoding)
        kinds.append(_Kind(label, operator, times * operator.rounds))
    return kinds


def _plan(
    family: Nursery, kinds: Sequence[_Kind], per_kind: int, most: int, rng: np.random.Generator
) -> tuple[_Litter, list[Array]]:
    """Choose the children and their first moves, with one enumeration per parent and operator."""
    count, everyone = len(family.children), np.arange(len(family.children))
    per_kind, family_keys = min(per_kind, max(most, 1)), draw_keys(rng, count)
    mate_of = (everyone + rng.integers(1, max(count, 2), size=count)) % max(count, 1)
    crossing = np.array([kind.operator.needs_mates for kind in kinds])
    family.mates = family.children[mate_of] if crossing.any() else None

    # Kinds that share their candidates take turns along one shuffle, so that they differ too.
    sharing: dict[Operator, list[int]] = {}
    for index, kind in enumerate(kinds):
        if count > kind.operator.needs_mates:
            sharing.setdefault(kind.operator.enumerator, []).append(index)
    ranks = np.full((count, len(kinds), per_kind), -1)
    keys = np.empty(ranks.shape, np.uint64)
    found: dict[int, Candidates] = {}
    for branch, (operator, own) in enumerate(sharing.items()):
        batch = family.batch(everyone, derive(family_keys, branch))
        candidates = find_candidates(operator, batch, family.rules)
        drawn = walk(operator, batch, candidates, len(own) * per_kind, trial)
        sibling, turn = np.divmod(
            np.arange(len(drawn.places)) - drawn.places.searchsorted(drawn.places), len(own)
        )
        slots = drawn.places, np.array(own)[turn], sibling
        ranks[slots], keys[slots] = drawn.ranks, drawn.keys
        found |= dict.fromkeys(own, candidates)

    slots = parent, kind_of, _ = _trim(ranks >= 0, most, rng)
    litter = _Litter(
        parent, kind_of, np.where(crossing[kind_of], mate_of[parent], -1), keys[slots], ranks[slots]
    )
    members = [(kind_of == index).nonzero()[0] for index in range(len(kinds))]
    return litter, [
        found[i].select(parent[own], litter.rank[own]) if len(own) else own
        for i, own in enumerate(members)
    ]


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


def _breed(
    parents: Population,
    kinds: Sequence[_Kind],
    litter: _Litter,
    moves: Sequence[Array],
    strength: float,
    rules: Rules,
) -> Offspring:
    crossing = litter.mate >= 0
    mates = parents[np.where(crossing, litter.mate, litter.parent)] if crossing.any() else None
    nursery = Nursery(parents[litter.parent], mates, strength, rules)
    everyone = np.arange(len(litter.key))
    nursery.begin(0, everyone)
    for index, (kind, own_moves) in enumerate(zip(kinds, moves, strict=True)):
        if len(own := (litter.kind == index).nonzero()[0]):
            nursery.make(kind.operator, nursery.batch(own, litter.key[own]), own_moves)
    nursery.settle()
    children, parts = nursery.children, [(everyone, nursery.turns)]

    # The few that make more moves are set apart, so that each round copies only them.
    busy = np.array([kind.rounds > 1 for kind in kinds])[litter.kind].nonzero()[0]
    if len(busy):
        apart = Nursery(children[busy], None if mates is None else mates[busy], strength, rules)
        going = {
            k: (litter.kind[busy] == i).nonzero()[0] for i, k in enumerate(kinds) if k.rounds > 1
        }
        apart.go_on(0, [(k.operator, k.rounds, own) for k, own in going.items()], litter.key[busy])
        children = children.overwritten(busy, apart.children)
        parts.append((busy, apart.turns))
    labels = np.array([kind.label for kind in kinds], object)[litter.kind]
    lineage = Lineage(labels, litter.rank, np.ones_like(litter.rank))
    records = Records(
        litter.parent, litter.mate, litter.key, children.generation, strength, parts, lineage
    )
    return Offspring(children, records)


def _stack(levels: Sequence[Offspring]) -> Offspring:
    """A cone's levels as one, with deeper parents and mates numbered among the children."""
    children = concatenate([level.children for level in levels])
    starts = np.cumsum([0, 0, *(len(level.children) for level in levels)]).tolist()
    columns, parts = [], []
    for depth, records in enumerate(level.records for level in levels):
        assert records.mates is not None and records.lineage is not None  # noqa: PT018
        mates = np.where(records.mates < 0, -1, records.mates + starts[depth])
        labels, ranks, depths = records.lineage
        columns.append(
            (records.parents + starts[depth], mates, records.keys, labels, ranks, depths + depth)
        )
        parts += [(own + starts[depth + 1], turns) for own, turns in records.parts]
    parents, mates, keys, *lineage = map(np.concatenate, zip(*columns, strict=True))
    joined = attrs.evolve(
        levels[0].records,
        parents=parents,
        mates=mates,
        keys=keys,
        generation=children.generation,
        parts=parts,
        lineage=Lineage(*lineage),
    )
    return Offspring(children, joined)
