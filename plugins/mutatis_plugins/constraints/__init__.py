"""The built-in constraints."""
