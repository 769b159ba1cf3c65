"""Forecasts of real panels, against a well-chosen autoregression of each series."""
