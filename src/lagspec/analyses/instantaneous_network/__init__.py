"""Links between series within one row, and their section of the page."""
