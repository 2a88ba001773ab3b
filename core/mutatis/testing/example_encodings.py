"""Where a component is audited: the encodings that it is for, and the operators beside them."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import attrs

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.extension.applicable import Applicable
from mutatis.extension.component import Component, defining_class
from mutatis.extension.decoder import Decoder
from mutatis.extension.encoding import Encoding
from mutatis.extension.operator import Operator


def _siblings(component: Component, kind: str) -> list[Any]:
    """The classes of one kind that ship with a third party's component."""
    origin = discovery.distribution_of(type(component))
    own = [p for p in discovery.installed() if p.kind == kind and p.distribution == origin]
    return [] if origin == discovery.BUILT_IN else [plugin.load() for plugin in own]


def _with_defaults(classes: list[Any]) -> list[Any]:
    return [c() for c in classes if all(f.default is not attrs.NOTHING for f in attrs.fields(c))]


def companions(encoding: Encoding) -> list[Operator]:
    """The operators that ship with an encoding, which can grow its genomes."""
    operators = _with_defaults(_siblings(encoding, "operator"))
    return [each for each in operators if not each.misfit(encoding)]


def encodings_for(component: Applicable) -> list[Encoding]:
    """Small encodings of the kinds that a component is for."""
    built_in = [plugin.load() for plugin in discovery.built_in("encoding")]
    named = [
        Encoding.find(e) if isinstance(e, str) else e for e in getattr(component, "encodings", ())
    ]
    siblings = _siblings(component, "encoding")
    imported = [cls for cls in _subclasses(Encoding) if cls not in built_in]
    beside = [cls for cls in imported if cls.__module__ == type(component).__module__]
    of_tasks = [
        Encoding.of(settings)
        for task in _with_defaults(_siblings(component, "task"))
        if (settings := task.experiment().get("encoding"))
    ]
    if not isinstance(component, Decoder):
        groups = [_examples(built_in + siblings + named), of_tasks, _examples(beside)]
    else:
        served = [cls for cls in siblings + imported if _decodes(component, cls)]
        groups = [_examples(served), of_tasks, _examples(built_in + siblings), _examples(beside)]
        if type(component).misfit is Decoder.misfit:  # It does not say what it fits.
            own = _examples(served or siblings + beside)
            groups = [own] if served else [own, of_tasks, _examples(built_in)]
    for encodings in groups:
        if fitting := [each for each in dict.fromkeys(encodings) if not component.misfit(each)]:
            return fitting
    return []


def _examples(classes: list[type[Encoding]]) -> list[Encoding]:
    return [example for cls in dict.fromkeys(classes) for example in cls.examples()]


def _subclasses(base: Any) -> Iterator[type[Encoding]]:
    """Those that their modules hold, and so not the ones that attrs has replaced."""
    for cls in base.__subclasses__():
        held: Any = getattr(sys.modules.get(cls.__module__), cls.__name__, None)
        if held is cls:
            yield cls
        yield from _subclasses(cls)


def _decodes(decoder: Decoder, encoding: type[Encoding]) -> bool:
    """Whether it is the default decoder of an encoding, which does not just inherit it."""
    owner = defining_class(encoding, "decoder")
    if discovery.distribution_of(owner) != discovery.BUILT_IN and not inspect.isabstract(owner):
        for each in (*encoding.examples(), encoding):  # The class may have it, and no examples.
            name = getattr(each, "decoder", None)
            with suppress(MutatisError):
                if isinstance(name, str) and Decoder.find(name) is type(decoder):
                    return True
    return False
