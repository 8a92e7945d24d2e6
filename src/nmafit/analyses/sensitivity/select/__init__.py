"""Covariate selection by DIC."""
