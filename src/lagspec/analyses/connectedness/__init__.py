"""The spillovers in a dataset's VAR, and their section of the page."""
