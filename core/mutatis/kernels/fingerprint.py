"""A digest of everything that numba reads when it compiles a function.

It follows the objects in memory, and not their files. So it sees a constant that was imported or
computed, and it ignores comments, paths, and the plain Python that shares a file with a kernel.
"""

# Numba has no type information.
# mypy: disable-error-code="attr-defined"

import dis
import hashlib
import inspect
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba import types

# The cache's key has the versions of these, so their objects need only a name.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_PLAIN = (str, int, float, complex, bytes, type(None), np.generic, np.dtype)
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]
_when_compiled: weakref.WeakKeyDictionary[FunctionType, str] = weakref.WeakKeyDictionary()


def fingerprint(*roots: object) -> str:
    """The digest of these objects, and of all the functions and constants that they use."""
    walk = _Walk(roots)
    return hashlib.sha256("\n".join(walk.words).encode(errors="replace")).hexdigest()[:32]


def note_compiled(function: FunctionType) -> None:
    """Remember what a function used when it was first compiled: numba holds on to that."""
    if function not in _when_compiled:
        _when_compiled[function] = fingerprint(function)


def is_as_compiled(*roots: object) -> bool:
    """Whether no constant has changed under a helper of these since that helper was compiled."""
    walk = _Walk(roots)
    used = (each for each in walk.functions if each in _when_compiled)
    return all(_when_compiled[each] == fingerprint(each) for each in used)


class _Walk:
    def __init__(self, roots: tuple[object, ...]) -> None:
        self.functions: list[FunctionType] = []
        self.words: list[str] = []
        self._met: dict[int, tuple[int, object]] = {}
        self._entries: list[tuple[type, object]] = []
        self._overloads = _overloads()
        self.add(roots)
        self._add_entries_for_classes_met()

    def add(self, value: object, attributes: tuple[str, ...] = ()) -> None:
        """`attributes` are the names that the code in hand may look up in a module."""
        if isinstance(value, _PLAIN):
            self.words.append(f"{type(value).__name__} {value!r}")
        elif isinstance(value, tuple):
            self.add(type(value))
            self.words.append(f"{len(value)} items")
            for item in value:
                self.add(item, attributes)
        elif isinstance(value, ModuleType):
            self.words.append(value.__name__)
            for place, name in enumerate(attributes):
                self._add_member(value, name, attributes[:place] + attributes[place + 1 :])
        elif id(value) in self._met:
            self.words.append(f"object {self._met[id(value)][0]}")
        else:
            self._met[id(value)] = len(self._met), value
            for part in self._parts(value):
                self.add(part)
            for overload in self._overloads.get(id(value), ()):
                self.add(overload)

    def _add_entries_for_classes_met(self) -> None:
        """A table that is keyed by class grows with each import, and few of its entries count."""
        while due := [entry for entry in self._entries if id(entry[0]) in self._met]:
            self._entries = [entry for entry in self._entries if id(entry[0]) not in self._met]
            self.add(tuple(sorted(due, key=lambda entry: self._met[id(entry[0])][0])))

    def _add_member(self, module: ModuleType, name: str, others: tuple[str, ...]) -> None:
        if not _in_library(module.__name__):
            if hasattr(module, name):
                self.add(getattr(module, name), others)
        else:
            for overload in self._overloads.get(id(vars(module).get(name)), ()):
                self.add(overload)

    def _parts(self, value: object) -> Iterator[object]:
        if isinstance(value, FunctionType) and not _in_library(value.__globals__.get("__name__")):
            self._add_function(value)
        elif isinstance(value, type):
            yield f"{value.__module__}.{value.__qualname__}"
            if hasattr(value, "_fields"):
                yield value._fields, value._field_defaults
            elif not _in_library(value.__module__):
                yield _source_around(value)
        elif isinstance(value, types.Type):
            yield type(value), value.value if isinstance(value, types.Omitted) else value.key
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
        elif isinstance(value, dict):
            self._entries += [entry for entry in value.items() if isinstance(entry[0], type)]
            yield tuple(entry for entry in value.items() if not isinstance(entry[0], type))
        elif isinstance(value, list | set | frozenset):
            yield tuple(value if isinstance(value, list) else sorted(value, key=repr))
        elif isinstance(value, partial | MethodType):
            yield value.__reduce__()
        elif hasattr(value, "__wrapped__"):  # A kernel, a helper, an intrinsic or a ufunc.
            yield type(value), value.__wrapped__
            yield getattr(value, "targetoptions", None), getattr(value, "locals", None)
        elif isinstance(value, FunctionType):
            yield f"{value.__module__}.{value.__qualname__}"
        elif hasattr(value, "__dict__") and not isinstance(value, np.ufunc):
            yield type(value), vars(value)
        else:
            yield repr(value)  # If this holds an address, the kernel is merely compiled again.

    def _add_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        digest, global_names, names = read_code(function.__code__)
        self.add((digest, function.__defaults__, function.__kwdefaults__))
        for name in global_names:
            self.add(function.__globals__.get(name, function.__builtins__.get(name)), names)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable has no value yet.
                self.add(cell.cell_contents, names)
        for name in names:
            for method in self._overloads.get(name, ()):
                self.add(method)


def _in_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


@cache
def read_code(code: CodeType) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """A digest of the bytecode, the globals that it reads, and all its names; nested code too."""
    names, global_names, constants = list(code.co_names), list(code.co_names), []
    if len(names) < 128:  # Each argument then fits its byte. `dis` would double a warm start.
        steps = zip(code.co_code[::2], code.co_code[1::2], strict=True)
        global_names = [names[argument >> 1] for step, argument in steps if step == _LOAD_GLOBAL]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            digest, inner_globals, inner_names = read_code(constant)
            global_names += inner_globals
            names += inner_names
            constants.append(digest)
        else:
            is_set = isinstance(constant, frozenset)
            constants.append(repr(sorted(constant, key=repr) if is_set else constant))
    shape = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    text = repr((code.co_code, code.co_exceptiontable, code.co_names, shape, constants))
    digest = hashlib.sha256(text.encode()).hexdigest()
    return digest, tuple(dict.fromkeys(global_names)), tuple(dict.fromkeys(names))


@cache
def _source_around(own: type) -> str:
    """A class's whole file, since what numba does with a type is registered beside it."""
    try:
        return hashlib.sha256(Path(inspect.getfile(own)).read_bytes()).hexdigest()
    except OSError, TypeError:
        return repr(vars(own))


def _overloads() -> dict[int | str, list[object]]:
    """What `@overload` and its kin have registered, by the id of a function or a method's name."""
    from numba.core.typing.templates import builtin_registry as registry

    return _read_registry(registry, len(registry.attributes), len(registry.globals))


@lru_cache(maxsize=1)
def _read_registry(registry: Any, *_lengths: int) -> dict[int | str, list[object]]:
    """It only grows, so it is read again only when it is longer."""
    templates = [(getattr(each, "_attr", ""), each) for each in registry.attributes]
    for function, its_type in registry.globals:
        templates += [(id(function), each) for each in getattr(its_type, "templates", ())]
    found: dict[int | str, list[object]] = {}
    for key, template in templates:
        body = getattr(template, "_overload_func", None)
        if body and not _in_library(body.__module__):
            found.setdefault(key, []).append((body, getattr(template, "_jit_options", None)))
    return found
