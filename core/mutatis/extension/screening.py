"""An encoding's compiled screen, for the `check` hook."""

import numpy as np

from mutatis.extension.assembly import Choice, Option
from mutatis.extension.binding import Binding
from mutatis.extension.encoding import Encoding
from mutatis.extension.program import Program
from mutatis.genome.batch import Batch
from mutatis.genome.population import Population
from mutatis.kernels.compiler import Array
from mutatis.kernels.driver import COUNT

_NANOSECONDS_A_ROW = 7.0
_NO_KEYS, _NO_STRENGTHS = np.empty(0, np.uint64), np.empty(0)


def possibly_illegal(population: Population, genomes: Array) -> Array:
    """Those of the genomes that may break a rule, by their encoding's `screen`."""
    encoding = Encoding.of(population.encoding)
    program = encoding.blueprint.cached(_program, _program, encoding)
    if program is None:
        return genomes
    genomes = np.ascontiguousarray(genomes, np.int64)
    batch = Batch(population, genomes, _NO_KEYS, None, _NO_STRENGTHS)
    doubted: Array = genomes[program.ask(batch, COUNT, genomes)[:, 0] != 0]
    return doubted


def _program(encoding: Encoding) -> Program | None:
    if (screen := encoding.screen(encoding.blueprint)) is None:
        return None
    binding = Binding(encoding)
    binding.only_sets()
    binding.function, binding.constants = binding.routine(screen.function, screen.constants)
    return Program(encoding, [Choice([Option(binding, cost=_NANOSECONDS_A_ROW)])])
