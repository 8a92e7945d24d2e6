"""Brings a fit that an earlier release saved to today's options and parameters, with its own model and numbers."""
