"""The base class of encodings."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, cast

import attrs
import numpy as np

from mutatis.errors import MutatisError, PluginError, Violation
from mutatis.extension.component import Component, hooks
from mutatis.genome.draft import Draft
from mutatis.genome.integrity import integrity_violations
from mutatis.genome.legality import require_legal
from mutatis.genome.plain import Rows, from_plain
from mutatis.genome.population import Population
from mutatis.genome.schema import Schema
from mutatis.genome.table import Table
from mutatis.genome.values import Limits, clip_values, round_inward, value_violations
from mutatis.genome.view import Genome
from mutatis.hookspecs import hookimpl
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import require_generator
from mutatis.settings import InvalidSettingError, checked, choice, interval, setting, whole


def float_type(value: Any) -> str:
    """The name of a floating-point type, given as text or as numpy's."""
    name = np.dtype(value).name if isinstance(value, type | np.dtype) else value
    return str(choice("float32", "float64")(name))


def no_bounds(value: Any) -> bool:
    """Whether a value of `bounds` asks for none. TOML has no null, so the word serves too."""
    return value is None or (isinstance(value, str) and value.lower() == "none")


def optional_bounds(value: Any) -> tuple[float, float] | None:
    """A pair [low, high], or none."""
    try:
        return None if no_bounds(value) else interval(value)
    except InvalidSettingError:
        raise InvalidSettingError(
            'a pair [low, high] of finite numbers with low <= high, or "none"'
        ) from None


@attrs.frozen(kw_only=True)
class Encoding(Component, ABC):
    """What genomes look like, and which of them are legal.

    bounds: every tunable value stays within [low, high]; "none" lifts the limit.
    dtype: float32 or float64, kept throughout.
    init_range: where founders' values lie. By default [-1, 1], or the bounds if that does not fit.
    """

    kind: ClassVar[str] = "encoding"
    checks_integrity: ClassVar[bool] = False  # True if `violations` covers keys and references.

    bounds: Any = setting(optional_bounds, (-5.0, 5.0))
    dtype: str = setting(float_type, "float32")
    init_range: tuple[float, float] | None = setting(interval, None)

    def __attrs_post_init__(self) -> None:
        low, high = self._bounds
        if np.any(low > high):
            raise MutatisError(f"{self.name}: no {low.dtype} lies within the bounds; widen them.")
        if self.init_range and np.any((self.init_range[1] < low) | (self.init_range[0] > high)):
            raise MutatisError(
                f"{self.name}: init_range {list(self.init_range)} lies outside the bounds. "
                "Move it, or widen them."
            )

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

    # What an author must write.

    @abstractmethod
    def define_tables(self) -> Mapping[str, Schema]:
        """The tables of a population, by name."""

    @abstractmethod
    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        """The tables of `count` random genomes."""

    @abstractmethod
    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]:
        """The rules of structure that these genomes break. The core checks values and keys."""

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
    def examples(cls) -> Sequence["Encoding"]:
        """Small instances that cover its settings, for the audit."""
        return ()

    def sample_inputs(self, rng: np.random.Generator) -> Any:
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

    def scale_of(self, table: str) -> Any:
        """The usual size of a table's values: one number, or one per row of a genome."""
        return 1.0

    def centre_of(self, table: str) -> Any:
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

    def overgrowth(self, parents: Population, children: Population) -> Iterable[Violation]:
        """The caps that children passed by growing."""
        return ()

    # What the core derives.

    @cached_property
    def schema(self) -> Mapping[str, Schema]:
        """The tables of a population, by name."""
        return self.define_tables()

    @cached_property
    def tunables(self) -> list[str]:
        """The names of the tunable values."""
        return [name for schema in self.schema.values() for name in schema.tunables.values()]

    @cached_property
    def fingerprint(self) -> bytes:
        """What a digest takes in. Defaults stay out, so that a new setting changes no digest."""
        return json.dumps(self.describe(brief=True), sort_keys=True).encode()

    @cached_property
    def referred_tables(self) -> frozenset[str]:
        """The tables whose rows some column refers to."""
        return frozenset(name for s in self.schema.values() for name in s.references.values())

    @cached_property
    def _bounds(self) -> tuple[Any, Any]:
        low, high = (-np.inf, np.inf) if self.bounds is None else self.bounds
        return round_inward(low, high, self.dtype or "float32")

    @cached_property
    def limits(self) -> Mapping[str, Limits]:
        """The bounds, starting range, scale and centre of each table's tunable values."""
        low, high = self._bounds
        usual = (low <= -1) & (high >= 1)
        # A range bounded on one side only starts next to that bound.
        largest = np.finfo(low.dtype).max
        start = self.init_range or (
            np.where(usual, -1, np.where(low == -largest, np.minimum(high, 1) - 2, low)),
            np.where(usual, 1, np.where(high == largest, np.maximum(low, -1) + 2, high)),
        )
        limits = {}
        for table in self.schema:
            fresh = *start, self.scale_of(table), self.centre_of(table)
            limits[table] = Limits(low, high, *(np.array(v, low.dtype)[()] for v in fresh))
        return limits

    @cached_property
    def tunable_bounds(self) -> list[tuple[str, str, Any, Any, int]]:
        """Each tunable's table and column, its low and high bounds, and how many of those."""
        return [
            (table, column, limits.low, limits.high, limits.low.size)
            for table, limits in self.limits.items()
            for column in self.schema[table].tunables
        ]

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
    def mutatis_encode(reader: "Encoding", source: object, clip: bool) -> Population:
        return clip_values(reader.read(source), only_rounding=not clip)

    @staticmethod
    @hookimpl
    def mutatis_check(population: Population, genomes: Array, values_only: bool) -> list[Violation]:
        encoding = cast(Encoding, population.encoding)
        structure: list[Violation] = []
        if not values_only:
            structure += () if encoding.checks_integrity else integrity_violations(population)
            structure = structure or [*encoding.violations(population, genomes)]
        return structure + value_violations(population)


def encoding(name: str, /, **settings: Any) -> Encoding:
    """The encoding of this name, with these settings."""
    return Encoding.named(name, settings)
