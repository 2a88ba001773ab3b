"""Decoded networks, which run all together or one at a time."""

from collections.abc import Callable, Iterator
from struct import Struct
from struct import error as PackingError  # noqa: N812
from typing import Any, cast

import numpy as np
from numpy import empty, ndarray
from numpy.typing import ArrayLike

from mutatis import MutatisError, Population
from mutatis.kernels import Array, spread
from mutatis.kernels.lowlevel import aligned
from mutatis_plugins.decoders.program import LANES, Memory, compile_networks, run_rows, run_steps
from mutatis_plugins.decoders.stepping import MOST_NODES, Stepper, pin, stepper
from mutatis_plugins.encodings.network import NetworkEncoding

_MOST_NANOSECONDS_UNSPREAD = 60_000  # Past this, a step is worth threads.
_MOST_NANOSECONDS_ROW_BY_ROW = 4_000  # Past this, rows are worth computing side by side.
_MOST_ROWS_SAMPLED = 256
_MOST_LISTED_INPUTS = 32  # Up to here, an array is checked and packed sooner as a list.


# All that a small step needs: the pinned address (or 0, if these networks cannot take it), the
# kernel, the inputs' packer and whether they are few, the outputs' number and dtype, and the
# failures. A plain tuple unpacks sooner than a named one.
Shortcut = tuple[int, Stepper, Callable[..., bytes], bool, int, np.dtype[Any], list[BaseException]]


class Compiled:
    """A population's program, and the state that every handle on its networks shares."""

    def __init__(self, population: Population, recurrent: bool) -> None:
        self._population, self.encoding = population, cast(NetworkEncoding, population.encoding)
        graphs = self.encoding.as_graphs(population)
        self.program, self.functions = compile_networks(graphs, recurrent)
        bias, weight = self.program.bias, self.program.weight
        self.most_nodes, self.dtype = graphs.tables["nodes"].largest, weight.dtype
        self.mean_work = (15 * len(bias) + 2 * len(weight)) / (len(graphs.generation) or 1)
        self.state = np.zeros(len(bias) * recurrent, self.dtype)
        self.shortcut: Shortcut | None = None
        self.last_inputs: ArrayLike | None = None  # Those of one network, for the diagnosis.

    def memory(self, lanes: int = 1) -> Memory:
        """Working memory for one thread. Padding keeps it off other threads' cache lines."""
        nodes = self.most_nodes + 16
        block = (aligned if lanes > 8 else np.empty)(nodes * (lanes + 2), self.dtype)
        return Memory(block[: nodes * lanes], block[nodes * lanes : -nodes], block[-nodes:])

    def checked(self, inputs: ArrayLike, *forms: tuple[int | str, ...]) -> Array:
        """The inputs as an array, if its shape has one of these forms before its last axis."""
        array, width = np.asarray(inputs), self.program.inputs
        if array.dtype.kind not in "biuf":
            raise MutatisError(f"inputs must be real numbers, got an array of {array.dtype}.")
        for form in forms:
            sizes = zip((*form, width), array.shape, strict=False)
            if array.ndim == len(form) + 1 and all(want in ("rows", got) for want, got in sizes):
                return array
        shapes = " or ".join(str((*form, width)).replace("'", "") for form in forms)
        raise MutatisError(f"inputs must have the shape {shapes}, got {array.shape}.")

    def state_of(self, first: int, count: int) -> Array:
        """The part of the state that these networks have."""
        offsets = self.program.node_offsets
        return self.state[offsets[first] : offsets[first + count]]

    def run(self, first: int, count: int, inputs: Array, state: Array | None = None) -> Array:
        """Inputs (1 or networks, rows, inputs) to outputs (networks, rows, outputs)."""
        program, rows = self.program, inputs.shape[1]
        columns = self.encoding.standardise(inputs).transpose(0, 2, 1)
        columns = np.array(columns, self.dtype, order="C")
        outputs = np.empty((count, rows, program.outputs), self.dtype)
        arguments: tuple[Any, ...] = program, first, columns, outputs
        work = count * self.mean_work
        if program.recurrent or rows == 1:
            if state is None:
                state = (
                    np.zeros_like(self.state_of(first, count)) if len(self.state) else self.state
                )
            spread(run_steps, count, work * rows, *arguments, state, scratch=self.memory)
        else:
            lanes, cost = min(rows, LANES), work * (1 + rows / 24)
            spread(run_rows, count, cost, *arguments, scratch=lambda: self.memory(lanes))
        self.functions.raise_failure()
        return outputs

    def step(self, first: int, count: int, inputs: Array) -> Array:
        """Inputs (inputs,) or (networks, inputs) to outputs (networks, outputs)."""
        if count * self.mean_work < _MOST_NANOSECONDS_UNSPREAD and self.has_shortcut():
            return self.row_by_row(first, 1, count, inputs)
        rows = inputs.reshape(-1, 1, inputs.shape[-1])
        return self.run(first, count, rows, self.state_of(first, count))[:, 0]

    def row_by_row(self, first: int, onward: int, rows: int, inputs: Array) -> Array:
        """By the shortcut: steps of successive networks, or with `onward` 0, of one."""
        address, kernel, _, _, width, dtype, _ = self.shortcut or self.open_shortcut()
        outputs = empty(rows * width, dtype)
        kernel(address, first, onward, np.asarray(inputs, np.float64).tobytes(), outputs)
        self.functions.raise_failure()
        return outputs.reshape(rows, width)

    def has_shortcut(self) -> bool:
        """Whether the networks fit on the stack, and read their inputs in the usual way."""
        is_usual = type(self.encoding).standardise is NetworkEncoding.standardise
        return is_usual and self.most_nodes <= MOST_NODES

    def open_shortcut(self) -> Shortcut:
        """Prepare for small steps, which many populations never take."""
        program, encoding = self.program, self.encoding
        scaling = np.empty((2, program.inputs))
        scaling[0], scaling[1] = encoding.input_offset, encoding.input_scale
        # Threads that race to get here must agree on one block, since only one is kept.
        address, _ = vars(self).setdefault("_pinned", pin(program, self.state, scaling))
        self.shortcut = (
            address * self.has_shortcut(),
            stepper(self.dtype),
            Struct(f"{program.inputs}d").pack,
            program.inputs <= _MOST_LISTED_INPUTS,
            program.outputs,
            self.dtype,
            self.functions.failures,
        )
        return self.shortcut

    def __reduce__(self) -> tuple[Any, ...]:
        """Addresses mean nothing to a copy, so it compiles for itself."""
        return Compiled, (self._population, self.program.recurrent), {"state": self.state.copy()}


