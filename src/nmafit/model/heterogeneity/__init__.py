"""Random effects."""
