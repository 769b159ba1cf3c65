"""Vector autoregressions: fitting, tuning, forecasts, responses and networks."""
