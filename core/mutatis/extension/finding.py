"""What a diagnosis reports."""

import attrs


@attrs.frozen
class Finding:
    """One fault of a search: its `kind`, the `evidence` for it, and the `advice`."""

    kind: str
    evidence: str
    advice: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.evidence} {self.advice}"
