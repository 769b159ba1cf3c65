"""Impulse responses of a dataset's VAR, with bands, and their section of the page."""
