"""The built-in tasks, each with an experiment of its own."""
