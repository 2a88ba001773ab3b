"""Keeps the memory that reading takes in proportion to what was read.

A file may leave rows out, and a few bytes of its encoding can stand for millions of them.
"""

from mutatis.errors import MutatisError
from mutatis.extension.encoding import Encoding

MOST_OMITTED_ROWS = 200_000
# With no genome, no row is made: only the encoding's own vectors, such as its scale.
_MOST_ROWS_OF_NO_GENOME = 50 * MOST_OMITTED_ROWS


def require_listed(encoding: Encoding, genomes: int, listed: int) -> None:
    """For a format: refuse genomes that need far more rows than their file has listed."""
    each = max(encoding.least_rows, 1)
    if not genomes and each > _MOST_ROWS_OF_NO_GENOME:
        raise MutatisError(
            f"it has no genomes, and each would need {each:,} rows. Check the encoding's sizes."
        )
    if genomes * each - listed > MOST_OMITTED_ROWS:
        raise MutatisError(
            f"its encoding needs {each:,} rows for each of {genomes:,} genomes, but it lists "
            f"{listed:,} in all. At most {MOST_OMITTED_ROWS:,} may be left out: check the "
            "encoding's sizes, or list the rows."
        )
