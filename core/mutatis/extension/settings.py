"""Fields for components, each of which checks its value for Python, TOML and the command line."""

from mutatis.extension.encoding import float_type, no_bounds, optional_bounds
from mutatis.genome.domains import ByName, domains
from mutatis.settings import (
    Check,
    InvalidSettingError,
    build,
    checked,
    choice,
    flag,
    interval,
    number,
    path,
    probability,
    setting,
    several,
    text,
    whole,
)

__all__ = [
    "ByName",
    "Check",
    "InvalidSettingError",
    "build",
    "checked",
    "choice",
    "domains",
    "flag",
    "float_type",
    "interval",
    "no_bounds",
    "number",
    "optional_bounds",
    "path",
    "probability",
    "setting",
    "several",
    "text",
    "whole",
]
