"""The limits that controllers put on strength."""

from mutatis import MutatisError
from mutatis.extension.settings import number

POSITIVE = number(1e-30, 1e30)


def require_between(name: str, lowest: float, strength: float, highest: float) -> None:
    """Refuse a first strength that lies outside its limits."""
    if not lowest <= strength <= highest:
        raise MutatisError(
            f"{name}: the first strength, {strength}, must lie between lowest ({lowest}) and "
            f"highest ({highest})."
        )
