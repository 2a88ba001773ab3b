"""The mutator: a plan of steps that turns parents into legal children."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.constraint import ConstraintsLike, ObserversLike
from mutatis.extension.encoding import Encoding
from mutatis.extension.preset import Brood, Preset
from mutatis.genome.batch import Batch
from mutatis.genome.context import NO_CONTEXT, Context
from mutatis.genome.legality import require_legal
from mutatis.genome.population import (
    Population,
    as_population,
)
from mutatis.genome.view import Genome
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import draw_keys, require_generator
from mutatis.mutation.brood import BroodMutator
from mutatis.mutation.builder import OffspringBuilder
from mutatis.mutation.chunking import Parts, join, observe, part_of, slow_kind
from mutatis.mutation.compiled import Compiled
from mutatis.mutation.parents import STRONGEST, next_generation, pair_up, strengths_of
from mutatis.mutation.records import Offspring, Record, Records
from mutatis.mutation.rules import Rules
from mutatis.mutation.steps import OperatorLike, Step, as_step
from mutatis.mutation.stretch import Section, cut_into_sections
from mutatis.parallel.dispatcher import Dispatcher, ExecutorLike

type StepLike = OperatorLike | Step | Preset | BroodMutator | Mutator
"""A step, a preset or a mutator; or the name of an operator or a preset."""

_MOST_GENES_KEPT = 20_000
_HERE = Dispatcher()


@attrs.frozen(eq=False)
class _Plan:
    """A mutator's steps for one encoding, and what each call needs to know of them."""

    encoding: Encoding
    steps: tuple[Step, ...]
    rules: Rules
    needs_mates: bool
    slow: Hashable
    is_observed: bool

    @cached_property
    def sections(self) -> list[Section]:
        return cut_into_sections(self.steps, self.encoding, self.rules)

    @cached_property
    def whole(self) -> Compiled | None:
        """The one program that makes every child, if there is such."""
        return self.sections[0].whole() if len(self.sections) == 1 else None

    @cached_property
    def for_one(self) -> Compiled | None:
        """That program, if it alone can answer for the child of one genome."""
        whole = None if self.needs_mates or self.is_observed else self.whole
        return whole if whole and whole.can_make_one else None

    def take_steps(
        self,
        parents: Population,
        mates: Population | None,
        keys: Array,
        strengths: Array,
        context: Context,
    ) -> tuple[Population, Parts]:
        everyone = np.arange(len(keys))
        if len(keys) and (whole := self.whole):
            outcome = whole.run(Batch(parents, everyone, keys, mates, strengths, context))
            if outcome:
                return outcome[0], [(everyone, outcome[1])]
        builder = OffspringBuilder(parents, mates, strengths, self.rules, context)
        for section in self.sections if len(keys) else ():
            section.run(builder, everyone, keys)
        return builder.children, [(everyone, turns) for turns in builder.all_turns()]


