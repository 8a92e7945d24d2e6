"""Several models of the same data."""
