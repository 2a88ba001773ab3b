"""What all components share: a name, settings, and a place in a plugin manager."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache, wraps
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pluggy

from mutatis import hookspecs
from mutatis.errors import MutatisError, PluginError, unknown
from mutatis.extension import discovery
from mutatis.extension.signatures import signature_of
from mutatis.settings import build

API_VERSION = 1
_usable: set[type] = set()


@attrs.frozen
class Component:
    """A frozen attrs class whose fields are its settings and whose docstring is its manual."""

    kind: ClassVar[str]
    api_version: ClassVar[int] = 1  # The version of the plugin API that it was written for.
    advice: ClassVar[Mapping[str, str]] = {}
    """For an encoding or an operator: what the diagnosis should advise, by the kind of finding."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__init__" in vars(cls) and "__attrs_attrs__" not in vars(cls):
            cls.__init__ = _explaining(cls.__init__)  # type: ignore[method-assign]

    @property
    def name(self) -> str:
        """The name that settings files and records use."""
        cls: type = type(self)
        return discovery.name_of(cls)

    @property
    def blame(self) -> str:
        """Its name and where it comes from, for a message about a fault in it."""
        cls: type = type(self)
        return f"the {self.kind} {self.name!r} from {discovery.origin_of(cls)}"

    @classmethod
    def find(cls, name: str, *, may_import: bool = True) -> type[Self]:
        """The subclass of this name."""
        found = discovery.find(cls.kind, name, may_import=may_import)
        if not (isinstance(found, type) and issubclass(found, cls)):
            raise PluginError(
                f"{name!r} is {found!r:.60}, not a subclass of mutatis.extension.{cls.__name__}."
            )
        require_usable(found)
        return found

    @classmethod
    def named(cls, name: str, settings: Mapping[str, object], *, may_import: bool = True) -> Self:
        """The component of this name, with these settings."""
        token = discovery.importing.set(may_import := may_import and discovery.importing.get())
        try:
            return build(cls.find(name, may_import=may_import), name, settings)
        finally:
            discovery.importing.reset(token)

    @classmethod
    def of(cls, given: object, *, may_import: bool = True) -> Self:
        """The component that an instance, a name, or a table of a name and settings stands for."""
        if isinstance(given, cls):
            return given
        settings: dict[str, Any]
        settings = dict(given) if isinstance(given, Mapping) else {"name": given}
        if not isinstance(settings.get("name"), str):
            raise MutatisError(
                f"each {cls.__name__.lower()} must be an instance, a name, or a table with a name "
                f"and settings; got {given!r:.60}."
            )
        return cls.named(settings.pop("name"), settings, may_import=may_import)

    def describe(self, *, brief: bool = False) -> dict[str, Any]:
        """The name and the settings, as plain data. `brief` leaves out those at their defaults."""
        described = {"name": self.name}
        for field in attrs.fields(type(self)):
            value = _plain(getattr(self, field.name), is_checked=field.converter is not None)
            default = _plain(field.default, is_checked=True)
            if field.init and not (brief and value in (default, [default])):
                described[field.alias] = value
        return described


def _explaining(init: Callable[..., None]) -> Callable[..., None]:
    """A hand-written `__init__`, to which attrs would say only "can't set attribute"."""

    @wraps(init)
    def explained(self: Component, /, *arguments: object, **settings: object) -> None:
        try:
            init(self, *arguments, **settings)
        except attrs.exceptions.FrozenInstanceError as error:
            raise PluginError(
                f"{type(self).__name__} sets an attribute in __init__, but a component never "
                "changes. Remove __init__, decorate the class with @attrs.frozen, and declare "
                "each setting as a field, as in `size: int = 3`."
            ) from error

    return explained


class Listed(list[Any]):
    """A list in place of a tuple or an array. `kind` is "tuple", or the array's dtype."""

    kind = "tuple"


