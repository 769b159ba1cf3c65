"""Choosing what the user left open: penalties, weightings and the number of lags."""
