"""Integrals over a problem's parameters that need no sampling."""
