"""Faults that show in a champion's network, given the inputs that it was scored on."""

from collections.abc import Iterator
from typing import cast

import attrs
import numpy as np

from mutatis import Population
from mutatis.extension import Activation, Finding, Networks
from mutatis.kernels import Array
from mutatis_plugins.decoders.further_genes import StandardDecoder
from mutatis_plugins.encodings.network import NetworkEncoding

_LARGE_INPUT = 8.0  # With a founder's weights, such an input alone saturates tanh.
_LEAST_ROWS, _PINNED_SHARE, _NEARNESS = 8, 0.25, 0.01


@attrs.frozen(kw_only=True)
class NetworkDecoder(StandardDecoder):
    """A decoder to compiled networks."""

    def diagnose(self, champion: Population, inputs: Array) -> Iterator[Finding]:
        if len(inputs := inputs[np.isfinite(inputs).all(axis=1)]):
            encoding = cast(NetworkEncoding, champion.encoding)
            networks = cast(Networks, self.decode(champion))
            yield from _findings(encoding, inputs, networks(inputs)[0])


def _findings(encoding: NetworkEncoding, inputs: Array, outputs: Array) -> Iterator[Finding]:
    """Inputs that saturate the nodes; or else outputs that press against their range."""
    sizes = np.sqrt((encoding.standardise(inputs) ** 2).mean(axis=0))
    activations = encoding.hidden_activation, encoding.output_activation
    if sizes.max() >= _LARGE_INPUT and any(
        np.isfinite(_range(encoding, own)).all() for own in activations
    ):
        index = int(sizes.argmax())
        name = repr(encoding.input_names[index]) if encoding.input_names else index
        yield Finding(
            "inputs-saturate-nodes",
            f"Input {name} reaches the nodes with a usual size of {sizes[index]:.3g}, so most "
            "weights drive them to their limits, where small changes have no effect.",
            "Set encoding.input_offset to the inputs' means, and encoding.input_scale to their "
            "standard deviations.",
        )
        return
    low, high = _range(encoding, encoding.output_activation)
    if len(outputs) >= _LEAST_ROWS and np.isfinite(margin := _NEARNESS * (high - low)):
        share = ((outputs <= low + margin) | (outputs >= high - margin)).mean(axis=0).max()
        if share >= _PINNED_SHARE:
            yield Finding(
                "outputs-at-limits",
                f"On {share:.0%} of the rows, an output of the champion lies at an end of the "
                f"range of {encoding.output_activation}, which is {low:.3g} to {high:.3g}.",
                "That is as it should be for a classifier. If the targets lie beyond that range, "
                'scale them into it, or set encoding.output_activation="identity".',
            )


def _range(encoding: NetworkEncoding, name: str) -> tuple[float, float]:
    """The ends at which an activation levels off, or infinities."""
    own = {each.name: each for each in encoding.activations}
    function = own.get(name) or Activation.of(name)
    with np.errstate(all="ignore"):
        values = np.array([function(x) for x in (-400.0, -200.0, 200.0, 400.0)], float)
    if not np.allclose(values[::2], values[1::2], rtol=1e-2) or values[0] == values[-1]:
        return -np.inf, np.inf
    return values.min(), values.max()
