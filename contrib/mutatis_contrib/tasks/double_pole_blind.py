"""Balancing two poles, with no speed in view."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from mutatis_contrib.tasks.double_pole import DoublePole


@attrs.frozen(kw_only=True)
class DoublePoleBlind(DoublePole):
    """`double-pole` with x and the two angles as the only inputs, so that it needs recurrence."""

    seen: ClassVar[tuple[int, ...]] = (0, 2, 4)

    def experiment(self) -> Mapping[str, Any]:
        sighted = super().experiment()
        return {
            **sighted,
            "encoding": sighted["encoding"] | {"recurrent": True, "self_loops": True},
        }
