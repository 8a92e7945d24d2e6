"""Leave-one-out cross-validation (Vehtari et al. 2017)."""
