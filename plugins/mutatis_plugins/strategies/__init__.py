"""The built-in parts of the loop: selection, survival, control, niching and restarts."""
