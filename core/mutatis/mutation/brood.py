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
from mutatis.kernels.keys import derive, draw, draw_keys, require_generator
from mutatis.kernels.threads import limited_to
from mutatis.mutation.moves import Nursery, find_candidates, require_fit
from mutatis.mutation.mutator import next_generation
from mutatis.mutation.records import Lineage, Offspring, Record, Records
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
            litter, moves = _plan(aged, kinds, per_kind, share, rng)
            levels.append(_breed(aged, kinds, litter, moves, strength))
            parents, left = levels[-1].children, left - len(litter.key)
            if not len(parents):
                break
    return levels[0] if len(levels) == 1 else _stack(levels)


def replay(brood: BroodLike, record: Record, parents: Population) -> Population:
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
    return _breed(aged, kinds, litter, [found.select(zero, litter.rank)], record.strength).children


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
        require_fit(operator, encoding)
        kinds.append(_Kind(label, operator, times * operator.rounds))
    return kinds


def _plan(
    parents: Population, kinds: Sequence[_Kind], per_kind: int, most: int, rng: np.random.Generator
) -> tuple[_Litter, list[Array]]:
    """Choose the children and their first moves, with one enumeration per parent and operator."""
    count, everyone = len(parents), np.arange(len(parents))
    family_keys = draw_keys(rng, count)
    mate_of = (everyone + rng.integers(1, max(count, 2), size=count)) % max(count, 1)
    mates = parents[mate_of] if any(kind.operator.needs_mates for kind in kinds) else None
    found: dict[Operator, Candidates] = {}
    possible = np.zeros((count, len(kinds)), bool)
    for index, (_, operator, _) in enumerate(kinds):
        if count > operator.needs_mates:
            if operator.enumerator not in found:
                batch = Batch(parents, everyone, family_keys, mates)
                found[operator.enumerator] = find_candidates(operator.enumerator, batch)
            possible[:, index] = found[operator.enumerator].counts > 0

    parent, kind, sibling = _trim(possible, per_kind, most, rng)
    litter = _Litter(parent, kind, mate_of[parent], draw_keys(rng, len(kind)), np.zeros_like(kind))
    moves, earlier = [], dict.fromkeys(found, 0)
    for index, (_, operator, _) in enumerate(kinds):
        own, source = (kind == index).nonzero()[0], operator.enumerator
        if not len(own):
            moves.append(own)
            continue
        # Kinds that share their candidates go on along one shuffle, so that they differ too.
        keys = derive(family_keys[parent[own]], list(found).index(source))
        places = sibling[own] + earlier[source]
        earlier[source] += per_kind
        litter.rank[own] = ranks = draw(keys, found[source].counts[parent[own]], places)[0]
        moves.append(found[source].select(parent[own], ranks))
        if not operator.needs_mates:
            litter.mate[own] = -1
    return litter, moves


def _trim(possible: Array, per_kind: int, most: int, rng: np.random.Generator) -> Sequence[Array]:
    """(parent, kind, sibling) of at most `most` children, even over parents and kinds."""
    count, kinds = possible.shape
    per_kind = min(per_kind, -(-most // max(int(possible.sum()), 1)))
    parent, kind, sibling = np.broadcast_to(possible[..., None], (count, kinds, per_kind)).nonzero()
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
) -> Offspring:
    crossing = litter.mate >= 0
    mates = parents[np.where(crossing, litter.mate, litter.parent)] if crossing.any() else None
    nursery = Nursery(parents[litter.parent], mates, strength)
    everyone, keys = np.arange(len(litter.key)), derive(litter.key, 0)
    nursery.begin(0, everyone)
    for index, (kind, own_moves) in enumerate(zip(kinds, moves, strict=True)):
        if len(own := (litter.kind == index).nonzero()[0]):
            nursery.make(kind.operator, nursery.batch(own, keys[own]), own_moves)
    nursery.settle()
    children, parts = nursery.children, [(everyone, nursery.turns)]

    # The few that make more moves are set apart, so that each round copies only them.
    busy = np.array([kind.rounds > 1 for kind in kinds])[litter.kind].nonzero()[0]
    if len(busy):
        apart = Nursery(children[busy], None if mates is None else mates[busy], strength)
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
