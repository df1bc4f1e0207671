"""Paths, and the errors of reaching them."""
