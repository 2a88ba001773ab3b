"""Decision trees for Mutatis."""
