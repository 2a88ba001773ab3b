"""Reading and writing files, with errors that name them."""

import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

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


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Take a new or empty folder for one writer. If that writes nothing, a new one goes again."""
    claim, is_new = folder / ".claimed", not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError
        claim.touch(exist_ok=False)
    except FileExistsError:
        raise MutatisError(
            f"{folder} is in use, and is never overwritten. Choose a new folder."
        ) from None
    except OSError as error:
        raise MutatisError(f"cannot write to {folder}: {error.strerror or error}.") from error
    try:
        yield
    finally:
        claim.unlink(missing_ok=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def read_arrays(path: Path) -> dict[str, Any]:
    """The arrays of an NPZ file. Nothing is unpickled."""
    import numpy as np

    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise MutatisError(f"it is cut short or damaged ({error}). Write it again.") from None
