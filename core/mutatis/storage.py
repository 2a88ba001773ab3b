"""Reading and writing files, with errors that name them."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mutatis.errors import MutatisError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read a file into a plain message."""
    try:
        yield
    except OSError as error:
        raise MutatisError(f"cannot read {path}: {error.strerror or error}.") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears under its name only once it is complete."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise MutatisError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial.exists():
            partial.unlink()
