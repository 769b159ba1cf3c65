"""Edges that many subjects share, or that differ between two groups of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from lagspec.checks import some
from lagspec.scaling import centre_and_scale, centred_by_recording
from lagspec.series import Recordings, as_recordings
from lagspec.var.gaps import usable_rows
from lagspec.var.inference.discoveries import NetworkRefused, check_fdr, edge_table

# The evidence is the agreement between subjects, and fewer than this cannot show how much they vary.
FEWEST_SUBJECTS = 4
# The test of an edge's direction need not allow for the number of edges, as it only ever removes discoveries.
DIRECTION_LEVEL = 0.05
# This ridge lets series that are exact combinations of others share a coefficient.
LEAST_RIDGE = 1e-6


def group_network(recordings: Any, fdr: float = 0.1, *, groups: Any = None) -> pd.DataFrame:
    """The edges at lag 1 that are common to many subjects, or that differ between two groups of subjects.

    One VAR(1) is fitted to all the subjects, and another to the same rows in reversed time. Filtering, and mixing of
    the series within a step, affect both alike. So an edge must be clear forwards, and clearly stronger than
    backwards (Haufe et al. 2013). Standard errors come from the differences between subjects, and assume nothing about
    the rows within one. That makes the test valid for band-passed fMRI, for which `VAR.network` has none.

    Parameters
    ----------
    recordings : list of tables, each of shape (n_times, n_series)
        One for each subject, with the same columns. Each is standardised by itself, and counts equally.
    fdr : float
        The false-discovery rate. With 1, every test is listed.
    groups : sequence, optional
        One of two labels for each subject. The edges are then those whose strength differs between the groups.

    Returns
    -------
    DataFrame
        With the columns source, target, weight and p_value, strongest evidence first. The weight is the coefficient
        of the standardised series. With `groups` it is that of the second label, in sorted order, less that of the
        first; `attrs["groups"]` lists the two. `attrs["n_tests"]` counts the tests.

    Raises
    ------
    NetworkRefused
        With fewer than four subjects, in all or in a group.
    """
    check_fdr(fdr)
    series = as_recordings(recordings)
    subjects = list(_subjects(series))
    labels, membership = _membership(groups, len(subjects))
    n_series = len(series.names)

    gram = np.zeros((n_series, n_series))
    cross = np.zeros((n_series, n_series))
    for subject in subjects:
        weighted = np.sqrt(subject.shares) * subject.values
        gram += weighted.T @ weighted
        cross += (subject.pairs * subject.values[1:]).T @ subject.values[:-1]
    gram /= len(subjects)
    cross /= len(subjects)
    # The ridge matters only if all the subjects together have few rows for their series.
    ridge = LEAST_RIDGE + (n_series / sum(subject.pairs.sum() for subject in subjects)) ** 2
    inverse = np.linalg.inv(gram + ridge * np.eye(n_series))
    fits = np.vstack([cross, cross.T]) @ inverse

    # Each subject's pull on the two fits gives an estimate, and the fits are the means of these.
    centre = fits @ gram @ inverse
    sums = np.zeros((len(labels), 3, n_series, n_series))
    squares = np.zeros_like(sums)
    for subject, group in zip(subjects, membership, strict=True):
        # The order of the products is chosen to suit the shape, which spares short recordings the series' cube.
        estimates = np.linalg.multi_dot([subject.errors(fits).T, subject.values, inverse])
        estimates += centre
        ahead, behind = estimates.reshape(2, n_series, n_series)
        for kind, estimate in enumerate([ahead, ahead - behind, ahead + behind]):
            sums[group, kind] += estimate
            squares[group, kind] += np.square(estimate, out=estimate)
    (weight, difference, total), (p_weight, p_difference, p_total) = _t_tests(sums, squares, np.bincount(membership))

    # The difference cannot tell a raising b from b lowering a. An effect is the larger forwards if the total has its
    # sign. Smooth series leave the total near zero, and the effect then takes the sign of the partial correlation.
    signs = np.where(p_total < DIRECTION_LEVEL, total, -inverse)
    is_forwards = (difference * signs > 0) & (difference * weight > 0)
    p_value = np.where(is_forwards, np.maximum(p_weight, p_difference), 1.0)
    varies = gram.diagonal() > 0
    is_tested = np.outer(varies, varies) & ~np.eye(n_series, dtype=bool)
    table = edge_table(series.names, is_tested, p_value, fdr, weight=weight)
    if groups is not None:
        table.attrs["groups"] = labels
    return table


@dataclass(frozen=True)
class _Subject:
    """One recording.

    Attributes
    ----------
    values : ndarray, shape (n_times, n_series)
        Scaled so that their products are correlations.
    pairs : ndarray, shape (n_times − 1, 1)
        One where the next row follows this one, and otherwise zero.
    shares : ndarray, shape (n_times, 1)
        The rows' weights: a half for being the later row of a pair, and a half for being the earlier.
    """

    values: np.ndarray
    pairs: np.ndarray
    shares: np.ndarray

    def errors(self, fits: np.ndarray) -> np.ndarray:
        """What each row fails to predict of the next row and of the last, shape (n_times, 2·n_series).

        `fits` has the coefficients forwards in time above those backwards.
        """
        n_series = fits.shape[1]
        errors = (-self.shares * self.values) @ fits.T
        errors[:-1, :n_series] += self.pairs * self.values[1:]
        errors[1:, n_series:] += self.pairs * self.values[:-1]
        return errors


def _subjects(series: Recordings) -> Iterator[_Subject]:
    values, _, _ = centre_and_scale(series, True, True, np.float64)
    values = centred_by_recording(values, series)
    is_usable = np.zeros(len(values), bool)
    is_usable[usable_rows(len(values), series.starts, None, 1)] = True
    for number, (own, usable) in enumerate(zip(series.split(values), series.split(is_usable), strict=True)):
        n_pairs = np.count_nonzero(usable)
        if n_pairs < 2:
            raise ValueError(f"Recording {number} has fewer than two rows that follow another.")
        spread = np.sqrt(np.square(own).mean(axis=0))
        own /= np.where(spread > 1e-12, spread * np.sqrt(n_pairs), np.inf)
        pairs = usable[1:].astype(float)
        yield _Subject(own, pairs[:, None], np.convolve(pairs, [0.5, 0.5])[:, None])


def _membership(groups: Any, n_subjects: int) -> tuple[list[Any], np.ndarray]:
    """The groups' labels, and each subject's position among them."""
    if groups is None:
        groups = ["all"] * n_subjects
    elif np.shape(groups) != (n_subjects,):
        raise ValueError(f"groups must have one label for each of the {n_subjects} recordings.")
    elif pd.isna(pd.Series(groups)).any():
        raise ValueError("groups has a missing label; leave that subject out.")
    elif pd.Series(groups).nunique() != 2:
        raise ValueError(f"groups must have two different labels, not {some(pd.Series(groups).unique())}.")
    membership, labels = pd.factorize(pd.Series(groups), sort=True)
    fewest = np.bincount(membership).min()
    if fewest < FEWEST_SUBJECTS:
        raise NetworkRefused(
            f"A group needs at least {FEWEST_SUBJECTS} subjects, each as one table in a list, and one has {fewest}. "
            "For fewer, use VAR().fit(recordings).network()."
        )
    return labels.tolist(), membership


def _t_tests(sums: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Student's test of one group's mean, or Welch's of the second group's less the first's: effects and p-values."""
    sizes = sizes.reshape(-1, 1, 1, 1)
    means = sums / sizes
    variances = np.maximum(squares / sizes - np.square(means), 1e-30) / (sizes - 1)
    degrees = np.square(variances.sum(axis=0)) / (np.square(variances) / (sizes - 1)).sum(axis=0)
    effects = means[0] if len(means) == 1 else means[1] - means[0]
    return effects, 2 * stdtr(degrees, -np.abs(effects) / np.sqrt(variances.sum(axis=0)))
