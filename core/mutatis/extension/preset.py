"""The base class of presets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from mutatis.extension.component import Component
from mutatis.extension.encoding import Encoding


@attrs.frozen(kw_only=True)
class Preset(Component, ABC):
    """A named plan, which may differ from one encoding to the next."""

    kind: ClassVar[str] = "preset"

    @abstractmethod
    def steps(self, encoding: Encoding) -> Sequence[Any]:
        """The steps for this encoding, as `Mutator` takes them."""
