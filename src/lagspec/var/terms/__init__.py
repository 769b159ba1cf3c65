"""The deterministic part of series: trends and seasons."""

from lagspec.var.terms.columns import Season, Terms
from lagspec.var.terms.search import find_terms

__all__ = ["Season", "Terms", "find_terms"]
