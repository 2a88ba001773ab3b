"""Flat genomes as the arrays that they came from."""

import math
from typing import Any, cast

import attrs

from mutatis import Population
from mutatis.extension import Decoder, Encoding
from mutatis_plugins.encodings.flat import Flat


@attrs.frozen(kw_only=True)
class ArrayDecoder(Decoder):
    """Your own copy of the genes: a (genomes, genes) array, or dictionaries if they have names."""

    def misfit(self, encoding: Encoding) -> str | None:
        return None if isinstance(encoding, Flat) else "only flat genomes are arrays"

    def decode(self, population: Population) -> Any:
        flat = cast(Flat, population.encoding)
        if not flat.is_vector:
            table, cells = population.tables["genes"], {}
            for name, column in flat.schema["genes"].columns.items():
                stored = table[name].tolist()
                cells[name] = [column.labels[code] for code in stored] if column.labels else stored
            return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        values = population.tables["genes"]["value"].reshape(-1, flat.length).copy()
        if not flat.shapes:
            return values
        tensors, start = {}, 0
        for name, shape in flat.shapes:
            tensors[name] = values[:, start : start + math.prod(shape)].reshape(-1, *shape)
            start += math.prod(shape)
        return [
            {name: t[genome, ...] for name, t in tensors.items()} for genome in range(len(values))
        ]
