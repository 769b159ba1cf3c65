"""Warnings, kept for the page."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def noted_warnings() -> Iterator[list[str]]:
    """A list that holds, once the block ends, the text of each different warning that was meant for users."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notes
    texts = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    notes.extend(dict.fromkeys(texts))
