"""Covariates of studies, arms and patients."""
