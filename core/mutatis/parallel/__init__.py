"""Work in chunks on a `concurrent.futures.Executor`: ours, the caller's, or Dask's."""
