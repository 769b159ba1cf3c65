"""Structured least squares: losses, structures and the solvers that combine them."""
