"""Names a cache folder after the kernels' source, and prints it when run.

Numba's own cache does not notice that a callee in another file has changed.
"""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def cache_folder():
    hasher = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for top in ("core", "plugins", "contrib"):
        for path in sorted((ROOT / top).rglob("*.py")):
            source = path.read_bytes()
            if any(
                mark in source
                for mark in (b"@kernel", b"@inline", b"@helper", b"@distribution", b"numba.njit")
            ):
                hasher.update(source)
    return str(ROOT / ".cache" / "kernels" / hasher.hexdigest()[:16])


if __name__ == "__main__":
    print(cache_folder())
