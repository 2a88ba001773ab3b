"""Mutatis turns parent genomes into legal children: reproducibly, on record, and fast."""

import lazy_loader

from mutatis.lazy import exports

if TYPE_CHECKING:
    from mutatis.errors import IllegalGenomeError, MutatisError, PluginError, Violation
    from mutatis.evolution.distance import distance
    from mutatis.evolution.evaluator import Evaluator
    from mutatis.evolution.fitness import batched
    from mutatis.evolution.genes import gene_keys
    from mutatis.evolution.loop import Evolution
    from mutatis.evolution.statistics import Statistics
    from mutatis.experiments.comparison import compare
    from mutatis.experiments.difference import diff
    from mutatis.experiments.folder import Run
    from mutatis.experiments.recording import recording
    from mutatis.experiments.running import Result, evolve, resume
    from mutatis.extension.constraint import constraint
    from mutatis.extension.decoder import decode
    from mutatis.extension.encoding import encoding
    from mutatis.files.genomes import load, save
    from mutatis.files.payload import from_payload, to_payload
    from mutatis.genome.context import Shared
    from mutatis.genome.domains import Choice, Integer, Real
    from mutatis.genome.legality import check
    from mutatis.genome.population import Population, concatenate
    from mutatis.genome.view import Genome
    from mutatis.mutation.brood import propose_batch
    from mutatis.mutation.listing import candidates
    from mutatis.mutation.mutator import Mutator, preset
    from mutatis.mutation.records import Offspring, Record
    from mutatis.mutation.schedule import Schedule, operator
    from mutatis.mutation.steps import FromContext, one_of, repeat
    from mutatis_plugins.strategies.covariance import Covariance
    from mutatis_plugins.strategies.gesmr import Gesmr
    from mutatis_plugins.strategies.one_fifth import OneFifthRule
    from mutatis_plugins.strategies.self_adaptation import SelfAdaptation

__all__ = [
    "Choice",
    "Covariance",
    "Evaluator",
    "Evolution",
    "FromContext",
    "Genome",
    "Gesmr",
    "IllegalGenomeError",
    "Integer",
    "MutatisError",
    "Mutator",
    "Offspring",
    "OneFifthRule",
    "PluginError",
    "Population",
    "Real",
    "Record",
    "Result",
    "Run",
    "Schedule",
    "SelfAdaptation",
    "Shared",
    "Statistics",
    "Violation",
    "batched",
    "candidates",
    "check",
    "compare",
    "concatenate",
    "constraint",
    "decode",
    "diff",
    "distance",
    "encoding",
    "evolve",
    "from_payload",
    "gene_keys",
    "load",
    "one_of",
    "operator",
    "preset",
    "propose_batch",
    "recording",
    "repeat",
    "resume",
    "save",
    "to_payload",
]

__getattr__, __dir__ = exports(
    __name__,
    {
        "mutatis.experiments.recording": ["recording"],
        "mutatis.genome.context": ["Shared"],
        "mutatis.errors": ["IllegalGenomeError", "MutatisError", "PluginError", "Violation"],
        "mutatis_plugins.strategies.covariance": ["Covariance"],
        "mutatis_plugins.strategies.gesmr": ["Gesmr"],
        "mutatis_plugins.strategies.one_fifth": ["OneFifthRule"],
        "mutatis_plugins.strategies.self_adaptation": ["SelfAdaptation"],
        "mutatis.evolution.distance": ["distance"],
        "mutatis.evolution.evaluator": ["Evaluator"],
        "mutatis.evolution.fitness": ["batched"],
        "mutatis.evolution.genes": ["gene_keys"],
        "mutatis.evolution.loop": ["Evolution"],
        "mutatis.evolution.statistics": ["Statistics"],
        "mutatis.experiments.comparison": ["compare"],
        "mutatis.experiments.difference": ["diff"],
        "mutatis.experiments.folder": ["Run"],
        "mutatis.experiments.running": ["Result", "evolve", "resume"],
        "mutatis.extension.constraint": ["constraint"],
        "mutatis.extension.decoder": ["decode"],
        "mutatis.extension.encoding": ["encoding"],
        "mutatis.files.genomes": ["load", "save"],
        "mutatis.genome.domains": ["Choice", "Integer", "Real"],
        "mutatis.genome.legality": ["check"],
        "mutatis.files.payload": ["from_payload", "to_payload"],
        "mutatis.genome.view": ["Genome"],
        "mutatis.genome.population": ["Population", "concatenate"],
        "mutatis.mutation.brood": ["propose_batch"],
        "mutatis.mutation.listing": ["candidates"],
        "mutatis.mutation.mutator": ["Mutator", "preset"],
        "mutatis.mutation.records": ["Offspring", "Record"],
        "mutatis.mutation.schedule": ["Schedule", "operator"],
        "mutatis.mutation.steps": ["FromContext", "one_of", "repeat"],
    },
)
# The public names are listed in __init__.pyi. Each loads on first use: numba is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
