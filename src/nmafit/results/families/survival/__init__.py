"""Survival in absolute terms: curves, medians and restricted means."""
