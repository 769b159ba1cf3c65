"""What a figure or table is said to show, and how a claim about it is decided."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

BANDS = "Lines are means over trials, and bands run from the 10% to the 90% quantile."


class Finding(NamedTuple):
    """What we found, in words, and whether the claim holds. None means that the grid is too small to tell."""

    text: str
    holds: bool | None


@dataclass(frozen=True)
class Claim:
    """One statement of a paper.

    Attributes
    ----------
    statement : str
        The claim, with our threshold where the paper gives none.
    paper : str
        The paper's own words or numbers.
    test : callable
        Takes the exhibit's table, and returns a `Finding`.
    """

    statement: str
    paper: str
    test: Callable[[pd.DataFrame], Finding]


@dataclass(frozen=True)
class Exhibit:
    """A figure or a table, with its claims.

    Attributes
    ----------
    name : str
        The stem of its files under figures/ and tables/.
    caption : str
        What it shows.
    claims : tuple of Claim
        What the paper says of it.
    scores : str
        The name of the table that the claims are tested on, if that is not the exhibit's own.
    """

    name: str
    caption: str
    claims: tuple[Claim, ...] = ()
    scores: str = ""


def span(values: Iterable[float], spec: str) -> str:
    """The least and the greatest of `values` in the format `spec`, as "1.2 to 3.4", or once if they read alike."""
    numbers = np.array(list(values), float)
    least = format(numbers.min(), spec)
    greatest = format(numbers.max(), spec)
    if least == greatest:
        return least
    return f"{least} to {greatest}"
