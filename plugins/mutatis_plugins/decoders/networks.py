"""Decoded networks, which run all together or one at a time."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from mutatis import MutatisError, Population
from mutatis.kernels import Array, spread
from mutatis.kernels.rows import aligned
from mutatis_plugins.decoders.program import LANES, Memory, compile_networks, run_rows, run_steps
from mutatis_plugins.encodings.network import NetworkEncoding


class _Runner:
    """Runs a range of compiled networks, and holds their state between steps."""

    def __init__(self, compiled: "_Compiled", first: int, count: int) -> None:
        self.compiled, self.first, self.count = compiled, first, count
        self.state: Array | None = None

    def blank_state(self) -> Array:
        program = self.compiled.program
        nodes = program.node_offsets[self.first + self.count] - program.node_offsets[self.first]
        return np.zeros(nodes if program.recurrent else 0, program.weight.dtype)

    def step(self, inputs: Array) -> Array:
        if self.state is None:
            self.state = self.blank_state()
        return self.run(inputs[:, None], self.state)[:, 0]

    def run(self, inputs: Array, state: Array | None = None) -> Array:
        """Inputs (1 or networks, rows, inputs) to outputs (networks, rows, outputs)."""
        compiled, rows = self.compiled, inputs.shape[1]
        program = compiled.program
        columns = compiled.encoding.standardise(inputs).transpose(0, 2, 1)
        columns = np.array(columns, program.weight.dtype, order="C")
        outputs = np.empty((self.count, rows, program.outputs), columns.dtype)
        arguments: tuple[Any, ...] = program, self.first, columns, outputs
        work = self.count * compiled.mean_work
        if program.recurrent or rows == 1:
            arguments += (self.blank_state() if state is None else state,)
            spread(run_steps, self.count, work * rows, *arguments, scratch=compiled.memory)
        else:
            lanes, cost = min(rows, LANES), work * (1 + rows / 24)
            spread(run_rows, self.count, cost, *arguments, scratch=lambda: compiled.memory(lanes))
        return outputs


class _Compiled:
    def __init__(self, population: Population, *, recurrent: bool) -> None:
        self.encoding = cast(NetworkEncoding, population.encoding)
        graphs = self.encoding.as_graphs(population)
        nodes, edges = graphs.tables["nodes"], graphs.tables["edges"]
        self.program, self.most_nodes = compile_networks(graphs, recurrent), nodes.largest
        self.mean_work = (15 * len(nodes) + 2 * len(edges)) / max(len(graphs), 1)

    def memory(self, lanes: int = 1) -> Memory:
        """Working memory for one thread. Padding keeps it off other threads' cache lines."""
        nodes = self.most_nodes + 16
        block = (aligned if lanes > 8 else np.empty)(nodes * (lanes + 2), self.program.weight.dtype)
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


class Network:
    """One network. A recurrent one reads rows as a sequence, from a blank state."""

    def __init__(self, compiled: _Compiled, index: int) -> None:
        self._runner = _Runner(compiled, index, 1)

    def __call__(self, inputs: ArrayLike) -> Array:
        """Inputs (rows, inputs) to (rows, outputs), or one row to one."""
        array = self._runner.compiled.checked(inputs, ("rows",), ())
        outputs = self._runner.run(array.reshape(1, -1, array.shape[-1]))
        return outputs.reshape(*array.shape[:-1], outputs.shape[-1])

    def step(self, inputs: ArrayLike) -> Array:
        """One row of inputs to one of outputs. A recurrent network remembers earlier steps."""
        return self._runner.step(self._runner.compiled.checked(inputs, ())[None]).ravel()

    def reset(self) -> None:
        """Forget earlier steps."""
        self._runner.state = None


class Networks:
    """A population's networks. Recurrent ones read rows as a sequence, from a blank state."""

    def __init__(self, population: Population, *, recurrent: bool) -> None:
        self.compiled = _Compiled(population, recurrent=recurrent)
        self._runner = _Runner(self.compiled, 0, len(population))

    def __call__(self, inputs: ArrayLike) -> Array:
        """Inputs (rows, inputs), or (genomes, rows, inputs), to (genomes, rows, outputs).

        One row, of shape (inputs,), gives (genomes, outputs).
        """
        array = self.compiled.checked(inputs, ("rows",), (len(self), "rows"), ())
        outputs = self._runner.run(array.reshape((1, 1, *array.shape)[-3:]))
        return outputs[:, 0] if array.ndim == 1 else outputs

    def step(self, inputs: ArrayLike) -> Array:
        """Inputs (genomes, inputs), or one row for all, to (genomes, outputs)."""
        return self._runner.step(np.atleast_2d(self.compiled.checked(inputs, (len(self),), ())))

    def reset(self) -> None:
        """Forget earlier steps."""
        self._runner.state = None

    def __len__(self) -> int:
        return self._runner.count

    def __getitem__(self, index: int) -> Network:
        return Network(self.compiled, range(len(self))[int(index)])

    def __iter__(self) -> Iterator[Network]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        program = self.compiled.program
        return f"<{len(self):,} networks: {program.inputs} inputs, {program.outputs} outputs>"
