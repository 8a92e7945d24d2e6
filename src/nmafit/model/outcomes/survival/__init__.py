"""Survival times: patients' own, or those reconstructed from Kaplan-Meier curves."""
