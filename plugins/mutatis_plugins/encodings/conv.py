"""Graphs whose nodes are feature maps, and whose edges are convolutions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from mutatis import MutatisError, Population, Violation
from mutatis.extension import Column, Encoding, Rows, Schema, Table, row_violations
from mutatis.extension.settings import InvalidSettingError, optional_bounds, setting, several, whole
from mutatis.kernels import Array
from mutatis.kernels.lowlevel import draw_keys, normals
from mutatis_plugins.activations.codes import SUM
from mutatis_plugins.activations.settings import activation_setting
from mutatis_plugins.encodings.graph import Graph
from mutatis_plugins.topology.wiring import Maps

_SHAPE = ("channels", "height", "width")
_LARGEST = 1 << 14
_LARGEST_KERNEL = 1 << 28


def _image_shape(value: Any) -> tuple[int, int, int]:
    shape = several(whole(1, _LARGEST))(value)
    if len(shape) not in (2, 3):
        raise InvalidSettingError("[height, width], or [channels, height, width]")
    channels, height, width = (1, *shape)[-3:]
    return channels, height, width


@attrs.frozen(kw_only=True)
class Conv(Graph):
    """A graph of feature maps, from an image (id 0) to a 1 x 1 map, a channel a class (id 1).

    An edge is an unpadded convolution of stride 1, times its weight. Its kernel, of size
    source - target + 1 on each axis, is an attachment that mutation never changes. A new edge gets
    a fresh kernel, scaled to keep the variance. Sizes never grow along an edge.

    image: [height, width], or [channels, height, width].
    classes: the output's channels.
    hidden_channels: a new hidden node's channels.
    max_kernel: the longest side of a kernel. Founders get the hidden maps that this needs.
    wiring: founders' edges: "full" from the image to the output, "none", or "layers".
    hidden: with layers wiring, the longest side of each hidden map.
    recurrent: not for convolutional graphs.
    """

    rules_ignore_values: ClassVar[bool] = True

    image: tuple[int, int, int] = setting(_image_shape)
    classes: int = setting(whole(1, _LARGEST))
    hidden_channels: int = setting(whole(1, _LARGEST), 8)
    max_kernel: int | None = setting(whole(2), None)
    bounds: Any = setting(optional_bounds, (-8.0, 8.0))
    hidden_activation: str = activation_setting("relu")
    output_activation: str = activation_setting("identity")
    inputs: int = attrs.field(default=1, init=False, repr=False)  # type: ignore[misc]
    outputs: int = attrs.field(default=1, init=False, repr=False)  # type: ignore[misc]

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.recurrent:
            raise MutatisError(
                "conv: a convolutional graph cannot be recurrent. Remove that setting."
            )
        if self.aggregation != "sum" or "aggregation" in self.node_genes:
            raise MutatisError("conv: a feature map sums its inputs. Leave out the aggregation.")
        if taken := {*_SHAPE} & {*self.node_genes} or {"kernel"} & {*self.edge_genes}:
            raise MutatisError(f"conv: {min(taken)!r} is a column already. Choose another name.")
        sides = np.array([shape[1:] for shape in (self.image, *self._founder_maps, (0, 1, 1))])
        shrinkage = sides[:-1] - sides[1:]
        if list(self.hidden) != sorted(self.hidden, reverse=True) or shrinkage.max() >= self._reach:
            raise MutatisError(
                f"conv: hidden {list(self.hidden)} must shrink from the image to 1, by less than "
                "max_kernel at each step."
            )

    @property
    def ports(self) -> None:
        return None  # Its networks take images, and not rows of numbers.

    @property
    def decoder(self) -> str:
        return "torch"

    @property
    def _reach(self) -> int:
        return self.max_kernel or _LARGEST

    @cached_property
    def _founder_maps(self) -> list[tuple[int, int, int]]:
        step = self._reach - 1
        sides = (
            self.hidden or range(max(self.image[1:]) - step, 1, -step)
            if self.wiring != "none"
            else ()
        )
        return [
            (self.hidden_channels, min(side, self.image[1]), min(side, self.image[2]))
            for side in sides
        ]

    def define_tables(self) -> Mapping[str, Schema]:
        nodes, edges = super().define_tables().values()
        defaults = zip(_SHAPE, (self.hidden_channels, 0, 0), strict=True)
        shape = {name: Column(np.int32, default, defining=True) for name, default in defaults}
        kernel = {"kernel": Column(np.int64, 0, attached=True)}
        return {
            "nodes": attrs.evolve(nodes, columns={**nodes.columns, **shape}),
            "edges": attrs.evolve(edges, columns={**edges.columns, **kernel}),
        }

    def node_defaults(self, node_id: int) -> dict[str, Any]:
        shape = {0: self.image, 1: (self.classes, 1, 1)}.get(node_id, ())
        return super().node_defaults(node_id) | dict(zip(_SHAPE, shape, strict=False))

    def complete(self, genome: Rows) -> Rows:
        seeded = [
            {"kernel": (int(e["source"]) * 1_000_003 + int(e["target"])) % 2**53} | e
            for e in genome["edges"]
        ]
        return super().complete({**genome, "edges": seeded})

    @classmethod
    def examples(cls) -> Sequence[Encoding]:
        return (cls(image=(1, 5, 4), classes=2, hidden_channels=2, max_kernel=4),)

    def founder_layers(self) -> tuple[Sequence[int], str]:
        return [1] * len(self._founder_maps), "none" if self.wiring == "none" else "layers"

    def founders(self, count: int, rng: np.random.Generator) -> Mapping[str, Table]:
        shapes = np.array([self.image, (self.classes, 1, 1), *self._founder_maps], np.int32)
        nodes, edges = super().founders(count, rng).values()
        return {
            "nodes": nodes.replace(
                {n: np.tile(c, count) for n, c in zip(_SHAPE, shapes.T, strict=True)}
            ),
            "edges": edges.replace({"kernel": draw_keys(rng, len(edges)).astype(np.int64)}),
        }

    def sample_inputs(self, rng: np.random.Generator) -> Any:
        return rng.normal(size=(2, *self.image))

    # The size rule.

    def sizes(self) -> Maps:
        column = self.blueprint.column
        sides = column("nodes", "height"), column("nodes", "width")
        return Maps(*sides, column("edges", "kernel"), self._reach)

    def kernel_shapes(self, population: Population) -> Array:
        """Shape (edges, 4): each kernel's channels out and in, its height and its width."""
        nodes, edges = population.tables["nodes"], population.tables["edges"]
        shapes, starts = (
            np.column_stack([nodes[name] for name in _SHAPE]),
            nodes.offsets[edges.owners()],
        )
        source, target = (shapes[starts + edges[end]] for end in ("source", "target"))
        return np.column_stack([target[:, 0], source[:, 0], source[:, 1:] - target[:, 1:] + 1])

    def violations(self, population: Population, genomes: Array) -> Iterable[Violation]:
        yield from (unsound := list(super().violations(population, genomes)))
        if unsound:
            return  # Sizes are read through the edges' ends.
        nodes, edges = population.tables["nodes"], population.tables["edges"]
        shapes, kernels = (
            np.column_stack([nodes[name] for name in _SHAPE]),
            self.kernel_shapes(population),
        )
        wrong: Any = ((shapes < 1) | (shapes > _LARGEST)).any(axis=1)
        for node, shape in enumerate((self.image, (self.classes, 1, 1))):
            wrong[nodes["id"] == node] = (shapes[nodes["id"] == node] != shape).any(axis=1)
        misfit = np.zeros(len(edges), bool)
        for row in (edges["kernel"] < 0).nonzero()[0].tolist() if population.attachments else ():
            array = population.attachments.get(edges["kernel"].item(row))
            misfit[row] = array is not None and (array.shape, array.dtype) != (
                tuple(kernels[row]),
                np.dtype(self.dtype),
            )
        rules: Any = (
            (
                "nodes",
                wrong,
                "size",
                "a map needs a height, a width and channels; those of ids 0 and 1 are fixed",
            ),
            ("nodes", nodes["aggregation"] != SUM, "aggregation", "a feature map sums its inputs"),
            (
                "edges",
                (kernels[:, 2:] < 1).any(axis=1),
                "size",
                "a map must not grow along an edge",
            ),
            (
                "edges",
                (kernels[:, 2:] > self._reach).any(axis=1),
                "size",
                "its kernel would pass max_kernel",
            ),
            (
                "edges",
                misfit,
                "kernel",
                "its trained kernel has another shape or type than its ends need",
            ),
        )
        for rule in rules:
            yield from row_violations(population, *rule)

    # Kernels.

    def kernel(self, population: Population, handle: int, shape: Sequence[int]) -> Array:
        """An edge's kernel: the trained one that its handle names, or a fresh one from it."""
        if handle < 0:
            return population.attachments[handle]
        if math.prod(shape) > _LARGEST_KERNEL:
            raise MutatisError(
                f"conv: a kernel of shape {tuple(shape)} is past the limit of {_LARGEST_KERNEL:,} "
                "numbers. Set max_kernel, or use fewer channels."
            )
        fan_in = math.prod(shape[1:])
        noise = normals(handle, shape[0] * fan_in).astype(self.dtype) / np.sqrt(
            fan_in, dtype=self.dtype
        )
        return noise.reshape(shape)  # type: ignore[no-any-return]
