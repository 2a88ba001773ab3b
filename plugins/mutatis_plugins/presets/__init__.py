"""The built-in plans."""
