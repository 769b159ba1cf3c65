"""Figures 4 and 5: brain images of ADHD-200 as a series over age, and prediction from it."""
