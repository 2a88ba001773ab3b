"""The base class of presets."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs

from mutatis.extension.applicable import Applicable
from mutatis.extension.encoding import Encoding


@attrs.frozen(kw_only=True)
class Preset(Applicable, ABC):
    """A named plan, which may differ from one encoding to the next."""

    kind: ClassVar[str] = "preset"

    @abstractmethod
    def steps(self, encoding: Encoding) -> Sequence[object]:
        """The steps for this encoding, as `Mutator` takes them."""

    def loop(self) -> Mapping[str, Any]:
        """The loop settings that go with the plan. The user's own take their place."""
        return {}

    def loop_with(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The same, for a preset whose choice depends on the settings that the user has given."""
        return self.loop()


@attrs.frozen(kw_only=True)
class Brood(Preset):
    """A preset in which each parent gives one child of every kind that has a legal move."""

    @abstractmethod
    def kinds(self, encoding: Encoding) -> Mapping[str, Any]:
        """Each kind's label, and its operator or a `repeat` of one."""

    def steps(self, encoding: Encoding) -> Sequence[object]:
        return list(self.kinds(encoding).values())
