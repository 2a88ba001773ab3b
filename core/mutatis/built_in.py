"""The built-in plugins that `mutatis` offers by name. No module of the core uses them.

A lazy package can offer only what its own modules hold, so they pass through here.
"""

from mutatis_plugins.simplification import Simplified as Simplified
from mutatis_plugins.simplification import simplify as simplify
from mutatis_plugins.strategies.gesmr import Gesmr as Gesmr
from mutatis_plugins.strategies.one_fifth import OneFifthRule as OneFifthRule
from mutatis_plugins.strategies.self_adaptation import SelfAdaptation as SelfAdaptation
