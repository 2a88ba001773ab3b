"""One step of a few small networks, where the call costs more than the work.

The inputs come as bytes and the working memory is on the stack, so threads share nothing.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, typeof, types

from mutatis.kernels import Array, at, cells, kernel
from mutatis_plugins.decoders.addresses import STACK_NUMBERS, float_at, on_stack, pinning
from mutatis_plugins.decoders.program import Memory, Program, advance, program_type

Stepper = Callable[[int, int, int, bytes, Array], None]
MOST_NODES = STACK_NUMBERS
_WORDS = 128  # Room for what is pinned.


def _pinned_type(real: Any) -> Any:
    return types.Tuple([program_type(real), real[::1], types.float64[:, ::1]])


_pin, _pinned = pinning(_pinned_type)


def pin(program: Program, state: Array, scaling: Array) -> tuple[int, object]:
    """The address that a stepper takes, and what must be kept for as long as that is used.

    `scaling` has the inputs' offsets, and then their scales.
    """
    held, block = (program, state, scaling), np.empty(_WORDS, np.int64)
    return _write(held, state, block), (held, block)


@kernel
def _write(held: tuple[Program, Array, Array], like: Array, block: Array) -> int:
    return _pin(held, like, block)  # type: ignore[no-any-return]


@cache
def stepper(dtype: np.dtype[Any]) -> Stepper:
    """The kernel `_step`, without numba's search for the types of its arguments."""
    signature = types.intp, types.intp, types.intp, typeof(b""), from_dtype(dtype)[::1]
    return _step.compile(signature)  # type: ignore[attr-defined, no-any-return]


@kernel
def _step(address: int, network: int, onward: int, inputs: bytes, outputs: Array) -> None:
    """Fill `outputs`, from rows of float64 or from one. Each row goes `onward` networks further."""
    program, state, scaling = _pinned(address, outputs)
    offset, scale = cells(scaling, 0), cells(scaling, 1)
    values, fresh, terms = on_stack(outputs), on_stack(outputs), on_stack(outputs)
    stride = program.inputs if len(inputs) > 8 * program.inputs else 0
    read, written = 0, 0
    while written < len(outputs):
        own = state[at(program.node_offsets, network) :] if program.recurrent else values
        nodes = cells(own, 0)
        for port in range(program.inputs):
            nodes[port] = (float_at(inputs, read + port) - offset[port]) / scale[port]
        advance(program, network, Memory(own, fresh, terms))
        for port in range(program.outputs):
            cells(outputs, written)[port] = nodes[program.inputs + port]
        network, read, written = network + onward, read + stride, written + program.outputs
