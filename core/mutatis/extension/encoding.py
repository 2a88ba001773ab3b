"""The base class of encodings."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast

import attrs
import numpy as np

from mutatis.errors import MutatisError, PluginError, Violation, unknown
from mutatis.extension.component import Component, defining_class, hooks
from mutatis.genome.blueprint import Blueprint, Screen
from mutatis.genome.domains import ByName
from mutatis.genome.draft import Draft
from mutatis.genome.integrity import integrity_violations
from mutatis.genome.legality import require_legal
from mutatis.genome.limits import Limits, Numbers, bounded_limits, domain_limits
from mutatis.genome.plain import Rows, from_plain
from mutatis.genome.population import Population
from mutatis.genome.schema import Column, Schema
from mutatis.genome.table import Table
from mutatis.genome.values import clip_values, value_violations
from mutatis.genome.view import Genome
from mutatis.hookspecs import hookimpl
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import require_generator
from mutatis.kernels.rows import offsets_of
from mutatis.settings import InvalidSettingError, checked, choice, interval, setting, text, whole

BOUNDS = (-5.0, 5.0)
type Bounds = tuple[Numbers, Numbers] | Mapping[str, Bounds] | None
"""A pair (low, high), or None for no limit, or names with one of those each."""


def float_type(value: object) -> str:
    """The name of a floating-point type, given as text or as numpy's."""
    name = np.dtype(value).name if isinstance(value, type | np.dtype) else value
    return str(choice("float32", "float64")(name))


def no_bounds(value: object) -> bool:
    """Whether a value of `bounds` asks for none. TOML has no null, so the word serves too."""
    return value is None or (isinstance(value, str) and value.lower() == "none")


def optional_bounds(value: object) -> Bounds:
    """A pair [low, high], or none; or names with one of those each."""
    if isinstance(value, Mapping):
        if not value or any(isinstance(each, Mapping) for each in value.values()):
            raise InvalidSettingError('names with a pair each, as in {"weights": [-5, 5]}')
        return ByName({text(name): optional_bounds(each) for name, each in value.items()})
    try:
        return None if no_bounds(value) else interval(value)
    except InvalidSettingError:
        raise InvalidSettingError(
            'a pair [low, high] of finite numbers with low <= high, or "none"'
        ) from None


