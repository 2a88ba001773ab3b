"""Users' own modules. Python keeps one of each name for good, but projects reuse and edit them."""

import hashlib
import importlib
import os
import site
import sys
import sysconfig
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from mutatis.extension import discovery

# The digest that each module's file had when it was first seen, with the spec of that import.
_first_seen: weakref.WeakKeyDictionary[ModuleType, tuple[object, str]] = weakref.WeakKeyDictionary()
_foreign: dict[str, object] = {}  # Every run asks, and there are thousands of these.
_added: list[Path] = []  # The one experiment's folder that we have put on the path.


def allow_imports_from(folder: Path) -> None:
    """Make `module:object` names find what a new script in this folder would."""
    folder, modules = folder.resolve(), own_modules()
    void = {name for name, module in modules.items() if _is_shadowed(name, module, folder)}
    if _added and _added != [folder]:
        former = _added.pop()
        void |= {name for name, module in modules.items() if _root(name, module) == former}
        with suppress(ValueError):
            sys.path.remove(str(former))
    here = {name: module for name, module in modules.items() if _root(name, module) == folder}
    # One that came through us and was never noted may have been edited since.
    edited = [
        module
        for module in here.values()
        if (_added and module not in _first_seen)
        or source_digest(module) != file_digest(_file(module))
    ]
    if edited:
        void |= here.keys()  # Any of them may hold a name from one that was edited.
    for module in edited:
        with suppress(OSError, AttributeError, TypeError):  # Bytecode is dated to the second.
            Path(module.__cached__).unlink()
    packages = {name.partition(".")[0] for name in void}
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]
    if packages:
        discovery.forget()  # One of them may be a plugin that is installed as editable.
    if folder not in (Path(each).resolve() for each in sys.path):
        _added[:] = [folder]
    with suppress(ValueError):
        sys.path.remove(str(folder))
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def prefer_imports_from(folder: Path) -> None:
    """Let this folder's modules replace an earlier experiment's of the same names."""
    if _added and any(
        _root(name, module) in _added and _is_shadowed(name, module, folder)
        for name, module in own_modules().items()
    ):
        allow_imports_from(folder)


def note_sources(folder: Path) -> None:
    """Remember what the modules from this folder are now, so that an edit shows later."""
    for name, module in own_modules().items():
        if module not in _first_seen and _root(name, module) == folder:
            source_digest(module)


def own_modules() -> dict[str, ModuleType]:
    """The modules in memory that are neither installed nor the running script."""
    own = {}
    for name, module in sys.modules.copy().items():
        if _foreign.get(name) is module:
            continue
        if issubclass(type(module), ModuleType) and _is_own(name, _file(module)):
            own[name] = module
        else:
            _foreign[name] = module
    return own


def is_users(name: object) -> bool:
    """Whether the module of this name is a user's own, a script and a notebook included."""
    module = sys.modules.get(str(name))
    return module is None or name == "__main__" or _is_own(str(name), _file(module))


def holds(folder: Path, name: str) -> bool:
    """Whether a module of this name lies in a folder."""
    return any(map(os.path.isfile, _places(folder, name)))


def source_digest(module: ModuleType) -> str:
    """The digest of the source that a module was loaded from, as near as that can be known."""
    if module not in _first_seen or _first_seen[module][0] is not module.__spec__:
        _first_seen[module] = module.__spec__, file_digest(_file(module))
    return _first_seen[module][1]


def file_digest(path: str) -> str:
    """A short hash of a file; empty if there is none."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError:
        return ""


def _file(module: ModuleType) -> str:
    # Not `getattr`, which would wake a lazy module.
    return str(object.__getattribute__(module, "__dict__").get("__file__") or "")


@cache
def _is_own(name: str, file: str) -> bool:
    if name in ("__main__", "__mp_main__") or not (
        file.endswith(".py") and Path(file).is_absolute()
    ):
        return False
    packages = {p.package for p in discovery.installed() if p.distribution == discovery.BUILT_IN}
    return name.partition(".")[0] not in {*packages, "mutatis"} and not _is_installed(file)


def _is_installed(file: str) -> bool:
    return file.startswith(_libraries()) or os.path.realpath(file).startswith(_libraries())


@cache
def _libraries() -> tuple[str, ...]:
    import numpy as np

    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    folders.append(str(Path(np.__file__).parents[1]))  # A `.pth` file may name another.
    return tuple(folder + os.sep for folder in folders)


def _places(folder: Path, name: str) -> tuple[Path, Path]:
    place = folder.joinpath(*name.split("."))
    return place / "__init__.py", place.with_name(f"{place.name}.py")


def _root(name: str, module: ModuleType) -> Path | None:
    """The folder on the path from which a module was imported."""
    file = Path(_file(module))
    depth = name.count(".") + (file.name == "__init__.py")
    return file.parents[depth].resolve() if depth < len(file.parents) else None


def _is_shadowed(name: str, module: ModuleType, folder: Path) -> bool:
    return holds(folder, name) and _root(name, module) != folder
