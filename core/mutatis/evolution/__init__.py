"""A small evolutionary loop, and the experiments that run on it."""
