"""An experiment, built and checked: a task and a loop."""

import json
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numba
import numpy as np

from mutatis.errors import MutatisError, unknown
from mutatis.evolution.fitness import FunctionTask, as_task, with_decoder
from mutatis.evolution.loop import Evolution
from mutatis.evolution.settings import LoopSettings
from mutatis.experiments.configuration import Configuration
from mutatis.experiments.setting_types import has_only_text_keys, types_in
from mutatis.experiments.sources import Sources, sources_of
from mutatis.extension import discovery, modules
from mutatis.extension.decoder import Decoder
from mutatis.extension.encoding import Encoding
from mutatis.extension.functions import NodeFunction
from mutatis.extension.operator import Operator
from mutatis.extension.preset import Brood
from mutatis.extension.task import DecodingTask, Task
from mutatis.files.genomes import load
from mutatis.genome.population import Population
from mutatis.mutation.brood import kinds_of
from mutatis.mutation.plan import describe_steps, read_steps
from mutatis.settings import checked, text

_KEYS = (
    "seed",
    "task",
    "decoder",
    "encoding",
    "start",
    "evolution",
    "steps",
    "constraints",
    "observers",
)
START = "start.npz"


@attrs.frozen
class Experiment:
    """A task and the loop that is to solve it. `folder` is where its own modules lie."""

    task: Task
    evolution: Evolution
    folder: Path

    @property
    def operators(self) -> list[Operator]:
        """Every operator that the plan may use."""
        plan, encoding = self.evolution.breeder.plan, self.evolution.encoding
        if isinstance(plan, Brood):
            return [kind.operator for kind in kinds_of(plan, encoding, 0)]
        return [operator for step in plan.plan(encoding) for operator in step.operators()]

    def record(self) -> dict[str, Any]:
        """What `run.json` says of it: every setting as plain data, and what those leave out."""
        evolution, breeder = self.evolution, self.evolution.breeder
        origin = {"encoding": evolution.encoding.describe()}
        settings: dict[str, Any] = {
            "seed": evolution.seed,
            "task": self.task.describe(),
            **({"start": START} if isinstance(breeder.start, Population) else origin),
            "evolution": evolution.settings.describe(),
            "steps": describe_steps(breeder.plan, evolution.encoding),
            "constraints": [each.describe() for each in breeder.rules.constraints],
            "observers": [each.describe() for each in breeder.rules.observers],
        }
        texts = {key: json.dumps(value, default=_in_python) for key, value in settings.items()}
        unsaved = [key for key, text in texts.items() if "<locals>" in text or "<object " in text]
        unsaved += [
            key for key in texts if key not in unsaved and not has_only_text_keys(settings[key])
        ]
        return {
            "experiment": {key: json.loads(text) for key, text in texts.items()},
            "versions": self.versions(),
            "in_python": unsaved,
            "types": [
                each
                for key in texts
                if key not in unsaved
                for each in types_in(settings[key], [key])
            ],
            "code": self.sources(),
        }

    def sources(self, *, of_all: bool = False) -> Sources:
        """Digests of the user's code that decides a genome's score; or of all the user's code."""
        task = self.task.function if isinstance(self.task, FunctionTask) else self.task
        named = {"task": task, "encoding": [type(self.evolution.encoding), *self._node_functions()]}
        named |= {"decoder": [*map(type, decoders)]} if (decoders := self._decoders()) else {}
        return sources_of(named | ({"plan": list(self._code())} if of_all else {}))

    def versions(self) -> dict[str, str]:
        """The versions of all the code that decides the result. A bare module's is its hash."""
        versions = {
            "python": platform.python_version(),
            "numpy": np.__version__,
            "numba": numba.__version__,
        }
        installed = {plugin.distribution: plugin.version for plugin in discovery.installed()}
        versions["mutatis"] = installed[discovery.BUILT_IN]
        for code in self._code():
            distribution = discovery.distribution_of(code) if isinstance(code, type) else None
            module = sys.modules.get(code.__module__)
            if distribution:
                versions[distribution] = installed[distribution]
            elif module and (digest := modules.source_digest(module)):
                versions[code.__module__] = digest
        return versions

    def _code(self) -> Iterator[Any]:
        breeder = self.evolution.breeder
        parts = [self.evolution.encoding, *self.operators, *breeder.rules.constraints]
        parts += [*self.evolution.state.strategies.values(), *self._decoders()]
        yield from map(type, parts + [breeder.plan] * isinstance(breeder.plan, Brood))
        task: Any = self.task.function if isinstance(self.task, FunctionTask) else self.task
        yield task if hasattr(task, "__qualname__") else type(task)
        yield from (each for each in self._node_functions() if modules.is_users(each.__module__))

    def _decoders(self) -> list[Decoder]:
        return (
            [self.task.decoder] if isinstance(self.task, DecodingTask) and self.task.decoder else []
        )

    def _node_functions(self) -> list[Any]:
        own = (
            getattr(self.evolution.encoding, name, ()) for name in ("activations", "aggregations")
        )
        return [each.function for group in own for each in group if isinstance(each, NodeFunction)]


