"""What plugin authors build on: the base classes, and the types that they exchange."""

from typing import TYPE_CHECKING

from mutatis.lazy import exports

if TYPE_CHECKING:
    from mutatis.extension.constraint import Constraint, Observer
    from mutatis.extension.decoder import Decoder
    from mutatis.extension.encoding import Encoding
    from mutatis.extension.format import Format, Source
    from mutatis.extension.operator import Operator
    from mutatis.extension.parameter import ParameterOperator, parameter_operator
    from mutatis.extension.plain_operator import PlainOperator
    from mutatis.extension.preset import Brood, Preset
    from mutatis.extension.task import Task
    from mutatis.genome.batch import Batch, Candidates
    from mutatis.genome.edits import Edits
    from mutatis.genome.schema import Column, Schema
    from mutatis.genome.table import Table
    from mutatis.hookspecs import hookimpl

__all__ = [
    "Batch",
    "Brood",
    "Candidates",
    "Column",
    "Constraint",
    "Decoder",
    "Edits",
    "Encoding",
    "Format",
    "Observer",
    "Operator",
    "ParameterOperator",
    "PlainOperator",
    "Preset",
    "Schema",
    "Source",
    "Table",
    "Task",
    "hookimpl",
    "parameter_operator",
]

__getattr__, __dir__ = exports(
    __name__,
    {
        "mutatis.extension.constraint": ["Constraint", "Observer"],
        "mutatis.extension.parameter": ["ParameterOperator", "parameter_operator"],
        "mutatis.extension.plain_operator": ["PlainOperator"],
        "mutatis.hookspecs": ["hookimpl"],
        "mutatis.extension.decoder": ["Decoder"],
        "mutatis.extension.encoding": ["Encoding"],
        "mutatis.extension.format": ["Format", "Source"],
        "mutatis.extension.operator": ["Operator"],
        "mutatis.genome.batch": ["Batch", "Candidates"],
        "mutatis.extension.preset": ["Brood", "Preset"],
        "mutatis.extension.task": ["Task"],
        "mutatis.genome.edits": ["Edits"],
        "mutatis.genome.schema": ["Column", "Schema"],
        "mutatis.genome.table": ["Table"],
    },
)
