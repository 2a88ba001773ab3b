"""One step of a few small networks, where the call costs more than the work.

The inputs come as bytes and the working memory is on the stack, so threads share nothing.
"""

from typing import Any

import numpy as np
from numba import types

from mutatis.kernels import Array, at, cells, kernel
from mutatis_plugins.decoders.addresses import STACK_NUMBERS, float_at, on_stack, pinning
from mutatis_plugins.decoders.program import Memory, Program, advance, program_type

MOST_NODES = STACK_NUMBERS
_WORDS = 128  # Room for what is pinned.


def _pinned_type(real: Any) -> Any:
    state, per_input = real[::1], types.float64[::1]
    return types.Tuple([program_type(real), state, per_input, per_input])


_pin, _pinned = pinning(_pinned_type)


def pin(program: Program, state: Array, offset: Array, scale: Array) -> tuple[int, object]:
    """The address that `step` takes, and what must be kept for as long as that is used."""
    held, block = (program, state, offset, scale), np.empty(_WORDS, np.int64)
    return _write(held, state, block), (held, block)


@kernel
def _write(held: tuple[Program, Array, Array, Array], like: Array, block: Array) -> int:
    return _pin(held, like, block)  # type: ignore[no-any-return]


@kernel
def step(address: int, first: int, inputs: bytes, outputs: Array) -> None:
    """Step as many networks as `outputs` has room for, on a row of float64 each or one for all."""
    program, state, offset, scale = _pinned(address, outputs)
    values, fresh, terms = on_stack(outputs), on_stack(outputs), on_stack(outputs)
    stride = program.inputs if len(inputs) > 8 * program.inputs else 0
    network, read, written = first, 0, 0
    while written < len(outputs):
        own = state[at(program.node_offsets, network) :] if program.recurrent else values
        nodes = cells(own, 0)
        for port in range(program.inputs):
            nodes[port] = (float_at(inputs, read + port) - at(offset, port)) / at(scale, port)
        advance(program, network, Memory(own, fresh, terms))
        for port in range(program.outputs):
            cells(outputs, written)[port] = nodes[program.inputs + port]
        network, read, written = network + 1, read + stride, written + program.outputs
