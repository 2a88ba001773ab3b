"""Keeps each kernel's machine code in a file that is named by all that the code depends on.

Numba's own cache looks at the kernel's file alone, so it runs old code after a helper changes. Here
no file is ever stale, and there is no index, so any processes and versions can share a folder.
"""

# Numba has no type information.
# mypy: disable-error-code="attr-defined, import-untyped, no-untyped-call"

import os
import pickle
import re
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config

from mutatis.errors import MutatisError
from mutatis.kernels.fingerprint import fingerprint, is_as_compiled
from mutatis.log import logger
from mutatis.storage import atomic_write

MOST_BYTES = 256 << 20
MOST_IDLE_SECONDS = 30 * 24 * 3600
_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")


class KernelCache:
    """Stands in for a dispatcher's cache. Whatever goes wrong with a file, the kernel compiles."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self.cache_path = None  # Numba's `stats` reads it.

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return self._load(signature, context)
        except Exception as error:
            logger.debug("Compiling %s: %r", self._kernel.__name__, error)
        if config.DISABLE_JIT:
            raise MutatisError(
                "NUMBA_DISABLE_JIT is set, and Mutatis has to compile a kernel: its kernels use "
                "machine instructions that Python lacks. Unset NUMBA_DISABLE_JIT. To step "
                "through one function of your own, call its py_func."
            )
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            self._save(signature, result)
        except Exception as error:
            logger.debug("Not keeping %s: %r", self._kernel.__name__, error)

    def flush(self) -> None:
        """Numba calls this before it compiles again. Changed code has another file anyway."""

    def _load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        name = self._file_name(signature, context.codegen())
        for folder in _folders(self._kernel.py_func):
            if data := _read_intact(folder / name):
                break
        else:
            raise FileNotFoundError(name)
        stored, parts = pickle.loads(data)
        if stored != signature:
            raise LookupError("an argument's class is local to the process that defined it")
        if str(self._kernel.__module__).startswith("mutatis"):
            rtsys.initialize(context)  # Ours never need all that numba could compile.
        else:
            context.refresh()
        return CompileResult._rebuild(context, *parts)

    def _save(self, signature: Any, result: Any) -> None:
        from numba.core.serialize import dumps

        if result.library.has_dynamic_globals:
            raise ValueError("its code holds an address in this process")
        if not is_as_compiled(self._kernel, signature):
            raise ValueError("it calls a helper that was compiled with other constants")
        name = self._file_name(signature, result.codegen)
        data = dumps((signature, result._reduce()))
        for folder in _folders(self._kernel.py_func):
            with suppress(OSError, MutatisError):
                folder.mkdir(parents=True, exist_ok=True)
                with atomic_write(folder / name) as file:
                    file.write(_checksum(data) + data)
                _prune(folder)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        settings = tuple(repr(getattr(config, name, None)) for name in _SETTINGS)
        name = re.sub(r"[^\w.]", "", f"{self._kernel.__module__}.{self._kernel.__qualname__}")
        digest = fingerprint(_VERSIONS, settings, codegen.magic_tuple(), self._kernel, signature)
        return f"{name[-80:]}-{digest}.kernel"


def _folders(function: FunctionType) -> list[Path]:
    """Where a kernel may be kept, best first."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "mutatis")]
    from numba.misc.appdirs import user_cache_dir

    source, users = Path(function.__code__.co_filename), Path(user_cache_dir("mutatis", False))
    return [source.parent / "__pycache__", users] if source.is_file() else [users]


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _read_intact(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # Marks it as in use.
    return content[4:] if content[:4] == _checksum(content[4:]) else None


def _prune(folder: Path) -> None:
    """Delete the kernels that have long been idle, and the idlest of those past the size limit."""
    files = []
    for path in folder.glob("*.kernel"):
        with suppress(OSError):  # Another process is pruning too.
            files.append(((status := path.stat()).st_mtime, status.st_size, path))
    total, oldest = 0, time.time() - MOST_IDLE_SECONDS
    for used, size, path in sorted(files, reverse=True):
        total += size
        if total > MOST_BYTES or used < oldest:
            with suppress(OSError):
                path.unlink()
