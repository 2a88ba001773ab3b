"""Bridges from Mutatis to the outside: tasks and other programs' files."""
