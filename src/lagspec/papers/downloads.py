"""Numbered attempts to fetch a dataset, by which the workflow knows to try again."""

from typing import Any

from lagspec.data import sources


def fetch(attempt: int, **settings: Any) -> dict[str, Any]:
    """Try for a dataset, and note which attempt this was.

    Parameters
    ----------
    attempt : int
        Counted from 1. The workflow raises it after a failure, and a changed setting makes a job run again.
    **settings
        The arguments of `lagspec.data.sources.fetch`.

    Returns
    -------
    dict
        That function's status, with the key "attempt".
    """
    return {**sources.fetch(**settings), "attempt": attempt}
