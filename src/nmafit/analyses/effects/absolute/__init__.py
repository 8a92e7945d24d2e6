"""Absolute outcomes: a baseline, and from it the risk, rate or mean under each treatment."""
