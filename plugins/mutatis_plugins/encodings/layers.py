"""The edges of a layered network, numbered as graphs are: inputs, outputs, then hidden nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mutatis import MutatisError
from mutatis.kernels import Array

MOST_SLOTS = 200_000_000


class Layers(NamedTuple):
    """Every edge that the layers allow, sorted by target and then source."""

    source: Array
    target: Array
    layer: Array  # Each node's layer.
    joined: Array  # joined[a, b]: whether edges lead from layer a to layer b.

    def fan_in(self) -> Array:
        """Each node's number of incoming edges, and at least 1."""
        return np.maximum(np.bincount(self.target, minlength=len(self.layer)), 1)


def lay_out(
    widths: Sequence[int], *, skip: bool = False, lateral: bool = False, self_loops: bool = False
) -> Layers:
    """Join each layer to the next; with `skip` to all later ones, with `lateral` to itself."""
    depth = np.arange(len(widths))
    gap = depth[None, :] - depth[:, None]
    joined = (gap == 1) | (skip & (gap > 1)) | (lateral & (gap == 0) & (depth > 0))
    if (slots := np.array(widths, float) @ joined @ np.array(widths, float)) > MOST_SLOTS:
        raise MutatisError(
            f"layers {list(widths)} need {slots:,.0f} edges, past the limit of {MOST_SLOTS:,}. "
            "Make them narrower."
        )
    order = [0, len(widths) - 1, *range(1, len(widths) - 1)]
    layer = np.repeat(order, np.array(widths)[order])
    nodes = np.arange(len(layer), dtype=np.int32)
    blocks = [np.meshgrid(nodes[joined[layer, into]], nodes[layer == into]) for into in order[1:]]
    source, target = (np.concatenate([block[end].ravel() for block in blocks]) for end in (0, 1))
    kept = (source != target) | self_loops
    return Layers(source[kept], target[kept], layer, joined)
