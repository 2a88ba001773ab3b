"""The components that ship with Mutatis."""
