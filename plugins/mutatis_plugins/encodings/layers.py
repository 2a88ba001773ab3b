"""The edges of a layered network, numbered as graphs are: inputs, outputs, then hidden nodes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mutatis import MutatisError
from mutatis.extension.settings import whole
from mutatis.kernels import Array

MOST_SLOTS = 200_000_000
MOST_LAYERS = 1000
WIDTH = whole(1, MOST_SLOTS)


class Layers(NamedTuple):
    """Every edge that the layers allow, sorted by target and then source."""

    source: Array
    target: Array
    layer: Array  # Each node's layer.
    joined: Array  # joined[a, b]: whether edges lead from layer a to layer b.

    def fan_in(self) -> Array:
        """Each node's number of incoming edges, and at least 1."""
        return np.maximum(np.bincount(self.target, minlength=len(self.layer)), 1)


def count_slots(
    widths: Sequence[int], *, skip: bool = False, lateral: bool = False, self_loops: bool = False
) -> int:
    """How many edges `lay_out` gives, without making them. Refuses layers past the limits."""
    if len(widths) > MOST_LAYERS:
        raise MutatisError(
            f"{len(widths):,} layers are past the limit of {MOST_LAYERS:,}. Use fewer."
        )
    behind = accumulate(widths) if skip else widths
    slots = sum(
        width * (sources + lateral * (width - 1 + self_loops))
        for width, sources in zip(widths[1:], behind, strict=False)
    )
    if slots > MOST_SLOTS:
        raise MutatisError(
            f"layers {list(widths)!s:.80} need {slots:,} edges, past the limit of {MOST_SLOTS:,}. "
            "Make them narrower."
        )
    return slots


def lay_out(
    widths: Sequence[int], *, skip: bool = False, lateral: bool = False, self_loops: bool = False
) -> Layers:
    """Join each layer to the next; with `skip` to all later ones, with `lateral` to itself."""
    count_slots(widths, skip=skip, lateral=lateral, self_loops=self_loops)
    depth = np.arange(len(widths))
    gap = depth[None, :] - depth[:, None]
    joined = (gap == 1) | (skip & (gap > 1)) | (lateral & (gap == 0) & (depth > 0))
    order = [0, len(widths) - 1, *range(1, len(widths) - 1)]
    layer = np.repeat(order, np.array(widths)[order])
    nodes = np.arange(len(layer), dtype=np.int32)
    blocks = [np.meshgrid(nodes[joined[layer, into]], nodes[layer == into]) for into in order[1:]]
    source, target = (np.concatenate([block[end].ravel() for block in blocks]) for end in (0, 1))
    kept = (source != target) | self_loops
    return Layers(source[kept], target[kept], layer, joined)
