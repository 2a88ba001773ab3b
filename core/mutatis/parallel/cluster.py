"""Dask clusters by address."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mutatis.errors import MutatisError
from mutatis.extension.extras import require_extra


@contextmanager
def connect(address: str, workers: int) -> Iterator[Any]:
    """A client of the scheduler at this address; for "local", of a new cluster on loopback only."""
    require_extra("dask", "a Dask cluster", "distributed")
    from distributed import Client, LocalCluster

    if address.lower() != "local":
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MutatisError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            yield client
        return
    on_loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    # One thread each, because a timeout ends the whole worker.
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **on_loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
