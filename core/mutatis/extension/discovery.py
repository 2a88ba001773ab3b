"""Finds components through entry points. Nothing is imported until it is named."""

import re
import sys
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib import metadata
from pkgutil import resolve_name
from typing import Any

import attrs

from mutatis.errors import MutatisError, PluginError, unknown

KINDS = (
    "encoding",
    "activation",
    "aggregation",
    "operator",
    "constraint",
    "decoder",
    "format",
    "preset",
    "task",
    "selector",
    "survival",
    "controller",
    "allocator",
    "niche",
    "restart",
)
BUILT_IN = "mutatis"
_KINDS_GROUP, _DEFAULTS_GROUP = "mutatis.kinds", "mutatis-defaults"
# False while a component is built from a genome file, whose settings must not choose code to run.
importing: ContextVar[bool] = ContextVar("importing", default=True)


@attrs.frozen(order=True)
class Plugin:
    """One entry point: a component that an installed distribution offers."""

    kind: str
    name: str
    distribution: str
    version: str
    target: str
    fault: str = ""

    @property
    def package(self) -> str:
        """The top-level package or module in which it lies."""
        return re.split(r"[.:]", self.target)[0]

    def load(self) -> Any:
        """Import the component."""
        try:
            if self.fault:
                raise MutatisError(self.fault)
            return _import(self.target)
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"the {self.kind} {self.name!r} from {self.distribution} {self.version} failed to "
                f"load: {type(error).__name__}: {error}"
            ) from error


@cache
def _import(target: str) -> Any:
    return resolve_name(target)


@cache
def installed() -> tuple[Plugin, ...]:
    """Every installed component, in an order that does not depend on the file system."""
    plugins: dict[str, list[Plugin]] = {}
    for distribution in metadata.distributions():
        own = _offered(distribution)
        if own:  # One that is on the path twice counts where Python would import it from.
            plugins.setdefault(own[0].distribution, own)
    found = [plugin for own in plugins.values() for plugin in own]
    declared = [plugin.name for plugin in found if plugin.kind == _KINDS_GROUP]
    groups = {f"mutatis.{kind}s": kind for kind in (*KINDS, "kind", *declared)}
    return tuple(sorted(_with_kind(plugin, groups) for plugin in found))


def _offered(distribution: metadata.Distribution) -> list[Plugin]:
    """Its entry points, each with its group in place of its kind."""
    name, version = "a package", "?"
    try:
        if "[mutatis." not in (distribution.read_text("entry_points.txt") or ""):
            return []
        name, version = _normalise(distribution.name), distribution.version
        points = distribution.entry_points
    except Exception as error:  # Any package's damaged metadata must spoil only that package.
        fault = f"its metadata is damaged: {error!r}"
        return [Plugin("mutatis.operators", name, name, version, "", fault)]
    # A target may have spaces around its colon, and extras in brackets after it.
    return [
        Plugin(point.group, point.name, name, version, re.sub(r"\s|\[.*", "", point.value))
        for point in points
        if point.group.startswith("mutatis.")
    ]


def _with_kind(plugin: Plugin, groups: dict[str, str]) -> Plugin:
    if plugin.kind in groups:
        return attrs.evolve(plugin, kind=groups[plugin.kind])
    fault = unknown("entry-point group", plugin.kind, groups)
    return attrs.evolve(plugin, kind="operator", target="", fault=fault)


def kinds() -> list[str]:
    """The kinds of component: ours, and then those that packages declare in `mutatis.kinds`."""
    return list(dict.fromkeys([*KINDS, *names("kind")]))


def built_in(kind: str) -> list[Plugin]:
    """The components of one kind that ship with Mutatis."""
    return [
        plugin for plugin in installed() if (plugin.kind, plugin.distribution) == (kind, BUILT_IN)
    ]


def default(role: str) -> str:
    """The name of the built-in component that fills a role where the user names none."""
    return _defaults()[role]


@cache
def _defaults() -> dict[str, str]:
    """Only our own distribution is asked, so that installing a package changes no default."""
    points = metadata.distribution(BUILT_IN).entry_points
    named = {point.value: point.name for point in points if point.group.startswith("mutatis.")}
    return {point.name: named[point.value] for point in points.select(group=_DEFAULTS_GROUP)}


