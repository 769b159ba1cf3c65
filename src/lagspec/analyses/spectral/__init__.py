"""Power and links by frequency in a dataset's VAR, and their section of the page."""
