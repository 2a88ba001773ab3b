"""CNN-NEAT's brood for one-versus-all classifiers."""

from collections.abc import Mapping
from typing import Any

import attrs

from mutatis.extension import Encoding
from mutatis_plugins.presets.cnn_neat import CnnNeat


@attrs.frozen(kw_only=True)
class CnnNeatOva(CnnNeat):
    """`cnn-neat` without `remove_edge` and `remove_edges`, for one-versus-all classifiers."""

    def kinds(self, encoding: Encoding) -> Mapping[str, Any]:
        kinds = super().kinds(encoding).items()
        return {label: step for label, step in kinds if not label.startswith("remove_edge")}
