"""The components that ship with Mutatis, and the types of their genomes."""

from typing import TYPE_CHECKING

from mutatis.lazy import exports

if TYPE_CHECKING:
    from mutatis_plugins.encodings.graph_view import GraphDraft, GraphGenome

__all__ = ["GraphDraft", "GraphGenome"]

__getattr__, __dir__ = exports(__name__, {"mutatis_plugins.encodings.graph_view": __all__})
