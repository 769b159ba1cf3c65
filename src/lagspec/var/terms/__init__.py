"""The deterministic part of series: trends, seasons, and the level of each recording."""

from lagspec.var.terms.columns import Season, Terms
from lagspec.var.terms.levels import levels_differ, recording_levels
from lagspec.var.terms.search import find_terms

__all__ = ["Season", "Terms", "find_terms", "levels_differ", "recording_levels"]
