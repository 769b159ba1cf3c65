"""Geweke's (1984) conditional measure of Granger causality, by frequency.

The measure compares a process with the same process less one source, which is no finite VAR. Barnett and Seth (2015)
get it exactly from a Kalman filter. Here the filter's state is only the source's own lags, as all other series are
seen, so a source costs one Riccati equation of side `lags`, however many series there are.
"""

import numpy as np

MOST_DOUBLINGS = 50  # each doubles the rows that the filter has seen
SETTLED = 1e-14  # a relative change of the filter's covariance below this is rounding


def conditional_granger(coefs: np.ndarray, precision: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """The measure from each series to each other one, given all the rest.

    Parameters
    ----------
    coefs : array, shape (lags, n_series, n_series)
        Of series that are scaled to noise of unit variance.
    precision : array, shape (n_series, n_series)
        The inverse of the noise's correlation matrix.
    cycles : array, shape (n_frequencies,)
        In cycles per row.

    Returns
    -------
    array, shape (n_frequencies, n_series, n_series)
        `[f, i, j]` is from j to i, in nats. The diagonal is zero.
    """
    lags, n_series, _ = coefs.shape
    weighted = precision @ coefs
    shifts = np.exp(2j * np.pi * cycles)[:, None, None] * np.eye(lags)
    by_source = np.zeros((n_series, len(cycles), n_series))
    for source in range(n_series):
        effects = coefs[:, :, source].T
        is_target = np.count_nonzero(effects, axis=1) > 0
        is_target[source] = False
        if not is_target.any():
            continue
        covariance, transition = _hidden_lags(effects, weighted[:, :, source].T, source, precision[source, source])
        effects = effects[is_target]
        # Without the source, a target's forecast error is white noise of this variance...
        variance = 1 + np.einsum("il,il->i", effects @ covariance, effects)
        # ...of which this part, at each frequency, stems from the target's own noise.
        feedback = np.linalg.solve(shifts - transition, (transition @ covariance)[None])
        own = 1 - np.einsum("fil,il->fi", effects @ feedback, effects)
        by_source[source][:, is_target] = np.log(variance / np.abs(own) ** 2).clip(0)
    return by_source.transpose(1, 2, 0)


def _hidden_lags(
    effects: np.ndarray, weighted: np.ndarray, source: int, own_precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """The error in estimating a source's lags from the past of all other series: its covariance and its transition.

    `effects` holds the source's coefficients, shape (n_series, lags), and `weighted` is the precision times that.
    """
    lags = effects.shape[1]
    # The other series reveal the part of the source's noise that is correlated with theirs; this is what is left.
    dynamics = np.eye(lags, k=-1)
    dynamics[0] = weighted[source] / own_precision
    noise = np.zeros((lags, lags))
    noise[0, 0] = 1 / own_precision
    information = effects.T @ weighted - np.outer(weighted[source], weighted[source]) / own_precision
    covariance = _riccati(dynamics, information, noise)
    return covariance, dynamics @ np.linalg.inv(np.eye(lags) + covariance @ information)


def _riccati(dynamics: np.ndarray, information: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The P for which P = F·P·(I + G·P)⁻¹·Fᵀ + Q, by doubling (Anderson and Moore 1979, section 6.7)."""
    covariance = noise
    for _ in range(MOST_DOUBLINGS):
        damping = np.linalg.inv(np.eye(len(noise)) + covariance @ information)
        change = dynamics @ damping @ covariance @ dynamics.T
        information = information + dynamics.T @ information @ damping @ dynamics
        dynamics = dynamics @ damping @ dynamics
        covariance = covariance + change
        if np.abs(change).max() <= SETTLED * np.abs(covariance).max():
            break
    return covariance
