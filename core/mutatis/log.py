"""Structured events, sent through the standard logger named `mutatis`."""

import logging
from functools import cache
from typing import Any

logger = logging.getLogger("mutatis")


def event(level: int, name: str, **fields: object) -> None:
    """Log one event. Handlers find its fields in `record.fields`."""
    if logger.isEnabledFor(level):
        _structured().log(level, name, **fields)


@cache
def _structured() -> Any:
    import structlog  # Slow to import, and most programs never listen.

    render = structlog.processors.LogfmtRenderer(key_order=["event"], bool_as_flag=False)

    def to_record(wrapped: Any, method: str, fields: Any) -> Any:
        return (render(wrapped, method, dict(fields)),), {"extra": {"fields": fields}}

    return structlog.wrap_logger(logger, [to_record], structlog.stdlib.BoundLogger)
