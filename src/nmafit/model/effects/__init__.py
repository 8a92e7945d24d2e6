"""Ways to build treatment effects."""