def _plain(value: Any, *, is_checked: bool) -> Any:
    """A setting with a check gets its type back from that; any other has to note it."""
    if isinstance(value, np.ndarray):
        plain = value.tolist()
        if not is_checked and value.ndim:
            plain = Listed(plain)
            plain.kind = value.dtype.name if value.dtype.kind in "biuf" else "str"
        return plain
    if isinstance(value, tuple) or (isinstance(value, list) and not is_checked):
        items = [_plain(item, is_checked=is_checked) for item in value]
        return Listed(items) if isinstance(value, tuple) and not is_checked else items
    if type(value) is dict and not is_checked:
        return {key: _plain(item, is_checked=False) for key, item in value.items()}
    return str(value) if isinstance(value, PurePath) else value


@lru_cache(maxsize=512)
def defining_class(cls: type, *names: str) -> type:
    """The class, or the nearest of its bases, that defines any of these attributes."""
    return next(each for each in cls.__mro__ if vars(each).keys() & names)


@lru_cache(maxsize=512)
def hooks(plugin: type[Component]) -> Any:
    """The hooks of a manager that holds this component and no other.

    The class is registered, and each call carries the instance. So a setting that follows a
    schedule costs no new manager, and installing a package changes nothing until it is named.
    """
    callers = vars(manager_of(plugin).hook)
    return SimpleNamespace(**{name: _shortest_way(caller) for name, caller in callers.items()})


def _shortest_way(caller: pluggy.HookCaller) -> Any:
    """A hook's only implementation needs no dispatch, which costs more than many a kernel."""
    spec, implementations = caller.spec, caller.get_hookimpls()
    if spec is None or len(implementations) != 1:
        return caller
    (only,) = implementations
    if only.wrapper or only.hookwrapper or only.argnames != spec.argnames:
        return caller
    function = only.function
    return function if spec.opts["firstresult"] else lambda **arguments: [function(**arguments)]


def manager_of(*plugins: Any) -> pluggy.PluginManager:
    """A manager that holds these components, which are classes or instances."""
    manager = pluggy.PluginManager("mutatis")
    manager.add_hookspecs(hookspecs)
    for place, plugin in enumerate(plugins):
        require_usable(plugin if isinstance(plugin, type) else type(plugin))
        # pluggy refuses a plugin that equals an earlier one, as two attrs instances may.
        manager.register(_Implementations(plugin), str(place))
    return manager


class _Implementations:
    def __init__(self, plugin: Any) -> None:
        vars(self).update({n: getattr(plugin, n) for n in dir(plugin) if n.startswith("mutatis_")})


def require_usable(cls: Any) -> None:
    """Refuse a class that is for another plugin API, or whose hooks would be passed over."""
    if cls not in _usable:
        _inspect(cls)
        _usable.add(cls)


def _inspect(cls: Any) -> None:
    who = f"{discovery.name_of(cls)!r} from {discovery.origin_of(cls)}"
    if cls.api_version != API_VERSION:
        raise PluginError(
            f"{who} is written for plugin API {cls.api_version}, not {API_VERSION}. "
            "Upgrade the older of the two."
        )
    if inspect.isabstract(cls):
        raise PluginError(f"{who} must define {' and '.join(sorted(cls.__abstractmethods__))}.")
    specified = [name for name in vars(hookspecs) if name.startswith("mutatis_")]
    for name, function in vars(_Implementations(cls)).items():
        if name not in specified:
            raise PluginError(f"{who}: {unknown('hook', name, specified)}")
        if not hasattr(function, "mutatis_impl"):
            raise PluginError(f"{who}: {name} is never called without @hookimpl. Add it.")
        offered = ["self", *signature_of(getattr(hookspecs, name)).parameters]
        for argument in signature_of(function).parameters.values():
            if argument.name not in offered:
                raise PluginError(
                    f"{who}: {name} has an {unknown('argument', argument.name, offered[1:])}"
                )
            if argument.default is not argument.empty:
                raise PluginError(
                    f"{who}: {name} gives {argument.name} a default, so pluggy might never pass "
                    "the caller's value. Remove the default."
                )