class Mutator:
    """Steps that run in order on each parent. It holds settings only, so threads can share it.

    A step is an operator, a `one_of`, a `repeat` or a preset. A bare name takes its defaults.
    `constraints` narrow the moves of every step, and `observers` see those that are made.
    """

    def __init__(
        self, *steps: StepLike, constraints: ConstraintsLike = (), observers: ObserversLike = ()
    ) -> None:
        if not steps:
            raise MutatisError('a Mutator needs at least one step, as in Mutator("gaussian").')
        self._steps = tuple(part for step in steps for part in _parts(step))
        inner = (step.rules for step in steps if isinstance(step, Mutator))
        self.rules: Rules = sum(inner, Rules.of(constraints, observers))
        self._last_plan: _Plan | None = None

    def mutate(
        self,
        parents: Population | Genome,
        rng: np.random.Generator,
        *,
        mates: Population | Genome | None = None,
        generation: int | None = None,
        strength: ArrayLike = 1.0,
        context: Mapping[str, object] | None = None,
        workers: int | None = None,
        executor: ExecutorLike | None = None,
    ) -> Offspring:
        """Make one child of each parent.

        mates: for crossover, one mate per parent, or one for all.
        generation: the children's; by default each parent's plus one.
        strength: a factor on the size of parameter steps, for all or for each child.
        context: named values that operators can read. An array or a list has one for each parent;
            anything else, or `Shared(array)`, is one for all.
        workers: the most to use; 0 means every CPU that the process may use. Compiled operators
            use threads. Given `workers`, plain-Python ones move to processes once that pays.
        executor: "threads", "processes", an Executor or a Dask Client, to use whatever the plan.
        """
        require_generator(rng)
        parents = as_population(parents, "parents")
        if (  # The call that hosts make for each genome in turn.
            (last := self._last_plan) is not None
            and (mates is None and generation is None and context is None)
            and (workers is None and executor is None)
            and parents.encoding is last.encoding
            and len(parents.generation) == 1
            and parents._checked
            and not parents.attachments
            and type(strength) is float
            and 0 <= strength <= STRONGEST
            and (whole := last.for_one)
        ):
            keys = draw_keys(rng, 1)
            return whole.make_one(parents, keys, strength) or self._breed(
                parents, None, None, strength, NO_CONTEXT, _HERE, keys
            )
        dispatcher = (
            _HERE if workers is None and executor is None else Dispatcher(workers, executor)
        )
        known = NO_CONTEXT if context is None else Context.read(context, len(parents))
        return self._breed(parents, mates, generation, strength, known, dispatcher, rng)

    def replay(
        self, record: Record, parents: Population | Genome, mates: Population | Genome | None = None
    ) -> Population:
        """Make one child again, from its record and the populations that it came from."""
        parents, mate = as_population(parents, "parents"), None
        if mates is not None and record.mate is not None:
            mate = as_population(mates, "mates")[[record.mate]]
        terms, key = (
            (record.generation, record.strength, record.context),
            np.array([record.key], np.uint64),
        )
        return self._breed(parents[[record.parent]], mate, *terms, _HERE, key).children

    def mutate_array(
        self,
        array: ArrayLike,
        rng: np.random.Generator,
        *,
        bounds: object = None,
        scale: object = 1.0,
        clip: bool = False,
        mates: ArrayLike | None = None,
        generation: int | None = None,
        strength: ArrayLike = 1.0,
        context: Mapping[str, object] | None = None,
        workers: int | None = None,
        executor: ExecutorLike | None = None,
    ) -> Array:
        """Mutate a vector, or each item along an array's first axis. Returns a new array.

        `bounds` and `scale` are the flat encoding's; there are no bounds unless you give them.
        Parents outside the bounds are refused, unless `clip` is true.
        """
        values = np.asarray(array)
        if values.ndim == 0:
            raise MutatisError(f"mutate_array takes a vector or a matrix, got {array!r:.60}.")
        genes = values.size if values.ndim == 1 else math.prod(values.shape[1:])
        dtype = values.dtype if values.dtype.kind == "f" else "float64"
        flat = _flat_encoding(genes, dtype, bounds, scale)
        offspring = self.mutate(
            flat.borrow(values.reshape(-1, genes), clip=clip),
            rng,
            mates=None if mates is None else flat.encode(np.reshape(mates, (-1, genes)), clip=clip),
            generation=generation,
            strength=strength,
            context=context,
            workers=workers,
            executor=executor,
        )
        children: Array = flat.release(offspring.children, values)
        return children.reshape(values.shape)

    def plan(self, encoding: Encoding) -> tuple[Step, ...]:
        """The steps for an encoding. Raises if an operator does not fit it."""
        return self._plan(encoding).steps

    def needs_mates(self, encoding: Encoding) -> bool:
        """Whether any step is a crossover."""
        return self._plan(encoding).needs_mates

    def __repr__(self) -> str:
        return f"Mutator({', '.join(map(repr, self._steps))})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mutator):
            return NotImplemented
        return self._steps == other._steps and self.rules == other.rules

    def __hash__(self) -> int:
        return hash(self._steps)

    def _plan(self, encoding: Encoding) -> _Plan:
        plan = self._last_plan
        if plan is None or plan.encoding is not encoding:
            steps = tuple(_expand(self._steps, encoding))
            operators = [operator for step in steps for operator in step.operators()]
            for operator in operators:
                operator.require_fit(encoding)
            self.rules.require_fit(encoding)
            crossing, slow = any(o.needs_mates for o in operators), slow_kind(operators, encoding)
            rules, is_observed = self.rules.for_workers, bool(self.rules.observers)
            plan = self._last_plan = _Plan(encoding, steps, rules, crossing, slow, is_observed)
        return plan

    def _breed(
        self,
        parents: Population,
        mates: Population | Genome | None,
        generation: int | None,
        strength: Any,
        context: Context,
        dispatcher: Dispatcher,
        chance: np.random.Generator | Array,
    ) -> Offspring:
        """`chance` is the generator to draw the keys from, or the keys."""
        plan, mate_of = self._last_plan, None
        if plan is None or plan.encoding is not parents.encoding:
            plan = self._plan(Encoding.of(parents.encoding))
        if plan.needs_mates and mates is None:
            raise MutatisError("this plan has a crossover, which needs mates. Pass mates=.")
        require_legal(parents, "cannot mutate illegal parents")
        if mates is not None:
            mates, mate_of = pair_up(parents, mates)
        aged, strengths = next_generation(parents, generation), strengths_of(strength, parents)
        # Keys come last, so that a refused call leaves the generator alone.
        keys = chance if isinstance(chance, np.ndarray) else draw_keys(chance, len(strengths))
        if dispatcher is _HERE and not (aged.attachments or (mates and mates.attachments)):
            children, parts = plan.take_steps(aged, mates, keys, strengths, context)
            everyone = parts[0][0].copy()
        else:
            children, parts = _in_chunks(plan, dispatcher, aged, mates, keys, strengths, context)
            everyone = np.arange(len(keys))
        if self.rules.observers:
            observe(self.rules, parts)
        generations = children.generation
        return Offspring(
            children, Records(everyone, mate_of, keys, generations, strengths, parts, None, context)
        )


