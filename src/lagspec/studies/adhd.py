"""Section 5.2 of the DCA paper on ADHD-200, and the compression of the subjects' own series."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lagspec.data.adhd import pinned_scans
from lagspec.papers.trials import generator, measured, spread
from lagspec.spectral.estimator import AS_PRINTED, DynamicPCA
from lagspec.spectral.spectrum import Spectrum
from lagspec.studies.dca_accuracy import rivals

TRAINING_SHARE = 340 / 478
AGE_STEP = 0.04
PAPER_AGES = (7.1, 21.82)
SHOWN = (0.2, 0.5, 0.9)
OUTLIER = "0016017"  # fails quality control, and holds a third of aal116's sum of squared medians


def kernel_average(at: np.ndarray, ages: np.ndarray, values: np.ndarray, sigma: float) -> np.ndarray:
    """Equations (5.1) and (5.2). The weights are normalised in log space, as they underflow at σ = 0.01."""
    return softmax(-((at[:, None] - ages) ** 2) / (2 * sigma**2), axis=1) @ values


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
    """The spectrum and support on the first split, and the prediction errors on all."""
    subjects = subjects[subjects["age"].between(*PAPER_AGES)] if cohort == "aal116" else subjects
    ages, images = subjects["age"].to_numpy(), subjects.drop(columns=["subject", "age"])
    if len(subjects) < 4:
        raise ValueError(f"The cohort {cohort} has {len(subjects)} subjects; a split needs at least 4.")
    grid = np.arange(np.floor(ages.min() * 10) / 10, ages.max() + AGE_STEP - 1e-9, AGE_STEP)
    is_usual = (subjects["subject"] != OUTLIER).to_numpy()
    samples = {"all": np.ones(len(ages), bool)} | ({} if is_usual.all() else {"without outlier": is_usual})
    printed, errors = DynamicPCA(q, s, cutoff=cutoff, n_frequencies=n_frequencies, **AS_PRINTED), []
    tables: dict[str, pd.DataFrame] = {}
    for split in range(splits):
        is_training = generator(seed, cohort, split).permutation(len(ages)) < round(TRAINING_SHARE * len(ages))
        for sample, kept in samples.items():
            train, test = kept & is_training, kept & ~is_training
            series = kernel_average(grid, ages[train], images.to_numpy()[train], sigma)
            versions = {"raw": series, "training mean": np.tile(images[train].mean(), (len(grid), 1))}
            for method, model in {"DCA as printed": printed, "DCA default": DynamicPCA(q, s)}.items():
                versions[method] = model.inverse_transform(model.fit_transform(series))
            tables = tables or {"spectrum": _spectrum_table(series, printed, images.columns)}
            for method, version in versions.items():
                misses = kernel_average(ages[test], grid, version, sigma) - images.to_numpy()[test]
                labels = {"sample": sample, "method": method, "trial": split, "age": np.floor(2 * ages[test]) / 2}
                errors.append(pd.DataFrame({**labels, "value": np.linalg.norm(misses, axis=1) / images.shape[1]}))
    rows, keys = pd.concat(errors), ["sample", "method", "trial"]
    by_age = rows.groupby([*keys, "age"])["value"].median().reset_index().sort_values(["sample", "method", "age"])
    overall = rows.groupby(keys)["value"].median().reset_index()
    return {**tables, "prediction": spread([by_age.assign(metric="by_age"), overall.assign(metric="overall")])}


def compression(cache: str, seed: int, splits: int, subjects: int, components: list[int], s: int) -> pd.DataFrame:
    """Held-out variance explained in the 264 seeds' series, each subject's standardised, on subjects not fitted."""
    scans = [scan.to_numpy() for _, _, scan in pinned_scans(cache, "power264")][:subjects]
    scans = [(scan - scan.mean(axis=0)) / np.where(scan.std(axis=0) > 0, scan.std(axis=0), 1) for scan in scans]
    rows: list[dict[str, Any]] = []
    for split in range(splits):
        order, n_train = (
            generator(seed, "compression", split).permutation(len(scans)),
            round(TRAINING_SHARE * len(scans)),
        )
        train, test = [scans[k] for k in order[:n_train]], [scans[k] for k in order[n_train:]]
        for q in components:
            for method, model in rivals(q, s).items():
                rows += measured({"explained": model.fit(train).score(test)}, q=q, s=s, method=method, trial=split)
    return spread([pd.DataFrame(rows)])


def _spectrum_table(series: np.ndarray, model: DynamicPCA, regions: pd.Index) -> pd.DataFrame:
    """For each frequency shown: the upper triangle of |S|, and whether CSOAP kept each region."""
    matrices = Spectrum(series - model.mean_, model.cutoff_, None, "disjoint").matrices(np.array(SHOWN))
    parts = []
    for frequency, matrix in zip(SHOWN, matrices, strict=True):
        basis = model.loadings_[np.abs(model.frequencies_ - min(frequency, 1 - frequency)).argmin()]
        in_support = np.isin(np.arange(len(regions)), model.support_[basis.any(axis=1)])
        labels = pd.DataFrame({"frequency": frequency, "region": regions, "in_support": in_support})
        parts.append(
            labels.join(pd.DataFrame(np.where(np.tri(len(regions)).T, np.abs(matrix), np.nan), columns=regions))
        )
    return pd.concat(parts, ignore_index=True)
