"""Multilevel network meta-regression (Phillippo et al. 2020)."""
