"""The vector autoregression of a dataset, and its section of the page."""
