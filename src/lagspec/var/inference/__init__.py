"""Tests of a VAR's edges."""
