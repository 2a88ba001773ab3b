"""Times Mutatis beside its peers in one run: `python -m tests.benchmarks [ROW ...]`."""
