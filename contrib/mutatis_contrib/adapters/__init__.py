"""Bridges to other libraries. Each needs an extra."""
