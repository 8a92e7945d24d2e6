"""Ordered categories."""
