"""What plugin authors build on: the base classes, and the types that they exchange."""

from typing import TYPE_CHECKING

from mutatis.lazy import exports

if TYPE_CHECKING:
    from mutatis.extension.arithmetic import Math, Value
    from mutatis.extension.component import Component
    from mutatis.extension.constraint import Constraint, Observer
    from mutatis.extension.decoder import Decoder, networks_misfit
    from mutatis.extension.encoding import Encoding
    from mutatis.extension.finding import Finding
    from mutatis.extension.format import Format, Source
    from mutatis.extension.functions import Activation, Aggregation, activation, aggregation
    from mutatis.extension.generation import Contest, Outcome, Pool, Proposal
    from mutatis.extension.networks import Network, Networks, as_networks
    from mutatis.extension.operator import Operator
    from mutatis.extension.parameter import ParameterOperator, Tunable, parameter_operator
    from mutatis.extension.plain_operator import PlainOperator
    from mutatis.extension.preset import Brood, Preset
    from mutatis.extension.strategy import (
        Allocator,
        Controller,
        Niching,
        Restart,
        Selector,
        Strategy,
        Survival,
        state,
    )
    from mutatis.extension.task import DecodingTask, Scores, Task
    from mutatis.genome.batch import Batch, Candidates
    from mutatis.genome.context import Context
    from mutatis.genome.draft import Draft
    from mutatis.genome.edits import Edits
    from mutatis.genome.limits import Limits
    from mutatis.genome.matching import match_rows
    from mutatis.genome.schema import Column, Schema
    from mutatis.genome.sizes import genome_sizes
    from mutatis.genome.table import Table
    from mutatis.hookspecs import hookimpl

__all__ = [
    "Activation",
    "Aggregation",
    "Allocator",
    "Batch",
    "Brood",
    "Candidates",
    "Column",
    "Component",
    "Constraint",
    "Contest",
    "Context",
    "Controller",
    "Decoder",
    "DecodingTask",
    "Draft",
    "Edits",
    "Encoding",
    "Finding",
    "Format",
    "Limits",
    "Math",
    "Network",
    "Networks",
    "Niching",
    "Observer",
    "Operator",
    "Outcome",
    "ParameterOperator",
    "PlainOperator",
    "Pool",
    "Preset",
    "Proposal",
    "Restart",
    "Schema",
    "Scores",
    "Selector",
    "Source",
    "Strategy",
    "Survival",
    "Table",
    "Task",
    "Tunable",
    "Value",
    "activation",
    "aggregation",
    "as_networks",
    "genome_sizes",
    "hookimpl",
    "match_rows",
    "networks_misfit",
    "parameter_operator",
    "state",
]

__getattr__, __dir__ = exports(
    __name__,
    {
        "mutatis.extension.finding": ["Finding"],
        "mutatis.genome.sizes": ["genome_sizes"],
        "mutatis.extension.strategy": [
            "Allocator",
            "Controller",
            "Niching",
            "Restart",
            "Selector",
            "Strategy",
            "Survival",
            "state",
        ],
        "mutatis.extension.generation": ["Contest", "Outcome", "Pool", "Proposal"],
        "mutatis.genome.context": ["Context"],
        "mutatis.extension.component": ["Component"],
        "mutatis.extension.constraint": ["Constraint", "Observer"],
        "mutatis.extension.parameter": ["ParameterOperator", "Tunable", "parameter_operator"],
        "mutatis.extension.plain_operator": ["PlainOperator"],
        "mutatis.hookspecs": ["hookimpl"],
        "mutatis.extension.decoder": ["Decoder", "networks_misfit"],
        "mutatis.extension.arithmetic": ["Math", "Value"],
        "mutatis.extension.functions": ["Activation", "Aggregation", "activation", "aggregation"],
        "mutatis.extension.networks": ["Network", "Networks", "as_networks"],
        "mutatis.extension.encoding": ["Encoding"],
        "mutatis.extension.format": ["Format", "Source"],
        "mutatis.extension.operator": ["Operator"],
        "mutatis.genome.batch": ["Batch", "Candidates"],
        "mutatis.extension.preset": ["Brood", "Preset"],
        "mutatis.extension.task": ["DecodingTask", "Scores", "Task"],
        "mutatis.genome.draft": ["Draft"],
        "mutatis.genome.matching": ["match_rows"],
        "mutatis.genome.edits": ["Edits"],
        "mutatis.genome.limits": ["Limits"],
        "mutatis.genome.schema": ["Column", "Schema"],
        "mutatis.genome.table": ["Table"],
    },
)
