"""Operators that change values and never structure, so that they serve every encoding."""

from annotationlib import Format
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, get_type_hints

import attrs
import numpy as np
from numpy.typing import ArrayLike

from mutatis.errors import PluginError, offer
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator
from mutatis.extension.signatures import signature_of
from mutatis.genome.batch import Batch, Candidates
from mutatis.genome.edits import Edits
from mutatis.genome.limits import Limits
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import count_marked, ranges, read_only
from mutatis.settings import setting, several, text


@attrs.define
class Tunable:
    """A column that an operator may change, and which of its rows; None means all."""

    table: str
    column: str
    mutable: Array | None
    limits: Limits

    def count(self, batch: Batch) -> Array:
        """How many of each genome's rows may change."""
        table = batch.population.tables[self.table]
        if self.mutable is None:
            return table.sizes[batch.genomes]
        return count_marked(self.mutable, table.offsets, batch.genomes)

    def move(self, edits: Edits, batch: Batch, old: Array, new: Array) -> None:
        """Put in the edits that the column's coordinates moved from `old` to `new`."""
        if not self.limits.is_linear:
            new = self.limits.restore(new, old, batch.population.tables[self.table][self.column])
        edits.replace(self.table, self.column, new)


def _mutable(population: Population, table: str, column: str) -> Array | None:
    mutable = population.encoding.mutable_in(population, table, column)
    return None if mutable is None else read_only(mutable)


@attrs.frozen(kw_only=True)
class ParameterOperator(Operator):
    """An operator that changes enabled, unfrozen values, on any encoding, and never structure.

    on: which values, such as "weights" or "biases"; by default all of the kinds that it takes.
    """

    kinds: ClassVar[tuple[str, ...]] = ("real",)  # Any of "real", "integer" and "choice".

    on: tuple[str, ...] | None = setting(several(text, least=1), None)

    def misfit(self, encoding: Encoding) -> str | None:
        for name in self.on or ():
            if name not in encoding.tunables:
                return f"it has no values called {name!r}. {offer(name, encoding.tunables)[:-1]}"
            if name not in encoding.names_of(*self.kinds):
                return f"it changes only {' and '.join(self.kinds)} genes, and {name!r} is not one"
        if encoding.tunables and not encoding.names_of(*self.kinds):
            return f"it changes only {' and '.join(self.kinds)} genes; gaussian changes every kind"
        return None if encoding.tunables else "it has no tunable values"

    def targets(self, encoding: Encoding) -> Sequence[str]:
        """The names of the values that this operator acts on."""
        return self.on or encoding.names_of(*self.kinds)

    def tunables(self, population: Population) -> Iterator[Tunable]:
        """The columns that this operator acts on."""
        encoding = Encoding.of(population.encoding)
        targets = self.targets(encoding)
        for table, column, name, kind in encoding.tunable_columns:
            if name in targets and kind in self.kinds:
                mutable = population.derived(_mutable, table, column)
                yield Tunable(table, column, mutable, encoding.limits[table, column])

    def candidates(self, batch: Batch) -> Candidates:
        counts: Any = None
        for tunable in self.tunables(batch.population):
            counts = tunable.count(batch) if counts is None else counts + tunable.count(batch)
            if np.count_nonzero(counts) == len(counts):
                break
        return Candidates.one_where(counts.astype(bool))

    def explain(self, batch: Batch) -> Sequence[str]:
        return ["no value is enabled and unfrozen"] * len(batch.genomes)


@attrs.frozen(kw_only=True)
class _FunctionOperator(ParameterOperator):
    plain_python: ClassVar[bool] = True
    function: ClassVar[Callable[..., Any]]

    def apply(self, batch: Batch, moves: Array) -> Edits:
        population, genomes = batch.population, batch.genomes
        settings = {
            f.name: getattr(self, f.name) for f in attrs.fields(type(self)) if not f.inherited
        }
        columns, rows, owners = list(self.tunables(population)), [], []
        for tunable in columns:
            table = population.tables[tunable.table]
            own = ranges(table.offsets[genomes], table.sizes[genomes])
            rows.append(own if tunable.mutable is None else own[tunable.mutable[own]])
            owners.append(np.arange(len(genomes)).repeat(tunable.count(batch)))
        places = np.concatenate(owners)
        old = np.concatenate(
            [population.tables[t.table][t.column][r] for t, r in zip(columns, rows, strict=True)]
        )
        new = old.astype(float)
        spans = np.split(places.argsort(kind="stable"), np.bincount(places).cumsum()[:-1])
        for genome, span, key in zip(genomes, spans, batch.keys.tolist(), strict=True):
            try:
                values = type(self).function(old[span], np.random.default_rng(key), **settings)
            except Exception as error:
                error.add_note(f"Raised while {self.name} changed genome {genome}.")
                raise
            if np.shape(values) != span.shape:
                raise PluginError(
                    f"the operator {self.name!r} must return as many values as it is given, "
                    f"{len(span)}; got {values!r:.60}."
                )
            new[span] = values
        strengths = batch.strengths[genomes[places]]
        new = np.where(strengths == 1, new, old + strengths * (new - old))

        edits = Edits()
        parts = np.split(new, np.cumsum([len(own) for own in rows])[:-1])
        for tunable, own, place, values in zip(columns, rows, owners, parts, strict=True):
            table, limits = population.tables[tunable.table], tunable.limits
            column = table[tunable.column].copy()
            column[own] = limits.clip(values, own - table.offsets[genomes[place]])
            changed = np.bincount(
                place[column[own] != table[tunable.column][own]], minlength=len(genomes)
            )
            edits.replace(tunable.table, tunable.column, column).count(genomes, changed)
        return edits


def parameter_operator(function: Callable[..., ArrayLike]) -> Callable[..., ParameterOperator]:
    """Make an operator of `function(values, rng, **settings)`, which returns the new values.

    It is called with one genome's enabled, unfrozen real values, and its result is clipped to the
    bounds. Further arguments become the operator's settings.
    """
    parameters = list(signature_of(function).parameters.values())
    if len(parameters) < 2:
        raise PluginError(f"{function.__name__} must take (values, rng), and then its settings.")
    types = get_type_hints(function, format=Format.FORWARDREF)
    settings = {
        p.name: attrs.field(
            default=attrs.NOTHING if p.default is p.empty else p.default,
            type=types.get(p.name),
        )
        for p in parameters[2:]
    }
    body = {"function": staticmethod(function), "__doc__": function.__doc__}
    cls: type[ParameterOperator] = attrs.make_class(
        function.__name__.strip("<>"),  # A lambda's is no name for a class.
        settings,
        (_FunctionOperator,),
        body,
        slots=True,
        frozen=True,
        kw_only=True,
    )
    cls.__module__, cls.__qualname__ = function.__module__, function.__qualname__
    return cls