class CompiledNetwork:
    """One network. A recurrent one reads rows as a sequence, from a blank state."""

    __slots__ = "_compiled", "_index"

    def __init__(self, compiled: Compiled, index: int) -> None:
        self._compiled, self._index = compiled, index

    def __call__(self, inputs: ArrayLike) -> Array:
        """Inputs (rows, inputs) to (rows, outputs), or one row to one."""
        compiled, array = self._compiled, np.asarray(inputs)
        program, compiled.last_inputs = compiled.program, array
        if array.shape == (program.inputs,) and not program.recurrent:
            return self.step(array)
        if array.shape[1:] != (program.inputs,) or array.dtype.kind != "f":
            compiled.checked(array, ("rows",), ())
        is_small = len(array) * compiled.mean_work < _MOST_NANOSECONDS_ROW_BY_ROW
        if is_small and not program.recurrent and compiled.has_shortcut():
            return compiled.row_by_row(self._index, 0, len(array), array)
        outputs = compiled.run(self._index, 1, array.reshape(1, -1, program.inputs))
        return outputs.reshape(*array.shape[:-1], program.outputs)

    def step(self, inputs: ArrayLike) -> Array:
        """One row of inputs to one of outputs. A recurrent network remembers earlier steps."""
        row: Any = inputs
        compiled, kind = self._compiled, type(row)
        compiled.last_inputs = row
        address, kernel, pack, is_short, width, dtype, failures = (
            compiled.shortcut or compiled.open_shortcut()
        )
        if address and (kind is list or kind is tuple or (is_short and kind is ndarray)):
            try:  # Packing checks the length and the numbers too.
                packed = pack(*(row.tolist() if kind is ndarray else row))
            except PackingError, TypeError:
                pass
            else:
                outputs = empty(width, dtype)
                kernel(address, self._index, 0, packed, outputs)
                if failures:
                    compiled.functions.raise_failure()
                return outputs
        return compiled.step(self._index, 1, compiled.checked(inputs, ())).ravel()

    def reset(self) -> None:
        """Forget earlier steps."""
        if len(self._compiled.state):
            self._compiled.state_of(self._index, 1).fill(0)

    def __repr__(self) -> str:
        program = self._compiled.program
        return f"<network: {program.inputs} inputs, {program.outputs} outputs>"


class CompiledNetworks:
    """A population's networks. Recurrent ones read rows as a sequence, from a blank state."""

    def __init__(self, population: Population, *, recurrent: bool) -> None:
        self.compiled, self._count = Compiled(population, recurrent), len(population)
        self._step_shape = self._count, self.compiled.program.inputs

    def __call__(self, inputs: ArrayLike) -> Array:
        """Inputs (rows, inputs), or (genomes, rows, inputs), to (genomes, rows, outputs).

        One row, of shape (inputs,), gives (genomes, outputs).
        """
        array = self.compiled.checked(inputs, ("rows",), (self._count, "rows"), ())
        self.compiled.last_inputs = array[-1] if array.ndim == 3 and len(array) else array
        outputs = self.compiled.run(0, self._count, array.reshape((1, 1, *array.shape)[-3:]))
        return outputs[:, 0] if array.ndim == 1 else outputs

    def step(self, inputs: ArrayLike) -> Array:
        """Inputs (genomes, inputs), or one row for all, to (genomes, outputs)."""
        compiled, array = self.compiled, np.asarray(inputs)
        if array.shape != self._step_shape or array.dtype.kind != "f":
            compiled.checked(array, (self._count,), ())
        compiled.last_inputs = array[-1:] if array.ndim == 2 else array
        return compiled.step(0, self._count, array)

    def reset(self) -> None:
        """Forget earlier steps, whichever handle took them."""
        self.compiled.state.fill(0)

    @property
    def last_inputs(self) -> Array | None:
        """A sample of the rows that a network was last given."""
        if self.compiled.last_inputs is None:
            return None
        rows = np.asarray(self.compiled.last_inputs)
        if rows.dtype.kind not in "biuf" or rows.shape[-1:] != self._step_shape[1:]:
            return None  # That call was refused.
        rows = rows.reshape(-1, rows.shape[-1])
        return rows[:: len(rows) // _MOST_ROWS_SAMPLED + 1].astype(float)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> CompiledNetwork:
        return CompiledNetwork(self.compiled, range(self._count)[int(index)])

    def __iter__(self) -> Iterator[CompiledNetwork]:
        return (CompiledNetwork(self.compiled, index) for index in range(self._count))

    def __repr__(self) -> str:
        program = self.compiled.program
        return f"<{len(self):,} networks: {program.inputs} inputs, {program.outputs} outputs>"
