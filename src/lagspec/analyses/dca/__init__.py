"""The dynamic principal components of a dataset, and their section of the page."""
