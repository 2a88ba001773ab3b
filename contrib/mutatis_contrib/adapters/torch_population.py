"""A population as torch modules, and the way back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from mutatis import MutatisError, Population
from mutatis.extension import handle_of
from mutatis.kernels import Array
from mutatis_contrib.adapters.torch_modules import ConvModule, FeedForwardModule, GenomeModule
from mutatis_plugins.encodings.conv import Conv

_COLUMNS = {"edges": "weight", "nodes": "bias"}


class Modules:
    """A module for each genome, built when it is first asked for."""

    def __init__(self, population: Population, device: str) -> None:
        try:
            self._device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise MutatisError(f"torch cannot use the device {device!r}: {error}") from None
        self._population, self._encoding = population, population.encoding
        encoding: Any = population.encoding
        self._graphs = encoding.as_graphs(population)
        self._built: dict[int, GenomeModule] = {}

    def __len__(self) -> int:
        return len(self._population)

    def __iter__(self) -> Iterator[GenomeModule]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> GenomeModule:
        index = range(len(self))[int(index)]
        if index not in self._built:
            kind = ConvModule if isinstance(self._encoding, Conv) else FeedForwardModule
            with torch.inference_mode(False):  # Or its tensors could never be trained.
                module = kind(self._graphs[[index]], self._encoding, self._limits(index))
                self._built[index] = module.to(self._device)
        return self._built[index]

    def __call__(self, inputs: Any) -> torch.Tensor:
        """Every module's outputs, stacked, with no gradients."""
        with torch.no_grad():
            return torch.stack([module(inputs) for module in self])

    def to_population(self) -> Population:
        """The genomes with the modules' present weights, biases and kernels, to pass to `tell`.

        A genome whose training diverged comes back illegal, and `tell` ranks it worst.
        """
        tables, attachments = self._graphs.tables, {}
        columns = {name: {column: tables[name][column].copy()} for name, column in _COLUMNS.items()}
        if isinstance(self._encoding, Conv):
            handles = columns["edges"]["kernel"] = tables["edges"]["kernel"].copy()
        for index, module in self._built.items():
            limits = self._limits(index)  # A module cast to a narrower type has rounded its own.
            for (name, column), values in zip(_COLUMNS.items(), module.genes(), strict=True):
                own = slice(*tables[name].offsets[index : index + 2])
                columns[name][column][own] = (
                    values.cpu().double().numpy(force=True).clip(*limits[name])
                )
            if isinstance(module, ConvModule) and isinstance(self._encoding, Conv):
                for row, kernel in zip(
                    tables["edges"].offsets[index] + np.array(module.rows, int),
                    module.kernels,
                    strict=True,
                ):
                    if tables["edges"]["frozen"][row]:
                        continue
                    array = kernel.cpu().double().numpy(force=True).astype(self._encoding.dtype)
                    if not np.isfinite(array).all():
                        columns["edges"]["weight"][row] = np.nan
                    elif not np.array_equal(
                        array, self._encoding.kernel(self._graphs, handles.item(row), array.shape)
                    ):
                        handles[row] = handle = handle_of(array)
                        attachments[handle] = array
        replaced = {name: tables[name].replace(own) for name, own in columns.items()}
        encoding: Any = self._encoding
        return encoding.from_graphs(  # type: ignore[no-any-return]
            self._graphs.replace(replaced, attachments=attachments), self._population
        )

    def _limits(self, index: int) -> dict[str, Array]:
        """Each value's lowest and highest, by table: equal for one that may not change."""
        genome, encoding = self._population[[index]], self._encoding
        ends: list[dict[str, Any]] = [{}, {}]
        for name in encoding.schema:
            column = _COLUMNS.get(name, "value")  # A flat genome's one table has both.
            mutable = encoding.mutable_in(genome, name, column)
            for end, bound in zip(ends, encoding.limits[name, column][:2], strict=True):
                values = genome.tables[name][column]
                moved = np.where(
                    np.ones(len(values), bool) if mutable is None else mutable, bound, values
                )
                end[name] = genome.tables[name].replace({column: moved})
        graphs = [encoding.as_graphs(genome.replace(end)) for end in ends]  # type: ignore[attr-defined]
        return {
            name: np.array([g.tables[name][column] for g in graphs])
            for name, column in _COLUMNS.items()
        }
