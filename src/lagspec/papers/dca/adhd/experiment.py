"""The paper's Section 5.2, on each subject's median image."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from lagspec.papers.dca.subjects import n_training
from lagspec.papers.trials import generator, spread
from lagspec.spectral.estimator import AS_PRINTED, DynamicPCA
from lagspec.spectral.spectrum import Spectrum

AGE_STEP = 0.04  # years between the rows of the series, as in the paper
PAPER_AGES = (7.1, 21.82)  # the range that leaves the paper's 478 subjects in aal116
SHOWN_FREQUENCIES = (0.2, 0.5, 0.9)  # those of Figure 4
OUTLIER = "0016017"  # fails quality control, and holds a third of aal116's sum of squared medians
FEWEST_SUBJECTS = 4  # three to train on, and one to test


def kernel_average(at: np.ndarray, ages: np.ndarray, values: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth images over age, by equations (5.1) and (5.2).

    Parameters
    ----------
    at : ndarray, shape (n_wanted,)
        The ages at which to average.
    ages : ndarray, shape (n_images,)
    values : ndarray, shape (n_images, n_regions)
    sigma : float
        The Gaussian kernel's width. The weights are normalised in log space, as they underflow at 0.01.

    Returns
    -------
    ndarray, shape (n_wanted, n_regions)
    """
    log_weights = -((at[:, None] - ages) ** 2) / (2 * sigma**2)
    return softmax(log_weights, axis=1) @ values


def study(
    subjects: pd.DataFrame,
    cohort: str,
    seed: int,
    splits: int,
    sigma: float,
    q: int,
    s: int,
    cutoff: int,
    n_frequencies: int,
) -> dict[str, pd.DataFrame]:
    """Compress the training subjects' series over age, and predict the other subjects' images from it.

    Parameters
    ----------
    subjects : DataFrame
        A row for each subject, with the columns "subject" and "age", and one for each region.
    cohort : str
        The cohort's name.
    seed, splits : int
        The run's seed, and the number of random splits into training and test subjects.
    sigma : float
        The width of the kernel over age, in years.
    q, s : int
        The numbers of components and of regions in use.
    cutoff, n_frequencies : int
        The lag cutoff and the grid of the method as printed.

    Returns
    -------
    dict of DataFrame
        "spectrum" has the spectrum and the support on the first split, and "prediction" the errors on all splits.
    """
    if cohort == "aal116":
        subjects = subjects[subjects["age"].between(*PAPER_AGES)]
    if len(subjects) < FEWEST_SUBJECTS:
        raise ValueError(f"The cohort {cohort} has {len(subjects)} subjects; a split needs at least {FEWEST_SUBJECTS}.")
    ages = subjects["age"].to_numpy()
    regions = subjects.columns.drop(["subject", "age"])
    images = subjects[regions].to_numpy()
    age_grid = np.arange(np.floor(ages.min() * 10) / 10, ages.max() + AGE_STEP - 1e-9, AGE_STEP)

    samples = {"all": np.ones(len(subjects), bool)}
    is_outlier = (subjects["subject"] == OUTLIER).to_numpy()
    if is_outlier.any():
        samples["without outlier"] = ~is_outlier

    printed = DynamicPCA(q, s, cutoff=cutoff, n_frequencies=n_frequencies, **AS_PRINTED)
    estimators = {"DCA as printed": printed, "DCA default": DynamicPCA(q, s)}
    errors = []
    for split in range(splits):
        is_training = generator(seed, cohort, split).permutation(len(subjects)) < n_training(len(subjects))
        for sample, is_kept in samples.items():
            train = is_kept & is_training
            test = is_kept & ~is_training
            series = kernel_average(age_grid, ages[train], images[train], sigma)
            versions = {"raw": series, "training mean": np.tile(images[train].mean(axis=0), (len(series), 1))}
            for method, estimator in estimators.items():
                versions[method] = estimator.inverse_transform(estimator.fit_transform(series))
            if split == 0 and sample == "all":
                spectrum = _spectrum_table(series, printed, regions)
            half_years = np.floor(2 * ages[test]) / 2
            for method, version in versions.items():
                misses = kernel_average(ages[test], age_grid, version, sigma) - images[test]
                labels = {"sample": sample, "method": method, "trial": split, "age": half_years}
                errors.append(pd.DataFrame({**labels, "value": np.linalg.norm(misses, axis=1) / len(regions)}))
    return {"spectrum": spectrum, "prediction": _median_errors(pd.concat(errors))}


def _median_errors(errors: pd.DataFrame) -> pd.DataFrame:
    """The median over test subjects, by age and overall, with its spread over the splits."""
    keys = ["sample", "method", "trial"]
    by_age = errors.groupby([*keys, "age"])["value"].median().reset_index().sort_values(["sample", "method", "age"])
    overall = errors.groupby(keys)["value"].median().reset_index()
    return spread([by_age.assign(metric="by_age"), overall.assign(metric="overall")])


def _spectrum_table(series: np.ndarray, estimator: DynamicPCA, regions: pd.Index) -> pd.DataFrame:
    """For each frequency shown: the upper triangle of |S|, and whether CSOAP kept each region."""
    spectrum = Spectrum(series - estimator.mean_, estimator.cutoff_, None, "disjoint")
    is_upper = np.tri(len(regions), dtype=bool).T
    tables = []
    for frequency, matrix in zip(SHOWN_FREQUENCIES, spectrum.matrices(np.array(SHOWN_FREQUENCIES)), strict=True):
        mirrored = min(frequency, 1 - frequency)  # real series are solved only up to ½
        basis = estimator.loadings_[np.abs(estimator.frequencies_ - mirrored).argmin()]
        in_support = np.isin(np.arange(len(regions)), estimator.support_[basis.any(axis=1)])
        labels = pd.DataFrame({"frequency": frequency, "region": regions, "in_support": in_support})
        moduli = pd.DataFrame(np.where(is_upper, np.abs(matrix), np.nan), columns=regions)
        tables.append(labels.join(moduli))
    return pd.concat(tables, ignore_index=True)