def _in_chunks(
    plan: _Plan,
    dispatcher: Dispatcher,
    parents: Population,
    mates: Population | None,
    keys: Array,
    strengths: Array,
    context: Context,
) -> tuple[Population, Parts]:
    def arguments(span: slice) -> tuple[Any, ...]:
        own = keys[span], strengths[span], context.take(span)
        return part_of(parents, span), part_of(mates, span), *own

    chunks = dispatcher.map(
        plan.take_steps, len(keys), arguments, plan.slow, lambda: parents.nbytes
    )
    return join(chunks, parents, mates)


def preset(name: str, /, **settings: object) -> Any:
    """A named plan: a `Mutator`, or a brood for `propose_batch`."""
    found = Preset.named(name, settings)
    return BroodMutator(found) if isinstance(found, Brood) else Mutator(found)


def _parts(step: StepLike) -> Sequence[Step | Preset]:
    if isinstance(step, Mutator):
        return step._steps
    if isinstance(step, str) and discovery.first_claim(step, "operator", "preset") == "preset":
        step = Preset.named(step, {})
    step = step.brood if isinstance(step, BroodMutator) else step
    if isinstance(step, Brood):
        raise MutatisError(
            f"{step.name} is a brood, with several children of each parent. Use it alone, in "
            "propose_batch or as the loop's plan."
        )
    return [step if isinstance(step, Preset) else as_step(step)]


def _expand(steps: Sequence[Step | Preset], encoding: Encoding) -> list[Step]:
    plan: list[Step] = []
    for step in steps:
        if isinstance(step, Preset):
            own = cast("Sequence[StepLike]", step.steps(encoding))
            plan += _expand([part for each in own for part in _parts(each)], encoding)
        else:
            plan.append(step)
    return plan


def _flat_encoding(genes: int, dtype: Any, bounds: Any, scale: Any) -> Any:
    """Making one costs several calls on a small array, so those are kept."""
    if genes <= _MOST_GENES_KEPT:
        settings = genes, dtype, _as_tuples(bounds), _as_tuples(scale)
        with suppress(TypeError):  # It cannot be hashed.
            return _build_flat(*settings)
    return _build_flat.__wrapped__(genes, dtype, bounds, scale)


def _as_tuples(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 1 and len(value):
        return tuple(value.tolist())
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) and value else value


@lru_cache(maxsize=64)
def _build_flat(genes: int, dtype: Any, bounds: Any, scale: Any) -> Encoding:
    return Encoding.named(
        discovery.default("array-encoding"),
        {"genes": genes, "dtype": dtype, "bounds": bounds, "scale": scale},
    )
