"""`simplify`, which `mutatis` offers by name. It is made of built-in operators."""

from mutatis_plugins.simplification import Simplified as Simplified
from mutatis_plugins.simplification import simplify as simplify
