"""Edges that many recordings share, or in which two groups differ, and their section of the page."""
