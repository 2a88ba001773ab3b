"""Broods: for each parent, a child of every kind that has a legal move."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.constraint import ConstraintsLike, ObserversLike
from mutatis.extension.encoding import Encoding
from mutatis.extension.preset import Brood, Preset
from mutatis.genome.batch import Batch
from mutatis.genome.context import Context
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, as_population, concatenate
from mutatis.genome.view import Genome
from mutatis.kernels.keys import require_generator
from mutatis.mutation.brood_making import breed
from mutatis.mutation.brood_plan import BroodPlan, Kind, Recipe, plan_brood
from mutatis.mutation.builder import find_candidates
from mutatis.mutation.parents import next_generation
from mutatis.mutation.records import Lineage, Offspring, Record
from mutatis.mutation.rules import Rules
from mutatis.mutation.schedule import Scheduled, value_at
from mutatis.mutation.steps import OneOf, Repeat, as_operator
from mutatis.parallel.dispatcher import Dispatcher, ExecutorLike
from mutatis.settings import checked, number, whole

MOST_CHILDREN = 10_000_000


@attrs.frozen
class BroodMutator:
    """A brood as `preset` gives it: for `propose_batch`, for the loop, and to replay a child."""

    brood: Brood

    def replay(
        self, record: Record, parents: Population, constraints: ConstraintsLike = ()
    ) -> Population:
        """Make one child again. For a deeper child of a cone, `parents` is the cone's children."""
        return _replay(self.brood, record, parents, constraints)


type BroodLike = str | Brood | BroodMutator | Mapping[str, Any]


def propose_batch(
    parents: Population | Genome,
    rng: np.random.Generator,
    brood: BroodLike | None = None,
    *,
    max_children: int | None = None,
    per_kind: int = 1,
    depth: int = 1,
    constraints: ConstraintsLike = (),
    observers: ObserversLike = (),
    generation: int | None = None,
    strength: float = 1.0,
    context: Mapping[str, object] | None = None,
    workers: int | None = None,
    executor: ExecutorLike | None = None,
) -> Offspring:
    """Make a brood for each parent. Siblings stand together; `records.labels` has their kinds.

    brood: a preset, by default `cnn-neat`, or labels with an operator each. A crossover takes
        another of the parents.
    max_children: a cap on all the children, spread evenly over depths, parents and kinds.
    per_kind: how many children of each kind. They get different moves while there are any.
    depth: above 1, the children have broods in turn, which makes a cone.
    context: as in `mutate`. A crossover also finds the mate's values, with `mate_` before their
        names. In a cone, children inherit their parents' values.
    The other arguments are those of `Mutator` and its `mutate`.
    """
    require_generator(rng)
    parents = as_population(parents, "parents")
    brood = discovery.default("brood") if brood is None else brood
    per_kind = checked("propose_batch", "per_kind", whole(1), per_kind)
    depth = checked("propose_batch", "depth", whole(1), depth)
    left = (
        MOST_CHILDREN
        if max_children is None
        else checked("propose_batch", "max_children", whole(0, MOST_CHILDREN), max_children)
    )
    strength = checked("propose_batch", "strength", number(0), strength)
    require_legal(parents, "cannot breed from illegal parents")

    rules, dispatcher = Rules.of(constraints, observers), Dispatcher(workers, executor)
    rules.require_fit(Encoding.of(parents.encoding))

    levels: list[Offspring] = []
    known = Context.read(context, len(parents))
    for level in range(depth):
        aged = next_generation(parents, generation if level == 0 else None)
        kinds = kinds_of(brood, Encoding.of(parents.encoding), int(aged.generation.max(initial=0)))
        most = len(parents) * float(len(kinds) * per_kind) ** min(depth - level, 30)
        if max_children is None and most > left:
            raise MutatisError(
                f"these broods could have over {MOST_CHILDREN:,} children. Set max_children."
            )
        share = left if max_children is None else -(-left // (depth - level))
        recipe = Recipe(kinds, rules, strength)
        plan = plan_brood(aged, recipe, per_kind, share, known, rng, dispatcher)
        levels.append(breed(aged, recipe, plan, dispatcher))
        parents, left = levels[-1].children, left - len(levels[-1].children)
        known = known.take(plan.parent)
        if not len(parents):
            break
    return levels[0] if len(levels) == 1 else _stack(levels)


def _replay(brood: Brood, record: Record, parents: Population, constraints: Any) -> Population:
    pair = parents[[record.parent, record.parent if record.mate is None else record.mate]]
    aged = next_generation(pair, record.generation)
    kinds = [
        k
        for k in kinds_of(brood, Encoding.of(aged.encoding), record.generation)
        if k.label == record.label
    ]
    if not kinds or record.rank is None:
        raise MutatisError(
            f"the record's kind is {record.label!r}, which this brood does not have."
        )
    zero = np.zeros(1, np.int64)
    key, rank = np.array([record.key], np.uint64), zero + record.rank
    context = record.context.take([0, 0])
    batch = Batch(aged, zero, key, aged[[1, 0]], np.ones(2), context)
    moves = find_candidates(kinds[0].operator, batch).select(zero, rank)
    recipe = Recipe(kinds, Rules.of(constraints, ()), record.strength)
    plan = BroodPlan(zero, zero, zero + 1, key, rank, [moves], batch.mates, context)
    return breed(aged, recipe, plan, Dispatcher()).children


@lru_cache(maxsize=16)
def _named(name: str) -> Preset:
    return Preset.named(name, {})


def kinds_of(brood: BroodLike, encoding: Encoding, generation: int) -> list[Kind]:
    """A brood's kinds for one encoding. Raises if an operator does not fit it."""
    found: Any = _named(brood) if isinstance(brood, str) else brood
    found = found.brood if isinstance(found, BroodMutator) else found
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
        kinds.append(Kind(label, operator, times * operator.rounds))
    return kinds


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
        strengths=np.concatenate([level.records.strengths for level in levels]),
        parts=parts,
        lineage=Lineage(*lineage),
        context=Context.concatenate([level.records.context for level in levels]),
    )
    return Offspring(children, joined)
