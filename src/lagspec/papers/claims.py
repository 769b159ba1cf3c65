"""What a figure or table is said to show, and how a claim about it is decided."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

BANDS = "Lines are means over trials, and bands run from the 10% to the 90% quantile."


class Finding(NamedTuple):
    """What we found, in words, and whether the claim holds. None means that the grid is too small to tell."""

    text: str
    holds: bool | None


@dataclass(frozen=True)
class Topic:
    """What some claims are about, for the summary that opens the page.

    Attributes
    ----------
    name : str
        A phrase that can stand in a list of what reproduced.
    why : str
        Our explanation, in whole sentences, shown if a claim on the topic differs.
    """

    name: str
    why: str = ""


@dataclass(frozen=True)
class Claim:
    """One statement of a paper.

    Attributes
    ----------
    topic : Topic
    statement : str
        The claim, with our threshold where the paper gives none.
    paper : str
        The paper's own words or numbers.
    test : callable
        Takes the exhibit's table, and returns a `Finding`.
    is_fitted : bool
        Whether our design was fitted to these very numbers, so that matching them confirms nothing.
    """

    topic: Topic
    statement: str
    paper: str
    test: Callable[[pd.DataFrame], Finding]
    is_fitted: bool = False


@dataclass(frozen=True)
class Exhibit:
    """A figure or a table, with its claims.

    Attributes
    ----------
    name : str
        The stem of its files under figures/ and tables/.
    title : str
        Its heading, with the paper's own number for it.
    caption : str
        What it shows.
    claims : tuple of Claim
        What the paper says of it.
    scores : str
        The name of the table that the claims are tested on, if that is not the exhibit's own.
    columns : dict
        The columns of that table which the page prints, each with its heading and its numbers' format.
    """

    name: str
    title: str
    caption: str
    claims: tuple[Claim, ...] = ()
    scores: str = ""
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def table(self) -> str:
        """The name of the table that the claims are tested on."""
        return self.scores or self.name


@dataclass(frozen=True)
class Paper:
    """A paper, and its exhibits in its own order, followed by ours."""

    name: str
    citation: str
    introduction: str
    exhibits: list[Exhibit]


def span(values: Iterable[float], spec: str) -> str:
    """The least and the greatest of `values` in the format `spec`, as "1.2 to 3.4", or once if they read alike."""
    numbers = np.array(list(values), float)
    least = format(numbers.min(), spec)
    greatest = format(numbers.max(), spec)
    if least == greatest:
        return least
    return f"{least} to {greatest}"
