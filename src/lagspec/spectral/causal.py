"""Components that use no later row: one-sided dynamic principal components (Peña, Smucler and Yohai 2019).

A score is a combination of its own row alone, ζₜ = Aᴴxₜ, and the series are rebuilt from present and past scores,
xₜ ≈ Σ Bₕ ζₜ₋ₕ. Alternating least squares minimises the error over A and B. The best scores lean on the series that
move first, as their past then explains those that follow.

Everything here works on lag covariances Γₕ = E[xₜ₊ₕ xₜᴴ] of shape (n_lags, n_series, n_series).
"""

from dataclasses import replace

import numpy as np

from lagspec.optim.eigen import eigenpairs
from lagspec.spectral.bases import dense_bases, with_fixed_phase
from lagspec.spectral.filters import Filter
from lagspec.spectral.selection import LEAST_GAIN, N_FOLDS, part, thirds
from lagspec.spectral.spectrum import Spectrum, adjoint
from lagspec.spectral.stretches import spaced

LONGEST_LAG = 64  # the regression on past scores grows with the cube of its lags
MOST_REGRESSORS = 256  # lags times components, for the same reason
DIRECTIONS_PER_COMPONENT = 6  # a factor at six different delays takes six ordinary principal components
DIRECTION_RANGE = (16, 48)  # a few directions cost nothing, and many would let the scores fit noise
PATIENCE = 2  # doublings of the lags that may gain nothing, as a long delay shows only once it is reached
ALWAYS_TRIED = 16  # lags
TOLERANCE = 1e-5  # of the explained variance; a round that gains less ends the iteration
MOST_ROUNDS = 50
TRIAL_ROUNDS = 8  # show which start leads to the deepest minimum
RANDOM_STARTS = 8
SMALL_SYSTEM = (
    100  # unknowns in A; with more components than that allows, each start is costly and the minima are close
)
RIDGE = 1e-9  # of a system's mean diagonal, so that dependent series leave it solvable


