"""What every encoding and every decoder must do."""

import pickle
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mutatis.extension.decoder import decode
from mutatis.extension.encoding import Encoding
from mutatis.files.genomes import load, save
from mutatis.genome.population import Population
from mutatis.testing.cases import Case, expect


def founders(case: Case) -> None:
    """Founders are legal, have the declared columns, and follow from the seed alone."""
    encoding = case.component
    population = encoding.create(3, case.rng())
    expect(population == encoding.create(3, case.rng()), "one seed gave different founders")


def plain_form(case: Case) -> None:
    """A genome's dictionary encodes back to that genome."""
    again = case.component.encode([genome.to_dict() for genome in case.family])
    expect(again == case.family, "the genomes came back changed; are their rows sorted by key?")


def files(case: Case) -> None:
    """Genomes come back whole from JSON and NPZ."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("genomes.json", "genomes.npz"):
            save(case.family, Path(folder, name))
            expect(load(Path(folder, name)) == case.family, f"{name} came back changed")


def settings(case: Case) -> None:
    """It pickles, hashes, and is rebuilt from its description."""
    encoding = case.component
    described = encoding.describe()
    rebuilt = Encoding.named(described.pop("name"), described)
    expect(
        rebuilt == encoding and hash(rebuilt) == hash(encoding), "it differs from its description"
    )
    expect(pickle.loads(pickle.dumps(encoding)) == encoding, "it differs from its pickled copy")


def default_decoder(case: Case) -> None:
    """Its default decoder reads every legal genome."""
    expect(len(decode(case.family)) == len(case.family), "the decoder lost or gained genomes")


def _behaviours(case: Case, population: Population) -> list[Any]:
    """What each phenotype is, or what it does with sample inputs."""
    phenotypes, encoding = decode(population, case.component), Encoding.of(population.encoding)
    inputs, ports = encoding.sample_inputs(case.rng()), case.component.ports(encoding)
    if ports and (inputs is None or ports != getattr(encoding, "ports", None)):
        inputs = case.rng().normal(size=(3, ports[0]))
    expect(len(phenotypes) == len(population), "it must give one phenotype for each genome")
    results = [phenotypes[genome] for genome in range(len(population))]
    if inputs is not None:
        results = [each(inputs) if callable(each) else each for each in results]
    return [_plain(each) for each in results if not callable(each)]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if not any("__eq__" in vars(cls) for cls in type(value).__mro__[:-1]) and hasattr(
        value, "__dict__"
    ):
        return _plain(vars(value))  # It would equal only itself.
    return repr(value.tolist()) if hasattr(value, "tolist") else value


def genomes_untouched(case: Case) -> None:
    """Decoding, and writing to the result, leave the genomes as they were."""
    population = case.family[:]
    phenotypes = decode(population, case.component)
    if isinstance(phenotypes, np.ndarray) and phenotypes.flags.writeable:
        phenotypes[...] = 0
    expect(population == case.family, "it wrote into the genomes, or gave out their memory")


def repeatability(case: Case) -> None:
    """The same genomes decode to the same behaviour."""
    expect(_behaviours(case, case.family) == _behaviours(case, case.family), "two decodings differ")


def independence_from_batching(case: Case) -> None:
    """A genome decodes the same alone as in company."""
    together = _behaviours(case, case.family[::-1])
    expect(_behaviours(case, case.genome) == together[-1:], "a phenotype depends on its batch")


ENCODING_CHECKS: tuple[Callable[[Case], None], ...] = (
    founders,
    plain_form,
    files,
    settings,
    default_decoder,
)
DECODER_CHECKS: tuple[Callable[[Case], None], ...] = (
    genomes_untouched,
    repeatability,
    independence_from_batching,
)
