"""Evaluations to a solution, beside neat-python and pycma: `python -m tests.benchmarks.search`."""