def is_file_hash(version: str) -> bool:
    """Whether an entry of `versions` is that of a bare module."""
    return bool(re.fullmatch("[0-9a-f]{12}", version))


def _in_python(value: object) -> str:
    return f"<object {getattr(value, '__name__', type(value).__name__)}>"


def set_up(source: Configuration) -> Experiment:
    """Build an experiment, refusing any bad setting before work starts."""
    settings = source.settings
    for key in settings:
        if key in attrs.fields_dict(LoopSettings):
            raise MutatisError(f"experiment: {key} belongs in evolution. Write evolution.{key}.")
        if key not in _KEYS:
            raise MutatisError(f"experiment: {unknown('key', key, _KEYS)}")
    if "task" not in settings:
        raise MutatisError('the experiment has no task. Add one, as in task = "module:function".')
    task = with_decoder(as_task(settings["task"]), settings.get("decoder"))
    start = _start(settings, task)
    loop = settings.get("evolution", {})
    if not isinstance(loop, Mapping):
        raise MutatisError(f"evolution must be a table of settings, got {loop!r:.60}.")
    for key in loop:
        if key in _KEYS:
            raise MutatisError(f"evolution: {key} belongs at the top of the experiment. Move it.")
        if key not in (known := attrs.fields_dict(LoopSettings)):
            raise MutatisError(f"evolution: {unknown('setting', key, known)}")
    evolution = Evolution(
        start,
        read_steps(settings["steps"]),
        seed=settings.get("seed"),
        confirm=task.confirm,
        cost=task.cost,
        **{key: settings.get(key, ()) for key in ("constraints", "observers")},
        **{**task.goal(), **loop},
    )
    evolution.task = task
    task.require_fit(evolution.encoding)
    modules.note_sources(source.folder)
    return Experiment(task, evolution, source.folder)


def _start(settings: Mapping[str, Any], task: Task) -> Encoding | Population:
    if (start := settings.get("start")) is not None:
        if settings.get("encoding") is not None:
            raise MutatisError(
                "the genomes in `start` bring their encoding. Remove one of the two keys."
            )
        if isinstance(start, Population):
            return start
        return load(checked("experiment", "start", text, start))
    encoding = settings.get("encoding", {})
    encoding = {"name": encoding} if isinstance(encoding, str) else encoding
    if isinstance(encoding, Mapping) and (own := task.experiment().get("encoding")):
        is_a_change = encoding.keys() == {"name"} or "name" not in encoding
        if is_a_change and encoding.get("name", own["name"]) == own["name"]:
            encoding = {**own, **encoding}
    if not (
        isinstance(encoding, Encoding) or (isinstance(encoding, Mapping) and "name" in encoding)
    ):
        raise MutatisError(
            'the experiment needs an encoding, as in encoding = {name = "graph", inputs = 4, '
            f"outputs = 2}}; got {encoding!r:.60}. From Python, pass mt.encoding(...) as the "
            "second argument of evolve."
        )
    return Encoding.of(encoding)
