"""Analyses that restate the effects."""
