"""Survival in absolute terms: curves, medians and restricted means."""

from nmafit.results.families.survival.summaries import survival_outcomes, survival_tables

__all__ = ["survival_outcomes", "survival_tables"]
