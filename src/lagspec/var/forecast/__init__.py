"""Forecasts of a `VARProcess`: where they start, and how far off they may be."""
