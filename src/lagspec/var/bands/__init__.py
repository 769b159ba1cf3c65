"""Bands for impulse responses: functions of a fit and its design. `interval.py` gives the method."""