def _normalise(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


@cache
def _by_name(kind: str) -> dict[str, list[Plugin]]:
    names: dict[str, list[Plugin]] = {}
    for plugin in installed():
        if plugin.kind == kind:
            names.setdefault(plugin.name, []).append(plugin)
    return names


def names(kind: str) -> list[str]:
    """The names of the installed components of one kind."""
    return list(_by_name(kind))


@lru_cache(maxsize=1024)
def _claimants(kind: str, name: str) -> list[Plugin]:
    distribution, _, bare = name.rpartition(":")
    offered = _by_name(kind).get(bare) or _by_name(kind).get(bare.strip().lower(), [])
    chosen = [p for p in offered if p.distribution == _normalise(distribution or BUILT_IN)]
    return chosen if chosen or distribution else offered


def find(kind: str, name: str, *, may_import: bool = True) -> Any:
    """The component called `name`, `distribution:name` or `module:object`.

    Names that come from genome files pass `may_import=False`: data must not choose code to run.
    """
    if not isinstance(name, str):
        raise MutatisError(f"the name of the {kind} must be text, got {name!r:.60}.")
    if ":" not in name and not _claimants(kind, name):
        forget()  # It may have been installed since, as happens in a notebook.
    claimants = _claimants(kind, name)
    if len(claimants) == 1:
        return claimants[0].load()
    if claimants:
        choices = " or ".join(f"'{p.distribution}:{p.name}'" for p in claimants)
        raise PluginError(f"several packages offer the {kind} {name!r}. Write {choices}.")
    module, colon, attribute = name.partition(":")
    if not colon:
        raise MutatisError(unknown(kind, name, names(kind)))
    if not may_import:
        if attribute not in getattr(sys.modules.get(module), "__dict__", ()):
            raise MutatisError(f"the {kind} {name!r} is not installed. Install or import it first.")
        return vars(sys.modules[module])[attribute]
    try:
        return resolve_name(name)
    except Exception as error:
        raise MutatisError(
            f"cannot load the {kind} {name!r}: {type(error).__name__}: {error}. "
            "Write module:object, with the module on Python's path."
        ) from error


@cache
def _plugin_of(cls: type) -> Plugin | None:
    for plugin in installed():
        module, _, attribute = plugin.target.partition(":")
        if getattr(sys.modules.get(module), attribute, None) is cls:
            return plugin
    return None


@cache
def name_of(cls: type) -> str:
    """The shortest name under which `find` gives this class."""
    plugin = _plugin_of(cls)
    if plugin is None:
        return f"{cls.__module__}:{cls.__qualname__}"
    return f"{plugin.distribution}:{plugin.name}" if clash(plugin) else plugin.name


def distribution_of(cls: type) -> str | None:
    """The distribution that offers a class, if any does."""
    plugin = _plugin_of(cls)
    return plugin.distribution if plugin else None


def origin_of(cls: type) -> str:
    """Where a class comes from, for a message that blames it."""
    plugin = _plugin_of(cls)
    return f"{plugin.distribution} {plugin.version}" if plugin else f"module {cls.__module__}"


def first_claim(name: str, *kinds: str) -> str:
    """Which of these kinds a bare name means: a built-in's, or else the first that has it."""
    claims = [plugin for kind in kinds for plugin in _by_name(kind).get(name, [])]
    claims.sort(key=lambda plugin: plugin.distribution != BUILT_IN)
    return claims[0].kind if claims else kinds[0]


def clash(plugin: Plugin) -> str | None:
    """If this plugin's bare name does not reach it: who else has the name, and what to write."""
    if _claimants(plugin.kind, plugin.name) == [plugin]:
        return None
    others = " and ".join(p.distribution for p in _by_name(plugin.kind)[plugin.name] if p != plugin)
    return f"{others} offers this name too; write '{plugin.distribution}:{plugin.name}'."


def forget() -> None:
    """Look again at what is installed, the next time that a name is wanted."""
    for remembered in (_import, installed, _by_name, _claimants, _plugin_of, name_of):
        remembered.cache_clear()
