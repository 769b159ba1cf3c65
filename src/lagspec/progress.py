"""Progress of work whose length is not known beforehand."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

STAGES = logging.getLogger("lagspec.stages")


def stage(text: str) -> None:
    """Say which step of a job begins, as in "fitting the VAR". Only the workflow listens."""
    STAGES.info(text)


@contextmanager
def counter(task: str, unit: str, shown: bool) -> Iterator[Callable[[], object]]:
    """Count work on standard error.

    Parameters
    ----------
    task, unit : the words before and after the count, such as "Tuning" and "fits".
    shown : whether to show anything.

    Yields
    ------
    A function to call after each unit of work.
    """
    if not shown:  # even a disabled bar costs as much as a small fit's iteration
        yield lambda: None
        return
    with tqdm(desc=task, unit=f" {unit}") as bar:
        yield bar.update
