"""Optional dependencies."""

from importlib.util import find_spec

from mutatis.errors import MutatisError


def require_extra(extra: str, user: str, *modules: str) -> None:
    """Say how to install an extra, if any of its modules is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise MutatisError(
                f"{user} needs {module}, which is not installed. In a clone of Mutatis, run: "
                f'pip install ".[{extra}]"'
            )
