"""Experiments: their settings, their run folders, and what can be learnt from those."""
