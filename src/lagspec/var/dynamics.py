"""What follows from a VAR's coefficients, an array of shape (lags, n_series, n_series)."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array


def stacked(coefs: np.ndarray) -> np.ndarray | csr_array:
    """[A₁ … A_lags], sparse if that makes products faster."""
    matrix = coefs[0] if len(coefs) == 1 else np.hstack(list(coefs))
    if matrix.size > 2**15 and np.count_nonzero(nonzero := matrix != 0) < 0.04 * matrix.size:
        rows, columns = np.divmod(np.flatnonzero(nonzero), matrix.shape[1])
        return csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)
    return matrix


def run(coefs: np.ndarray, history: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Continue x_t = Σ A_l x_{t−l} + inputs_t from `history`. A last axis of `inputs` runs over paths."""
    lags, matrix = len(coefs), stacked(coefs)
    start = history[-lags:] if inputs.ndim == 2 else np.repeat(history[-lags:, :, None], inputs.shape[2], axis=2)
    path = np.concatenate([start, inputs])
    for t in range(lags, len(path)):
        path[t] += matrix @ path[t - lags : t][::-1].reshape(-1, *inputs.shape[2:])
    return path[lags:]


def complete(coefs: np.ndarray, history: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The history with each missing value replaced by its one-step prediction. Its first `lags` rows are whole."""
    lags, matrix, path = len(coefs), stacked(coefs), history.copy()
    for t in np.flatnonzero(np.isnan(path).any(axis=1)):
        path[t] = np.where(np.isnan(path[t]), matrix @ path[t - lags : t][::-1].ravel() + inputs[t], path[t])
    return path


def responses(coefs: np.ndarray, impact: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    """Φ_h @ impact for h = 0 … steps, with Φ the moving-average matrices (Lütkepohl 2005, section 2.1.2)."""
    matrix, n_series = stacked(coefs), coefs.shape[1]
    recent = deque([impact], maxlen=len(coefs))
    yield impact
    for _ in range(steps):
        state = recent[0] if len(recent) == 1 else np.concatenate(recent)
        recent.appendleft((matrix if len(recent) == len(coefs) else matrix[:, : n_series * len(recent)]) @ state)
        yield recent[0]


def impact_matrix(factor: np.ndarray, kind: str, shocks: np.ndarray) -> np.ndarray:
    """The immediate effect of a shock to each listed series, when the noise covariance is factor·factorᵀ."""
    if kind == "unit":
        return (np.arange(len(factor))[:, None] == shocks).astype(float)
    spread = np.linalg.norm(factor, axis=1)
    unit = factor / np.where(spread > 0, spread, 1)[:, None]
    if kind == "generalized":  # Pesaran and Shin (1998)
        return factor @ unit[shocks].T
    correlation = unit @ unit.T
    np.fill_diagonal(correlation, 1)
    try:
        return spread[:, None] * np.linalg.cholesky(correlation)[:, shocks]
    except np.linalg.LinAlgError:
        raise ValueError(
            "The residuals are collinear (fewer rows than series, or duplicate series), so their shocks "
            "cannot be orthogonalised. Use kind='generalized'."
        ) from None


def spectral_radius(coefs: np.ndarray) -> float:
    """The largest modulus among the companion matrix's eigenvalues; to about 1% past 600 of them."""
    lags, n_series, _ = coefs.shape
    if lags * n_series <= 600:
        companion = np.eye(lags * n_series, k=-n_series)
        companion[:n_series] = np.hstack(list(coefs))
        return float(np.abs(np.linalg.eigvals(companion)).max())
    # The growth rate of a free run. Arnoldi's method is slow here, as the eigenvalues crowd a circle.
    matrix, state, growth = stacked(coefs), np.random.default_rng(0).standard_normal(lags * n_series), []
    for _ in range(400):
        state = np.append(matrix @ state, state[:-n_series])
        if not (norm := np.linalg.norm(state)):
            return 0.0
        state /= norm
        growth.append(np.log(norm))
    return float(np.exp(np.mean(growth[100:])))
