"""CNN-NEAT's brood."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs

from mutatis import operator, repeat
from mutatis.extension import Brood, Encoding
from mutatis.extension.settings import InvalidSettingError, choice, setting, whole
from mutatis_plugins.presets.activations import ActivationChoice

_OPERATORS = {
    "split": "split_edge",
    "without_split": "add_edge",
    "mutate_weights": "mutate_weights",
    "aggressive_mutate_weights": "aggressive_mutate_weights",
    "remove_edge": "remove_edge",
    "remove_edges": "remove_edges",
    "remove_node": "remove_node",
    "dissolve_node": "dissolve_node",
    "crossover": "union_crossover",
}


def _by_operator(value: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(value, Mapping) or not all(
        isinstance(own, Mapping) for own in value.values()
    ):
        raise InvalidSettingError("a table for each operator, as in {mutate_weights = {tau = 0.2}}")
    for name, own in value.items():
        operator(choice(*_OPERATORS.values())(name), **own)
    return {name.lower(): dict(own) for name, own in value.items()}


@attrs.frozen(kw_only=True)
class CnnNeat(ActivationChoice, Brood):
    """A brood with one child of each kind of mutation, under the labels that CNN-NEAT uses.

    clone_edges: how many edges the aggressive clone gains.
    settings: for each operator by name, the settings that differ from its defaults.
    """

    clone_edges: int = setting(whole(1), 5)
    settings: Mapping[str, Mapping[str, Any]] = setting(_by_operator, {}, hash=False)

    def kinds(self, encoding: Encoding) -> Mapping[str, Any]:
        return self._kinds

    @cached_property
    def _kinds(self) -> Mapping[str, Any]:
        kinds: dict[str, Any] = {
            label: operator(name, **self.settings.get(name, {}))
            for label, name in _OPERATORS.items()
        }
        kinds["aggressive_clone"] = repeat(kinds["without_split"], self.clone_edges)
        return kinds | {each.name: each for each in self.activation_operators()}
