"""What the standard networks do not read of a genome, so that nothing is dropped in silence."""

from mutatis.extension import Encoding
from mutatis_plugins.encodings.conv import Conv

_STANDARD = {
    "nodes": {"id", "bias", "gain", "activation", "aggregation", "frozen", "born"},
    "edges": {"source", "target", "weight", "enabled", "frozen", "born"},
}
_OF_CONVOLUTIONS = {"channels", "height", "width", "kernel"}


def further_genes(encoding: Encoding) -> list[str]:
    """The genes of nodes and edges beyond the standard ones, as in "node gene 'tau'"."""
    also = _OF_CONVOLUTIONS if isinstance(encoding, Conv) else ()
    return [
        f"{schema.row} gene {column!r}"
        for table, schema in encoding.schema.items()
        if table in _STANDARD
        for column in schema.columns
        if column not in _STANDARD[table] and column not in also
    ]


def has_own_decoder(encoding: Encoding) -> bool:
    """Whether its genomes stand for something other than the standard network."""
    return encoding.decoder not in ("feed-forward", "recurrent", "torch")
