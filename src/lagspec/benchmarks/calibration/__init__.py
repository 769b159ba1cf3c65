"""Whether each rate that lagspec promises holds on awkward designs.

Each module here that has a list `SCENARIOS` is one area of the table, such as the networks or the forecasts.
"""
