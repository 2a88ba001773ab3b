"""The built-in controllers that `mutatis` offers by name. No module of the core uses them."""

from mutatis_plugins.strategies.gesmr import Gesmr as Gesmr
from mutatis_plugins.strategies.one_fifth import OneFifthRule as OneFifthRule
from mutatis_plugins.strategies.self_adaptation import SelfAdaptation as SelfAdaptation
