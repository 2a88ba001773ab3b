"""The base class of decoders, and the call that uses them."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs

from mutatis.errors import MutatisError
from mutatis.extension.component import Component, hooks
from mutatis.extension.encoding import Encoding
from mutatis.genome.attachments import require_attachments
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, require_population
from mutatis.hookspecs import hookimpl


@attrs.frozen(kw_only=True)
class Decoder(Component, ABC):
    """Turns legal genomes into what a fitness function scores."""

    kind: ClassVar[str] = "decoder"

    @abstractmethod
    def decode(self, population: Population) -> Any:
        """The phenotypes of all the genomes. Item `i` of the result is genome `i`'s."""

    @staticmethod
    @hookimpl
    def mutatis_decode(decoder: "Decoder", population: Population) -> Any:
        return decoder.decode(population)


def decode(population: Population, decoder: str | Decoder | None = None, **settings: Any) -> Any:
    """Turn a population into networks or arrays, by default with its encoding's own decoder."""
    require_population(population, "population")
    if not isinstance(decoder, Decoder):
        decoder = Decoder.named(decoder or Encoding.of(population.encoding).decoder, settings)
    elif settings:
        raise MutatisError("give settings with a decoder's name, or a built decoder, not both.")
    decoder.require_fit(Encoding.of(population.encoding))
    require_legal(population, "cannot decode illegal genomes")
    require_attachments(population)
    return hooks(type(decoder)).mutatis_decode(decoder=decoder, population=population)
