"""Reading and writing files, with errors that name them."""

import functools
import json
import math
import os
import re
import secrets
import stat
import tomllib
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from mutatis.errors import IllegalGenomeError, MutatisError

MOST_TEXT_BYTES = 1 << 30
MOST_ARRAY_BYTES = 16 << 30
MOST_ARRAYS = 100_000
MOST_NESTING = 32
TOO_DEEP = f"it nests more than {MOST_NESTING} levels deep, which is the limit. Flatten it."
_BEST_DEFLATION = 1032
# tomllib takes quadratic time over a long dotted key, so one is refused before it is parsed.
_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_PART}[ \t]*+\.[ \t]*+){{{MOST_NESTING}}}", re.M)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A `with` block for reading a file, in which every error is given the file's name."""
    try:
        yield
    except OSError as error:
        raise MutatisError(f"cannot read {path}: {error.strerror or error}.") from error
    except IllegalGenomeError as error:
        raise IllegalGenomeError(f"{path} holds illegal genomes", error.violations) from None
    except MutatisError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__


@contextmanager
def interpreting(path: Path) -> Iterator[None]:
    """For a file that only we write: name it in errors, and take any surprise in it as damage."""
    try:
        with reading(path):
            yield
    except MutatisError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise MutatisError(
            f"{path} is damaged or edited ({type(error).__name__}: {error!s:.100}). "
            "Put back a copy."
        ) from None


def require_format(document: Any, format: str) -> Any:
    """The document, if it says that it has this format."""
    found = document.get("format") if isinstance(document, dict) else None
    if found != format:
        raise MutatisError(
            f"its format is {found!r:.60}, and this release reads {format!r}. "
            "If a newer release wrote it, upgrade Mutatis."
        )
    return document


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write a file into a plain message."""
    try:
        yield
    except OSError as error:
        raise MutatisError(f"cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A `with` block that writes a file, which appears only once it is complete.

    A link's target is what is replaced, and a file that is replaced keeps its mode and group.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with writing(path):
            old = target.stat() if os.path.lexists(target) else None
            if old and not (stat.S_ISREG(old.st_mode) or stat.S_ISDIR(old.st_mode)):
                raise MutatisError(f"cannot write {path}: it is not an ordinary file. Name one.")
            # Never more open than the old file, even while it is being written.
            opener = functools.partial(os.open, mode=0o600 if old else 0o666)
            with open(partial, "xb", opener=opener) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if old:
                with suppress(OSError, AttributeError):  # Only some may give a file away.
                    os.chown(partial, -1, old.st_gid)
                    os.chown(partial, old.st_uid, -1)
                with suppress(OSError):  # Some file systems have no modes.
                    partial.chmod(stat.S_IMODE(old.st_mode))
            partial.replace(target)
    finally:
        if os.path.lexists(partial):
            partial.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be a folder's only writer. The system lifts the lock if this process dies."""
    import filelock

    lock = filelock.FileLock(folder / ".lock", blocking=False)
    with writing(folder):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise MutatisError(f"another process is writing to {folder}. Let it end.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Take a new or empty folder for one writer. If that writes nothing, a new one goes again."""
    claim, is_new = folder / ".claimed", not folder.exists()
    with writing(folder):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise FileExistsError
            claim.touch(exist_ok=False)
        except FileExistsError:
            raise MutatisError(
                f"{folder} is in use, and is never overwritten. Choose a new folder."
            ) from None
    try:
        yield
    finally:
        claim.unlink(missing_ok=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def read_bytes(path: Path, most: int = MOST_TEXT_BYTES) -> bytes:
    """A file's contents, unless it has more than `most` bytes."""
    # A device or a pipe has no size, and may have no end.
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise MutatisError("it is not an ordinary file. Save it as one.")
    if (size := path.stat().st_size) > most:
        raise MutatisError(f"it has {size:,} bytes, past the limit of {most >> 20:,} MiB.")
    return path.read_bytes()


def parse_json(data: bytes | str) -> Any:
    """A JSON value in which no object repeats a key, and which nests within the limit."""
    try:
        return require_shallow(json.loads(data, object_pairs_hook=_no_repeats))
    except RecursionError:
        raise MutatisError(TOO_DEEP) from None
    except MutatisError:
        raise
    except ValueError as error:
        raise MutatisError(
            f"it is not valid JSON: {error}. It may be cut short; mend it or write it again."
        ) from None


def parse_toml(text: str) -> dict[str, Any]:
    """A TOML document that nests within the limit."""
    if _DEEP_KEY.search(text):
        raise MutatisError(TOO_DEEP)
    try:
        return require_shallow(tomllib.loads(text))  # type: ignore[no-any-return]
    except RecursionError:
        raise MutatisError(TOO_DEEP) from None


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise MutatisError(f"{name!r:.60} stands twice in one object. Keep one.")
    return members


def require_shallow(document: Any) -> Any:
    """The parsed document, if its lists and tables nest within the limit."""
    level: list[Any] = [[document]]
    for _ in range(MOST_NESTING + 1):
        members = (each.values() if type(each) is dict else each for each in level)
        level = [part for parts in members for part in parts if type(part) in (dict, list)]
        if not level:
            return document
    raise MutatisError(TOO_DEEP)


def read_arrays(path: Path) -> dict[str, Any]:
    """The arrays of an NPZ file. Nothing is unpickled, and no claim of size is taken on trust."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _require_plausible(members, path.stat().st_size)
            return {m.filename.removesuffix(".npy"): _read_array(archive, m) for m in members}
    except MutatisError, FileNotFoundError, PermissionError, IsADirectoryError:
        raise
    except Exception as error:  # Between them, zipfile and numpy raise a dozen kinds.
        raise MutatisError(
            f"it is cut short or damaged ({error!s:.100}). Write it again."
        ) from None


def _require_plausible(members: list[zipfile.ZipInfo], size: int) -> None:
    total = sum(member.file_size for member in members)
    if total > MOST_ARRAY_BYTES or len(members) > MOST_ARRAYS:
        raise MutatisError(
            f"it claims {len(members):,} arrays of {total:,} bytes in all, past the limit of "
            f"{MOST_ARRAYS:,} arrays and {MOST_ARRAY_BYTES >> 30} GiB."
        )
    ratios = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _BEST_DEFLATION}
    if sum(member.file_size / ratios.get(member.compress_type, 1) for member in members) > size:
        raise ValueError(f"{size:,} bytes cannot hold the {total:,} that it claims")


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    from numpy.lib import format as npy

    with archive.open(member) as file:
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
        held = member.file_size - file.tell()
        if not dtype.hasobject and (
            math.prod(shape) * dtype.itemsize != held or not dtype.itemsize
        ):
            raise ValueError(f"{member.filename} claims the shape {shape}, in {held:,} bytes")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
