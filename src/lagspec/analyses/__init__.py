"""A user's dataset: preparing it, and each analysis with its section of the page."""
