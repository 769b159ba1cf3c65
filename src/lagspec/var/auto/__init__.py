"""The default fit: robust rows, each series' own past as a start, and dense and sparse effects between series."""