@attrs.frozen(kw_only=True)
class Encoding(Component, ABC):
    """What genomes look like, and which of them are legal.

    bounds: [low, high] for the tunable values that have no domain; "none" lifts the limit. Names
        may have their own, as in {"weights": [-5, 5], "biases": [-1, 1]}.
    dtype: float32 or float64, kept throughout.
    init_range: where founders' values lie. By default [-1, 1], or the bounds if that does not fit.
    """

    kind: ClassVar[str] = "encoding"
    # True if no gene's value bears on `violations`, or on which rows are mutable. Parameter steps
    # then need no call of those. It counts only in the class that defines them.
    rules_ignore_values: ClassVar[bool] = False

    bounds: Bounds = setting(optional_bounds, BOUNDS)
    dtype: str = setting(float_type, "float32")
    init_range: tuple[float, float] | None = setting(interval, None)

    def __attrs_post_init__(self) -> None:
        # The limits may have a number for every row, so they wait until they are needed.
        for name in self.bounds if isinstance(self.bounds, ByName) else ():
            if name not in (known := self.bounded_names()):
                raise MutatisError(f"{self.name}: bounds: {unknown('name', name, known)}")
        for name in self.bounds if isinstance(self.bounds, ByName) else [""]:
            self._bounded(self.dtype, Encoding.bounds_of(self, name), 1.0, 0.0)

    # What users call.

    def create(self, count: int, rng: np.random.Generator) -> Population:
        """Random founders, of generation 0."""
        require_generator(rng)
        count = checked("create", "count", whole(0), count)
        founders = Population(self, self.founders(count, rng), np.zeros(count, np.int32))
        for name, schema in self.schema.items():
            table = founders.tables.get(name)
            rows = len(table or ())
            found = table and [(c, a.dtype, a.shape) for c, a in table.columns.items()]
            wanted = [(c, np.dtype(s.dtype), (rows,)) for c, s in schema.columns.items()]
            if table is None or len(table.offsets) != count + 1 or (rows and found != wanted):
                raise PluginError(
                    f"{self.blame} must give founders a table {name} with {wanted}, got {found}."
                )
        return require_legal(founders, f"the encoding {self.name!r} made illegal founders")

    def encode(self, source: object, *, clip: bool = False) -> Population:
        """A population from genomes as dictionaries, or from whatever else this encoding reads.

        Values outside the bounds are refused, unless `clip` is true.
        """
        population = hooks(type(self)).mutatis_encode(reader=self, source=source, clip=clip)
        return require_legal(population, "cannot encode illegal genomes")

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        described = super().describe(brief=brief)
        for field in attrs.fields(type(self)):
            if isinstance(value := getattr(self, field.name), ByName):
                described[field.alias] = value.describe()
                if not value:  # The files of those who use no such setting do not mention it.
                    del described[field.alias]
        return described

    # What an author must write.

    @abstractmethod
    def define_tables(self) -> Mapping[str, Schema]:
        """The tables of a population, by name."""

    @abstractmethod
    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        """The tables of `count` random genomes."""

    @abstractmethod
    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]:
        """The rules that these genomes break. The core checks bounds, domains and keys."""

    @property
    @abstractmethod
    def decoder(self) -> str:
        """The name of the default decoder."""

    # What an author may write.

    def read(self, source: object) -> Population:
        """Read a source for `encode`. This version reads genomes as dictionaries or views."""
        genomes: Any = source if isinstance(source, list | tuple | Population) else [source]
        return from_plain(self, [g.to_dict() if isinstance(g, Genome) else g for g in genomes])

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        """Small instances that cover its settings, for the audit."""
        return ()

    def sample_inputs(self, rng: np.random.Generator) -> object:
        """Inputs that its phenotypes take, for the audit of a decoder."""
        return None

    @property
    def least_rows(self) -> int:
        """The rows that every genome has, which a file may leave out."""
        return 0

    def view(self, population: Population, index: int) -> Genome:
        """What `population[index]` gives."""
        return Genome(population, index)

    def draft(self, parent: Genome, rng: np.random.Generator) -> Draft:
        """What an operator in plain Python edits."""
        return Draft(parent, rng)

    def complete(self, genome: Rows) -> Rows:
        """Add the rows that a plain genome may leave out."""
        return genome

    def bounds_of(self, name: str) -> tuple[Numbers, Numbers]:
        """The bounds of the tunable values of this name, if they have no domain."""
        bounds = self.bounds
        while isinstance(bounds, Mapping):
            bounds = bounds.get(name, attrs.fields(type(self)).bounds.default)
        return (-np.inf, np.inf) if bounds is None else bounds

    def bounded_names(self) -> list[str]:
        """The names that `bounds` may have."""
        columns = [column for s in self.schema.values() for column in s.columns.values()]
        return [column.tunable for column in columns if column.tunable and not column.domain]

    def scale_of(self, table: str) -> Numbers:
        """The usual size of a table's values: one number, or one per row of a genome."""
        return 1.0

    def centre_of(self, table: str) -> Numbers:
        """What a table's fresh values lie around: one number, or one per row of a genome."""
        return 0.0

    def expressed(self, population: Population, table: str) -> Array | None:
        """Which rows have values that matter to the phenotype; None means all."""
        return population.tables[table].columns.get("enabled")

    def mutable(self, population: Population, table: str) -> Array | None:
        """Which rows parameter operators may change; None means all."""
        expressed, frozen = (
            self.expressed(population, table),
            population.tables[table].columns.get("frozen"),
        )
        if frozen is None:
            return None if expressed is None else expressed.copy()
        return ~frozen if expressed is None else expressed > frozen

    def mutable_in(self, population: Population, table: str, column: str) -> Array | None:
        """The same for one column, where a table's columns differ."""
        return self.mutable(population, table)

    def change_violations(self, parents: Population, children: Population) -> Iterable[Violation]:
        """What children may not change in their parents, such as to grow past a cap."""
        return ()

    def screen(self, blueprint: Blueprint) -> Screen | None:
        """A compiled test of one genome, which lets the driver go on from one move to the next."""
        return None

    # What the core derives.

    @cached_property
    def blueprint(self) -> Blueprint:
        """The tables, as compiled code sees them."""
        return Blueprint(self.schema, self.limits)

    def new_table(
        self, table: str, sizes: Array, rng: np.random.Generator, /, **columns: Array
    ) -> Table:
        """A table for founders with this many rows each.

        A column that is not given is drawn from its domain, or else takes its default.
        """
        offsets, cells = offsets_of(sizes), {}
        for name, spec in self.schema[table].columns.items():
            if name in columns:
                cells[name] = np.asarray(columns[name], spec.dtype)
            elif spec.domain and spec.domain.default is None:
                cells[name] = self.limits[table, name].draw(rng, (offsets.item(-1), 1))
            elif spec.default is None:
                raise PluginError(f"{self.blame} must give its founders' {table} a {name}.")
            else:
                cells[name] = np.full(offsets.item(-1), spec.default, spec.dtype)
        return Table(cells, offsets)

    def redraw(self, population: Population, rng: np.random.Generator) -> Population:
        """The same structures, with every mutable value drawn afresh from its starting range."""
        tables = dict(population.tables)
        for name, column, _, _ in self.tunable_columns:
            table, limits = tables[name], self.limits[name, column]
            width = max(map(np.size, limits[:6]))  # Limits per row fit genomes of that length.
            fresh = limits.draw(rng, (len(table) // width, width))
            if (mutable := self.mutable_in(population, name, column)) is not None:
                fresh = np.where(mutable, fresh, table[column])
            tables[name] = table.replace({column: fresh})
        return population.replace(tables)

    def has_frozen(self, population: Population) -> bool:
        """Whether any gene of these genomes is frozen."""
        return any(t["frozen"].any() for t in population.tables.values() if "frozen" in t.columns)

    def names_of(self, *kinds: str) -> tuple[str, ...]:
        """The names in `on=` of the values of these kinds: "real", "integer" or "choice"."""
        if kinds not in (known := self._names_by_kinds):
            found = (name for _, _, name, kind in self.tunable_columns if kind in kinds)
            known[kinds] = tuple(dict.fromkeys(found))
        return known[kinds]

    @cached_property
    def _names_by_kinds(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        return {}

    @cached_property
    def schema(self) -> Mapping[str, Schema]:
        """The tables of a population, by name."""
        tables = {}
        for table, schema in self.define_tables().items():
            reals = {
                name: _in_dtype(column, self.dtype or "float32")
                for name, column in schema.columns.items()
                if column.dtype is None
            }
            tables[table] = attrs.evolve(schema, columns={**schema.columns, **reals})
        return tables

    @cached_property
    def tunables(self) -> list[str]:
        """The names of the tunable values."""
        return [*dict.fromkeys(name for _, _, name, _ in self.tunable_columns)]

    @cached_property
    def fingerprint(self) -> bytes:
        """What a digest takes in. Defaults stay out, so that a new setting changes no digest."""
        return json.dumps(self.describe(brief=True), sort_keys=True).encode()

    @cached_property
    def referred_tables(self) -> frozenset[str]:
        """The tables whose rows some column refers to."""
        return frozenset(name for s in self.schema.values() for name in s.references.values())

    @cached_property
    def limits(self) -> Mapping[str | tuple[str, str], Limits]:
        """The limits of each (table, column) that is tunable or has a domain.

        A table's name alone gives what `bounds` and `init_range` come to for its values.
        """
        limits: dict[str | tuple[str, str], Limits] = {}
        for table, schema in self.schema.items():
            fresh = self.scale_of(table), self.centre_of(table)
            for name, column in schema.columns.items():
                if column.domain:
                    limits[table, name] = domain_limits(column)
                elif column.tunable:
                    own = self._bounded(column.dtype, self.bounds_of(column.tunable), *fresh)
                    limits[table, name] = own
                    if own.kind == "real":
                        limits.setdefault(table, own)
            if table not in limits:
                limits[table] = self._bounded(self.dtype, self.bounds_of(""), *fresh)
        return limits

    def _bounded(self, dtype: Any, bounds: tuple[Any, Any], scale: Any, centre: Any) -> Limits:
        try:
            return bounded_limits(dtype or "float32", bounds, self.init_range, scale, centre)
        except MutatisError as error:
            raise MutatisError(f"{self.name}: {error}") from None

    @cached_property
    def tunable_columns(self) -> list[tuple[str, str, str, str]]:
        """Each tunable's table and column, its name in `on=`, and its kind."""
        return [
            (table, column, name, schema.columns[column].kind)
            for table, schema in self.schema.items()
            for column, name in schema.tunables.items()
        ]

    @cached_property
    def bounded_columns(self) -> list[tuple[str, str, Any, Any, int]]:
        """Each table and column that has limits, its low and high bounds, and how many of those."""
        return [
            (*where, limits.low, limits.high, limits.low.size)
            for where, limits in self.limits.items()
            if isinstance(where, tuple) and limits.low.dtype != bool
        ]

    @cached_property
    def has_value_rules(self) -> bool:
        """Whether a change of values alone could break a rule in `violations`."""
        author = defining_class(type(self), "violations")
        return not vars(author).get("rules_ignore_values")

    @property
    def has_masks(self) -> bool:
        """False only if `mutable_in` always gives None. It is then not called for each batch."""
        return True

    @cached_property
    def masks_ignore_values(self) -> bool:
        """Whether the rows that are expressed and mutable stay so when only values change."""
        author = defining_class(type(self), "expressed", "mutable", "mutable_in")
        is_tuned = any(column in ("enabled", "frozen") for _, column, _, _ in self.tunable_columns)
        return not is_tuned and (
            author is Encoding or vars(author).get("rules_ignore_values", False)
        )

    def check(
        self, population: Population, genomes: Array, *, values_only: bool
    ) -> list[Violation]:
        """What the `check` hook finds in these genomes."""
        results = hooks(type(self)).mutatis_check(
            population=population, genomes=genomes, values_only=values_only
        )
        return [violation for result in results for violation in result or ()]

    @staticmethod
    @hookimpl
    def mutatis_encode(reader: Encoding, source: object, clip: bool) -> Population:
        return clip_values(reader.read(source), only_rounding=not clip)

    @staticmethod
    @hookimpl
    def mutatis_check(population: Population, genomes: Array, values_only: bool) -> list[Violation]:
        encoding = cast(Encoding, population.encoding)
        structure: list[Violation] = []
        if not values_only:
            structure += integrity_violations(population, genomes)
            structure = structure or [*encoding.violations(population, genomes)]
        return structure + value_violations(population)


def _in_dtype(column: Column, dtype: str) -> Column:
    """A column of real numbers in the encoding's type, with a default that fits it."""
    column = attrs.evolve(column, dtype=dtype)
    if column.domain and column.default is not None:  # Rounding could put it outside the domain.
        return attrs.evolve(column, default=float(domain_limits(column).clip(column.default)))
    return column


if TYPE_CHECKING:

    class NamedEncoding(Encoding):
        """For type checkers, which cannot know the settings and methods that a name brings."""

        def __getattr__(self, name: str) -> Any: ...


def encoding(name: str, /, **settings: object) -> NamedEncoding:
    """The encoding of this name, with these settings."""
    return cast("NamedEncoding", Encoding.named(name, settings))