def causal_filters(spectrum: Spectrum, n_components: int) -> tuple[Filter, Filter, np.ndarray]:
    """One-sided filters, with as many lags as held-out rows reward.

    Parameters
    ----------
    spectrum : Spectrum
        Of the support. Its cutoff is the most lags to try; at 0 the result is ordinary PCA.
    n_components : int

    Returns
    -------
    encoder : Filter
        With the one lag 0. Its scores are uncorrelated.
    decoder : Filter
        With the lags from 0 up, and of unit norm for each component.
    variances : ndarray, shape (n_components,)
        Those of the scores, largest first.
    """
    spectrum = replace(spectrum, pairs="all")
    most_lags = min(spectrum.cutoff, LONGEST_LAG, MOST_REGRESSORS // n_components)
    n_lags = _choose_lags(spectrum, n_components, most_lags)
    weights, taps, covariance = _fit(spectrum, n_components, n_lags)

    # Any mixture of the scores explains as much. Take the one that is ordinary PCA's when there are no lags.
    values, vectors = eigenpairs(covariance)
    root = vectors * np.sqrt(np.maximum(values, RIDGE * values[0] + np.finfo(float).tiny))
    stacked = taps.reshape(-1, n_components) @ root
    left, sizes, right = np.linalg.svd(stacked, full_matrices=False)
    columns = with_fixed_phase(left)
    phases = np.sum(left.conj() * columns, axis=0)
    weights = weights @ adjoint(np.linalg.inv(root)) @ adjoint(right) * sizes * phases
    encoder = Filter(weights[None], np.zeros(1, int))
    decoder = Filter(columns.reshape(taps.shape), np.arange(n_lags + 1))
    return encoder, decoder, sizes**2


def _choose_lags(spectrum: Spectrum, n_components: int, most_lags: int) -> int:
    """Double the lags while the error in held-out thirds of the rows falls."""
    if not most_lags or spectrum.n_times < N_FOLDS * (most_lags + 1):
        return 0
    folds = thirds(spectrum.n_times)
    splits = [(part(spectrum, folds != fold), part(spectrum, folds == fold)) for fold in range(N_FOLDS)]
    directions = [_directions(training, n_components) for training, _ in splits]
    candidates = sorted({0, *np.minimum(2 ** np.arange(most_lags.bit_length() + 1), most_lags)})
    best = 0
    most_explained = -np.inf
    for n_lags in candidates:
        explained = 0.0
        for (training, test), basis in zip(splits, directions, strict=True):
            weights, taps, _ = _fit(training, n_components, n_lags, basis)
            rebuilt = Filter(taps, np.arange(n_lags + 1)).reconstruct(test.x @ weights.conj(), test.starts)
            explained += np.linalg.norm(test.x) ** 2 - np.linalg.norm(test.x - rebuilt) ** 2
        if explained - LEAST_GAIN * abs(explained) > most_explained:
            best = n_lags
            most_explained = explained
        if n_lags >= max(ALWAYS_TRIED, best * 2**PATIENCE):
            break
    return int(best)


def _directions(spectrum: Spectrum, n_components: int) -> np.ndarray:
    """The leading ordinary principal components, among whose mixtures the scores are sought."""
    count = max(int(np.clip(DIRECTIONS_PER_COMPONENT * n_components, *DIRECTION_RANGE)), n_components)
    basis = dense_bases(replace(spectrum, cutoff=0), np.zeros(1), min(count, spectrum.n_series))[0]
    return basis.real if spectrum.is_real else basis


def _fit(
    spectrum: Spectrum, n_components: int, n_lags: int, directions: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A, the stack of Bₕ, and the scores' covariance."""
    if directions is None:
        directions = _directions(spectrum, n_components)
    reduced = replace(spectrum, x=spectrum.x @ directions.conj(), cutoff=n_lags)
    covariances = reduced.covariances
    trials = [_alternate(covariances, start, TRIAL_ROUNDS) for start in _starts(covariances, n_components)]
    mixture, _ = max(trials, key=lambda trial: trial[1])
    mixture, _ = _alternate(covariances, mixture, MOST_ROUNDS)

    scores = reduced.x @ mixture.conj()
    x, _ = spaced(spectrum.x, spectrum.starts, n_lags)
    scores, _ = spaced(scores, spectrum.starts, n_lags)
    cross = np.hstack([x[lag:].T @ scores[: len(x) - lag].conj() for lag in range(n_lags + 1)]) / spectrum.n_times
    gram = _score_gram(covariances, mixture)
    return directions @ mixture, _regression(cross, gram, n_components), gram[:n_components, :n_components]


def _starts(covariances: np.ndarray, n_components: int) -> list[np.ndarray]:
    """Values of A to start from, as the error has local minima.

    They are ordinary PCA's; the directions of the largest one-step surprises, which belong to the series that move
    first; and a few at random.
    """
    n_lags, n_series, _ = covariances.shape
    static = np.eye(n_series, n_components)
    if n_lags == 1:
        return [static]
    predictable = covariances[1] @ _solve(covariances[0], adjoint(covariances[1]))
    _, surprises = eigenpairs(covariances[0] - predictable)
    n_random = RANDOM_STARTS if static.size <= SMALL_SYSTEM else 0
    at_random = np.random.default_rng(0).standard_normal((n_random, n_series, n_components))
    return [static, surprises[:, :n_components], *at_random]


def _alternate(covariances: np.ndarray, weights: np.ndarray, n_rounds: int) -> tuple[np.ndarray, float]:
    """Improve A from this start. Return it, and the variance that it explains."""
    n_lags, n_series, _ = covariances.shape
    n_components = weights.shape[1]
    two_sided = np.concatenate([adjoint(covariances[:0:-1]), covariances])
    explained = 0.0
    for _ in range(n_rounds):
        cross = covariances @ weights
        taps = _regression(np.hstack(list(cross)), _score_gram(covariances, weights), n_components)
        previous = explained
        explained = float(np.vdot(taps, cross).real)
        if explained - previous <= TOLERANCE * explained:
            break
        # The normal equations for A are Σₖ Γₖ A Pₖ = Σₕ Γₕᴴ Bₕ, with Pₖ = Σₕ Bₕᴴ Bₕ₊ₖ.
        stacked = taps.reshape(-1, n_components)
        overlaps = np.array(
            [adjoint(stacked[: (n_lags - k) * n_series]) @ stacked[k * n_series :] for k in range(n_lags)]
        )
        both_ways = np.concatenate([adjoint(overlaps[:0:-1]), overlaps])
        system = np.tensordot(two_sided, both_ways, (0, 0)).transpose(0, 3, 1, 2)
        target = np.sum(adjoint(covariances) @ taps, axis=0)
        solution = _solve(system.reshape(target.size, target.size), target.reshape(-1, 1))
        weights = np.linalg.qr(solution.reshape(n_series, n_components)).Q
    return weights, explained


def _score_gram(covariances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The covariance matrix of the stacked scores ζₜ, ζₜ₋₁, …"""
    own = adjoint(weights) @ covariances @ weights
    two_sided = np.concatenate([adjoint(own[:0:-1]), own])
    lags = np.arange(len(own))
    blocks = two_sided[lags[None, :] - lags[:, None] + lags[-1]]
    return blocks.transpose(0, 2, 1, 3).reshape(len(own) * weights.shape[1], -1)


def _regression(cross: np.ndarray, gram: np.ndarray, n_components: int) -> np.ndarray:
    """The stack of Bₕ, from the series' covariances with the stacked scores."""
    slopes = adjoint(_solve(gram, adjoint(cross)))
    return slopes.reshape(len(cross), -1, n_components).transpose(1, 0, 2)


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    ridge = RIDGE * np.trace(matrix).real / len(matrix) + np.finfo(float).tiny
    return np.linalg.solve(matrix + ridge * np.eye(len(matrix)), right)
