"""The base of the components that work on some encodings and not on others."""

import attrs

from mutatis.errors import MutatisError
from mutatis.extension.component import Component
from mutatis.extension.encoding import Encoding


@attrs.frozen
class Applicable(Component):
    """A component that is applied to genomes. Every kind but an encoding is one."""

    def misfit(self, encoding: Encoding) -> str | None:
        """Why this component cannot work on an encoding, or None if it can."""
        return None

    def require_fit(self, encoding: Encoding) -> None:
        """Refuse an encoding on which this component has no meaning."""
        if reason := self.misfit(encoding):
            raise MutatisError(
                f"the {self.kind} {self.name!r} does not fit this {encoding.name} encoding: "
                f"{reason}."
            )
