"""Scripts that generate parts of the project from its source."""
