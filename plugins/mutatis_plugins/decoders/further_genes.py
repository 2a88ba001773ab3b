"""What the standard networks do not read of a genome, so that nothing is dropped in silence."""

from collections.abc import Collection

import attrs

from mutatis.extension import Decoder, Encoding
from mutatis.extension.settings import setting, several, text
from mutatis_plugins.encodings.conv import Conv

_STANDARD = {
    "nodes": {"id", "bias", "gain", "activation", "aggregation", "frozen", "born"},
    "edges": {"source", "target", "weight", "enabled", "frozen", "born"},
}
_OF_CONVOLUTIONS = {"channels", "height", "width", "kernel"}


def further_genes(encoding: Encoding, ignore: Collection[str]) -> dict[str, str]:
    """Nodes' and edges' genes beyond the standard ones, each as in "the node gene 'tau'"."""
    also = _OF_CONVOLUTIONS if isinstance(encoding, Conv) else ()
    return {
        column: f"the {schema.row} gene {column!r}"
        for table, schema in encoding.schema.items()
        if table in _STANDARD
        for column in schema.columns
        if column not in _STANDARD[table] and column not in also and column not in ignore
    }


def has_own_decoder(encoding: Encoding) -> bool:
    """Whether its genomes stand for something other than the standard network."""
    return encoding.decoder not in ("feed-forward", "recurrent", "torch")


@attrs.frozen(kw_only=True)
class StandardDecoder(Decoder):
    """A decoder whose nodes compute activation(bias + gain * aggregation(weighted inputs)).

    ignore: further genes that it may leave out, of an encoding that has a decoder of its own.
    """

    ignore: tuple[str, ...] = setting(several(text), ())

    def misfit(self, encoding: Encoding) -> str | None:
        if has_own_decoder(encoding) and (genes := further_genes(encoding, self.ignore)):
            return (
                f"it does not read {' or '.join(genes.values())}. Use the decoder "
                f"{encoding.decoder!r}, or set ignore={list(genes)}"
            )
        return None
