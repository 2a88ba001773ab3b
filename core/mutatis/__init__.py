"""Mutatis turns parent genomes into legal children: reproducibly, on record, and fast."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use: numba is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
