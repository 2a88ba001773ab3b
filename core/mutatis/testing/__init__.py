"""The audit that any operator, encoding or decoder can be put through, and its strategies."""

from mutatis.testing.auditing import Check, Failure, audit, checks
from mutatis.testing.strategies import populations

__all__ = ["Check", "Failure", "audit", "checks", "populations"]
