"""The base class of decoders, and the call that uses them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, cast, overload

import attrs
import numpy as np

from mutatis.errors import MutatisError
from mutatis.extension.applicable import Applicable
from mutatis.extension.component import hooks
from mutatis.extension.encoding import Encoding
from mutatis.extension.finding import Finding
from mutatis.extension.networks import Network, Networks
from mutatis.genome.attachments import require_attachments
from mutatis.genome.legality import require_legal
from mutatis.genome.population import Population, as_population
from mutatis.genome.view import Genome
from mutatis.hookspecs import hookimpl
from mutatis.kernels.compiler import Array
from mutatis.settings import build


class Decoded(Protocol):
    """What a decoder gives, such as a list or an array: a phenotype for each genome."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> object: ...


@attrs.frozen(kw_only=True)
class Decoder(Applicable, ABC):
    """Turns legal genomes into what a fitness function scores."""

    kind: ClassVar[str] = "decoder"

    @abstractmethod
    def decode(self, population: Population) -> Decoded:
        """The phenotypes of all the genomes. Item `i` of the result is genome `i`'s."""

    def ports(self, encoding: Encoding) -> tuple[int, int] | None:
        """The numbers of its networks' inputs and outputs. By default, the encoding's `ports`."""
        return getattr(encoding, "ports", None)

    def diagnose(self, champion: Population, inputs: Array) -> Iterable[Finding]:
        """Faults in the champion of an unsolved run, given its phenotypes' `last_inputs`."""
        return ()

    @staticmethod
    @hookimpl
    def mutatis_decode(decoder: Decoder, population: Population) -> Decoded:
        return decoder.decode(population)


class Decodes[T](Protocol):
    """A decoder, as far as the type of its phenotypes."""

    def decode(self, population: Population) -> T: ...


if TYPE_CHECKING:
    # An encoding's own decoder gives networks, arrays or dictionaries. A type checker cannot know
    # which, so it allows what any of them offers, and refuses the rest.

    class Phenotype(Network, np.ndarray[Any, Any]):
        def __getitem__(self, index: Any) -> Any: ...

    class Phenotypes(Networks, np.ndarray[Any, Any]):
        def __getitem__(self, index: Any) -> Phenotype: ...
        def __iter__(self) -> Iterator[Phenotype]: ...  # type: ignore[override]


@overload
def decode(population: Population, decoder: None = None, **settings: object) -> Phenotypes: ...
@overload
def decode(population: Genome, decoder: None = None, **settings: object) -> Phenotype: ...
@overload
def decode[T](population: Population, decoder: Decodes[T]) -> T: ...
@overload
def decode(population: Population | Genome, decoder: str | Decoder, **settings: object) -> Any: ...
def decode(population: Population | Genome, decoder: object = None, **settings: object) -> Any:
    """Turn a population into networks or arrays, by default with its encoding's own decoder.

    One genome, `population[i]`, gives one network or one array.
    """
    genomes = as_population(population, "population")
    encoding = Encoding.of(genomes.encoding)
    if not isinstance(decoder, Decoder):
        name = cast(str, decoder or encoding.decoder)
        decoder = Decoder.named(name, settings) if settings else _default(Decoder.find(name), name)
    elif settings:
        raise MutatisError("give settings with a decoder's name, or a built decoder, not both.")
    decoder.require_fit(encoding)
    require_legal(genomes, "cannot decode illegal genomes")
    require_attachments(genomes)
    phenotypes = hooks(type(decoder)).mutatis_decode(decoder=decoder, population=genomes)
    return phenotypes if genomes is population else phenotypes[0]


@lru_cache(maxsize=64)
def _default(cls: type[Decoder], name: str) -> Decoder:
    return build(cls, name, {})


def networks_misfit(
    encoding: Encoding, ports: tuple[int, int] | None = None, decoder: str | Decoder | None = None
) -> str | None:
    """Why decoding gives no networks with these (inputs, outputs), or None if it does."""
    chosen = Decoder.of(decoder or encoding.decoder)
    if reason := chosen.misfit(encoding):
        return f"the decoder {chosen.name!r} does not fit: {reason}"
    if (given := chosen.ports(encoding)) is None:
        return (
            "its genomes are not networks; use an encoding or a decoder that has `ports`, such as "
            "graph, masked, or flat with `layers`"
        )
    if ports not in (None, tuple(given)):
        return "it needs {} inputs and {} outputs, not {} and {}".format(*ports or (), *given)
    return None
