"""A fixed vector of values."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import Choice, Integer, MutatisError, Population, Real, Violation
from mutatis.extension import Column, Encoding, Schema, Table, row_violations, unknown
from mutatis.extension.settings import ByName, float_type, setting, several
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import read_only
from mutatis_plugins.encodings.flat_settings import (
    MOST_GENES,
    DefaultBounds,
    contents,
    count_or_domains,
    first_text,
    gene_bounds,
    gene_centre,
    gene_choice,
    gene_scale,
    named_shapes,
)
from mutatis_plugins.encodings.layers import WIDTH
from mutatis_plugins.encodings.masked import Masked
from mutatis_plugins.encodings.network import NetworkEncoding


@attrs.frozen(kw_only=True)
class Flat(NetworkEncoding):
    """A fixed vector. Give one of `genes`, `shapes` and `layers`.

    genes: its length; it then decodes to an array. Or names with a domain each; it then encodes
        and decodes dictionaries of numbers and options, and is float64 by default.
    shapes: names with shapes. It encodes and decodes dictionaries of arrays.
    layers: widths, from the inputs to the outputs. It decodes to a network, with values scaled by
        1/sqrt(fan-in). A recurrent network also has edges within each layer.
    bounds: [low, high], each one number or one per gene; "none" lifts the limit. Or names with a
        pair each: tensors' with `shapes`, and "weights" and "biases" with `layers`.
    dtype: float32 or float64. By default that of the array encoded, and float32 for founders.
    scale: the usual size of a gene, or of each; with `shapes`, also tensors' names with a number
        each. It multiplies sigma_base and the reset range.
    centre: the value that founders' genes and resets lie around, in any of the forms of `scale`.
    frozen: the numbers of the genes that never change, or a mask; or the names of tensors or of
        named genes. A tensor that is frozen by name need not lie within the bounds.
    """

    rules_ignore_values: ClassVar[bool] = True

    genes: int | Mapping[str, Real | Integer | Choice] | None = setting(count_or_domains, None)
    shapes: tuple[tuple[str, tuple[int, ...]], ...] | None = setting(named_shapes, None)
    layers: tuple[int, ...] | None = setting(several(WIDTH, least=2), None)
    bounds: Any = setting(gene_bounds, DefaultBounds((-5.0, 5.0)), eq=contents)
    dtype: Any = setting(float_type, None, eq=lambda dtype: dtype or "float32")
    scale: Any = setting(gene_scale, 1.0, eq=contents)
    centre: Any = setting(gene_centre, 0.0, eq=contents)
    frozen: Any = setting(gene_choice, (), eq=contents)

    def __attrs_post_init__(self) -> None:
        if sum(bool(form) for form in (self.genes, self.shapes, self.layers)) != 1:
            raise MutatisError("flat: give exactly one of genes, shapes and layers.")
        if self.length > MOST_GENES:
            raise MutatisError(f"flat: {self.length:,} genes are past the limit of {MOST_GENES:,}.")
        if not self.is_vector:
            self._require_no_vector_settings()
            object.__setattr__(self, "dtype", self.dtype or "float64")
        bounds = [("bounds", bound) for bound in self.bounds or ()]
        for name, values in (("scale", self.scale), ("centre", self.centre), *bounds):
            if isinstance(values, tuple):
                self._require_tensors(name, dict(values))
            elif isinstance(values, np.ndarray) and len(values) != self.length:
                raise MutatisError(
                    f"flat: {name} has {len(values)} numbers, for {self.length} genes. "
                    "Give one number, or one per gene."
                )
        if isinstance(self.frozen, tuple):
            self._require_tensors("frozen", self.frozen)
        else:
            self._number_frozen_genes()
        super().__attrs_post_init__()

    def _require_no_vector_settings(self) -> None:
        for name in ("bounds", "init_range", "scale", "centre"):
            default = attrs.fields_dict(Flat)[name].default
            if contents(getattr(self, name)) != default:
                raise MutatisError(
                    f"flat: named genes follow their domains, so {name} has no effect. Remove it."
                )
        if len(self.frozen) and not isinstance(self.frozen, tuple):
            raise MutatisError("flat: named genes are frozen by name. List those in frozen.")

    def _require_tensors(self, setting: str, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._sizes:
                what = "tensor" if self.is_vector else "gene"
                raise MutatisError(f"flat: {setting}: {unknown(what, name, self._sizes)}")

    def _number_frozen_genes(self) -> None:
        if self.frozen.dtype == bool:
            if len(self.frozen) != self.length:
                raise MutatisError(
                    f"flat: frozen has {len(self.frozen)} flags, for {self.length} genes."
                )
            object.__setattr__(self, "frozen", read_only(np.flatnonzero(self.frozen)))
        if len(strays := self.frozen[(self.frozen < 0) | (self.frozen >= self.length)]):
            raise MutatisError(
                f"flat: cannot freeze gene {strays[0]}; they run from 0 to {self.length - 1}."
            )

    @cached_property
    def length(self) -> int:
        """The number of genes."""
        if self.layers:
            return self._network.least_rows - self.layers[0]
        return self.genes if isinstance(self.genes, int) else sum(self._sizes.values())

    @property
    def is_vector(self) -> bool:
        """Whether the genes are rows of the column "value". Named genes are columns of one row."""
        return not isinstance(self.genes, ByName)

    @property
    def has_default_bounds(self) -> bool:
        """Whether nobody stated the bounds."""
        return isinstance(self.bounds, DefaultBounds)

    @property
    def least_rows(self) -> int:
        """The rows that every genome has."""
        return self.length if self.is_vector else 1

    @property
    def ports(self) -> tuple[int, int] | None:
        return (self.layers[0], self.layers[-1]) if self.layers else None

    @property
    def decoder(self) -> str:
        return super().decoder if self.layers else "array"

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        forms = {"scale": self.scale, "centre": self.centre}
        by_name = {name: dict(form) for name, form in forms.items() if isinstance(form, tuple)}
        return super().describe(brief=brief) | {"dtype": self.dtype or "float32"} | by_name

    def define_tables(self) -> Mapping[str, Schema]:
        if isinstance(self.genes, ByName):
            columns = {name: Column.of(name, domain) for name, domain in self.genes.items()}
            for name in self.frozen:
                columns[name] = attrs.evolve(columns[name], tunable=None, inherited=False)
            return {"genes": Schema("gene", columns, linked=False)}
        return {
            "genes": Schema("gene", {"value": Column(self.dtype or "float32", tunable="genes")})
        }

    def bounded_names(self) -> list[str]:
        return ["weights", "biases"] if self.layers else list(self._sizes) or ["genes"]

    def bounds_of(self, name: str) -> tuple[Any, Any]:
        low, high = super().bounds_of(name)
        if isinstance(self.bounds, ByName):
            pairs = np.array([Encoding.bounds_of(self, part) for part in self.bounded_names()])
            sizes = list(self._sizes.values()) or [self.length]
            if self.layers:
                sizes = [weights := len(self._network.slots.source), self.length - weights]
            low, high = pairs.repeat(sizes, axis=0).T
        if self.bounds and self.shapes and isinstance(self.frozen, tuple) and self.frozen:
            # A frozen tensor, such as a counter, may hold values far beyond the weights'.
            far = sys.float_info.max
            return np.where(self._unfrozen, low, -far), np.where(self._unfrozen, high, far)
        return low, high

    def scale_of(self, table: str) -> Any:
        if isinstance(self.scale, tuple):
            return self._by_gene(dict(self.scale), np.dtype(self.dtype or "float32").type(1))
        if not self.layers:
            return self.scale
        weights, biases = self._network.scale_of("edges"), self._network.scale_of("nodes")
        return self.scale * np.concatenate([weights, biases[self.layers[0] :]])

    def centre_of(self, table: str) -> Any:
        if isinstance(self.centre, tuple):
            return self._by_gene(dict(self.centre), np.dtype(self.dtype or "float32").type(0))
        return self.centre

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        return (
            cls(genes=4, dtype="float64", bounds=(-0.5, [0.5, 1, 2, 3]), frozen=np.array([1])),
            cls(layers=(2, 2, 1)),
            cls(genes={"a": Integer(-1, 3), "b": Choice(["x", "y"]), "c": Real(0.1, 9, log=True)}),
        )

    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        if not self.is_vector:
            return {"genes": self.new_table("genes", np.ones(count, np.int64), rng)}
        return self._tables(self.limits["genes"].draw(rng, (count, self.length)))

    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]:
        sizes = population.tables["genes"].sizes
        for genome in (sizes != self.least_rows).nonzero()[0].tolist():
            message = f"it has {sizes[genome]} genes, but the encoding has {self.length}"
            if not self.is_vector:
                message = f"it lists {sizes[genome]} objects, but one must hold all the named genes"
            yield Violation(genome, "genes", "length", message)

    def mutable(self, population: Population, table: str) -> Array | None:
        is_masked = len(self.frozen) and self.is_vector
        return np.tile(self._unfrozen, len(population)) if is_masked else None

    @property
    def has_masks(self) -> bool:
        own = type(self).mutable, type(self).mutable_in
        return bool(len(self.frozen)) or own != (Flat.mutable, Flat.mutable_in)

    def change_violations(self, parents: Population, children: Population) -> Iterable[Violation]:
        # A vector has no column "frozen", by which the core would refuse the edit itself.
        if not len(self.frozen):
            return
        before, after = parents.tables["genes"], children.tables["genes"]
        for name in ["value"] if self.is_vector else self.frozen:
            changed = before[name] != after[name]
            if self.is_vector:
                changed &= np.tile(~self._unfrozen, len(parents))
            message = f"its {name} is frozen, and must not change. Leave it out of the moves"
            yield from row_violations(children, "genes", changed, "frozen", message)

    def has_frozen(self, population: Population) -> bool:
        return bool(len(self.frozen))

    @cached_property
    def _unfrozen(self) -> Array:
        if isinstance(self.frozen, tuple):
            return self._by_gene(dict.fromkeys(self.frozen, False), np.True_)
        marks = np.ones(self.length, bool)
        marks[self.frozen] = False
        return marks

    @cached_property
    def _sizes(self) -> dict[str, int]:
        if isinstance(self.genes, ByName):
            return dict.fromkeys(self.genes, 1)
        return {name: math.prod(shape) for name, shape in self.shapes or ()}

    def _by_gene(self, by_tensor: Mapping[str, Any], otherwise: np.generic) -> Array:
        values = np.array([by_tensor.get(name, otherwise) for name in self._sizes], otherwise.dtype)
        return values.repeat(list(self._sizes.values()))

    # Arrays in and out.

    def read(self, source: object) -> Population:
        items: Any = source if isinstance(source, list | tuple | Population) else [source]
        if not self.is_vector:
            return super().read(list(map(_as_genome, items)))
        if isinstance(source, Borrowed):
            return self._wrap(source.array, copy=False)
        first = items[0] if len(items) else {}
        if isinstance(first, Mapping) and self.shapes and self.shapes[0][0] in first:
            return self._wrap(np.array([self._join(arrays) for arrays in items]), copy=False)
        if isinstance(first, Mapping | Population) or hasattr(first, "population"):
            return super().read(source)
        return self._wrap(source, copy=True)

    def borrow(self, array: Array, *, clip: bool) -> Population:
        """Encode without a copy, for a population that will not outlive the call."""
        return self.encode(Borrowed(array), clip=clip)

    def release(self, population: Population, borrowed: Array) -> Array:
        """The genes of a population that nobody else holds, as an array for the caller to keep."""
        values = population.tables["genes"]["value"]
        if not values.flags.owndata or np.may_share_memory(values, borrowed):
            return values.copy()
        values.setflags(write=True)
        return values

    def _tables(self, values: Array) -> Mapping[str, Table]:
        return {"genes": Table({"value": values}, np.arange(0, len(values) + 1, self.length))}

    def _wrap(self, source: Any, *, copy: bool) -> Population:
        array = self._numbers(source)
        if array.ndim not in (1, 2) or array.shape[-1] != self.length:
            raise MutatisError(
                f"flat: expected an array of shape (genomes, {self.length}), got {array.shape}. "
                "Reshape it, or change `genes`."
            )
        wide = self.dtype is None and array.dtype == np.float64
        encoding = self._wide if wide else self
        with np.errstate(over="ignore"):
            values = np.array(array, encoding.dtype or "float32", order="C", copy=copy or None)
        generation = np.zeros(array.size // self.length, np.int32)
        return Population(encoding, self._tables(values.reshape(-1)), generation)

    def _numbers(self, source: Any) -> Array:
        if (word := first_text(source)) is not None:
            raise MutatisError(f"flat: genes must be real numbers, got {word!r:.60}.")
        try:
            array = np.asarray(source)
        except ValueError:
            raise MutatisError(
                f"flat: the rows differ in length; each genome needs {self.length} genes."
            ) from None
        if array.dtype.kind not in "iuf":
            raise MutatisError(f"flat: genes must be real numbers, got an array of {array.dtype}.")
        return array

    @cached_property
    def _wide(self) -> "Flat":  # noqa: UP037 - attrs reads this as it makes the class.
        return attrs.evolve(self, dtype="float64")

    def _join(self, tensors: Any) -> Array:
        if not isinstance(tensors, Mapping):
            raise MutatisError(f"flat: every genome must be a dictionary, got {tensors!r:.60}.")
        expected = dict(self.shapes or ())
        arrays = {name: self._numbers(tensor) for name, tensor in tensors.items()}
        found = {name: np.shape(array) for name, array in arrays.items()}
        for name in {**expected, **found}:
            if expected.get(name) != found.get(name):
                raise MutatisError(
                    f"flat: `shapes` gives {name!r:.80} the shape {expected.get(name)}, but the "
                    f"dictionary has {found.get(name)}. Make the two agree."
                )
        return np.concatenate([np.ravel(arrays[name]) for name in expected])

    # Layers: the weights in the order of a graph's edges, then the biases in that of its nodes.

    @cached_property
    def _network(self) -> Masked:
        shared = {field.name: getattr(self, field.name) for field in attrs.fields(NetworkEncoding)}
        shared |= {"dtype": self.dtype or "float32", "bounds": None, "self_loops": self.recurrent}
        return Masked(layers=self.layers or (), skip=False, **shared)

    @cached_property
    def _template(self) -> Population:
        founder = self._network.create(1, np.random.default_rng(0))
        edges = founder.tables["edges"]
        return founder.replace({"edges": edges.replace({"enabled": np.ones(len(edges), bool)})})

    def as_graphs(self, population: Population) -> Population:
        graphs = self._template[np.zeros(len(population), int)]
        values = population.tables["genes"]["value"].reshape(-1, self.length)
        weights, biases = np.hsplit(values, [len(self._network.slots.source)])
        biases = np.pad(biases, ((0, 0), (self._network.inputs, 0)))
        return graphs.replace(
            {
                "edges": graphs.tables["edges"].replace({"weight": weights.flatten()}),
                "nodes": graphs.tables["nodes"].replace({"bias": biases.ravel()}),
            }
        )

    def from_graphs(self, graphs: Population, original: Population) -> Population:
        weights = graphs.tables["edges"]["weight"].reshape(-1, len(self._network.slots.source))
        biases = graphs.tables["nodes"]["bias"].reshape(-1, len(self._network.slots.layer))
        return original.replace(
            self._tables(np.hstack([weights, biases[:, self._network.inputs :]]).ravel())
        )


def _as_genome(item: object) -> object:
    """A dictionary of named genes, as a file would hold it."""
    if isinstance(item, np.ndarray | list | tuple | int | float):
        raise MutatisError(f"flat: named genes are given as dictionaries, got {item!r:.60}.")
    return {"genes": [dict(item)]} if isinstance(item, Mapping) and "genes" not in item else item


@attrs.frozen
class Borrowed:
    """An array that `Flat` may wrap without copying."""

    array: Array
