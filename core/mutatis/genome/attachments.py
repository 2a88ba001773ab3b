"""Large arrays, such as trained kernels, kept beside the tables and named by a hash.

A row holds only the handle, so children share the arrays, and mutation never has to touch one.
"""

import hashlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from mutatis.errors import MutatisError
from mutatis.genome.stored import Stored, Tabular
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import read_only

NO_ATTACHMENTS: Mapping[int, Array] = MappingProxyType({})


def handle_of(array: Array) -> int:
    """An array's handle: a hash of 53 bits, made negative to tell it from a seed."""
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    hasher = hashlib.sha256(f"{array.dtype.name}{array.shape}".encode())
    hasher.update(array.data)
    return -max(int.from_bytes(hasher.digest()[:8]) >> 11, 1)


def _handles(encoding: Tabular, tables: Mapping[str, Table]) -> list[int]:
    columns = [tables[name][c] for name, schema in encoding.schema.items() for c in schema.attached]
    return np.unique(np.concatenate([c[c < 0] for c in columns])).tolist() if columns else []


def in_use(
    attachments: Mapping[int, Array], encoding: Tabular, tables: Mapping[str, Table]
) -> Mapping[int, Array]:
    """The attachments that some row names."""
    handles = _handles(encoding, tables)
    return MappingProxyType({h: read_only(attachments[h]) for h in handles if h in attachments})


def require_attachments(population: Stored) -> None:
    """Refuse a population that names an attachment which it does not hold."""
    for handle in _handles(population.encoding, population.tables):
        if handle not in population.attachments:
            raise MutatisError(
                f"the trained attachment {handle} is missing. If these genomes came as a payload "
                "without attachments, pass the parents' attachments to from_payload."
            )


def verified(named: Mapping[str, Any]) -> dict[int, Array]:
    """Arrays from a file by their handles, once each is known to be the one that its name says."""
    for name, array in named.items():
        if (
            getattr(array, "dtype", None) not in (np.float32, np.float64)
            or str(handle_of(array)) != name
        ):
            raise MutatisError(
                f"the attachment {name:.40} is damaged or edited. Write the file again."
            )
    return {int(name): array for name, array in named.items()}


def attachments_to_plain(attachments: Mapping[int, Array]) -> dict[str, Any]:
    """Attachments as JSON holds them."""
    return {str(h): {"dtype": a.dtype.name, "values": a.tolist()} for h, a in attachments.items()}


def attachments_from_plain(plain: Any) -> dict[int, Array]:
    """The reverse of `attachments_to_plain`."""
    try:
        kinds = {"float32": np.float32, "float64": np.float64}
        with np.errstate(over="ignore"):
            named = {name: np.array(a["values"], kinds[a["dtype"]]) for name, a in plain.items()}
    except AttributeError, KeyError, TypeError, ValueError, OverflowError:
        raise MutatisError("its attachments are damaged. Write the file again.") from None
    return verified(named)
