"""Making children in chunks. Workers see topology only, and the caller puts the rest back."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, concatenate, known_legal
from mutatis.kernels.compiler import Array
from mutatis.mutation.rules import Rules
from mutatis.mutation.turns import Turn

Parts = list[tuple[Array, Sequence[Turn]]]


def slow_kind(operators: Iterable[Operator], encoding: Encoding) -> Hashable:
    """For `Dispatcher.map`: the work's kind, if any of it is plain Python."""
    plain = [type(operator) for operator in operators if operator.plain_python]
    return (*plain, encoding.name) if plain else None


def part_of(population: Population | None, span: slice) -> Any:
    """A span of a population, without attachments, and without a copy if it is the whole."""
    if population is None:
        return None
    bare = population.detached() if population.attachments else population
    return bare if span.stop - span.start == len(bare) else bare[span]


def observe(rules: Rules, parts: Parts) -> None:
    """Show the moves to the observers. They stay in the caller, wherever the children were made."""
    for own, turns in parts if rules.observers else ():
        for moved in (moved for turn in turns for moved in turn.moved):
            shown = [moved.operator.show(locus) for locus in moved.loci.tolist()]
            for observer in rules.observers:
                observer.observe(moved.operator, own[moved.genomes], shown)


def join(
    chunks: Sequence[tuple[slice, tuple[Population, Parts]]],
    parents: Population,
    mates: Population | None,
) -> tuple[Population, Parts]:
    """The chunks' children as one population, with the attachments that they name."""
    children, parts = chunks[0][1]
    if len(chunks) > 1:
        children = concatenate([children for _, (children, _) in chunks])
        parts = [(own + span.start, turns) for span, (_, made) in chunks for own, turns in made]
    attachments = {**parents.attachments, **(mates.attachments if mates else {})}
    if children.encoding is parents.encoding and not attachments:  # They never left.
        return children, parts
    # Each was checked where it was made, but there it had no attachments to fit.
    tables, generation = children.tables, children.generation
    children = known_legal(
        Population(parents.encoding, tables, generation, attachments), not attachments
    )
    return require_legal(
        children, "the plan made children that do not fit their attachments"
    ), parts
