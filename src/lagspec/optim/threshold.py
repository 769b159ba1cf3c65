"""The threshold that projects magnitudes on to an ℓ1 ball."""

import numpy as np

from lagspec.kernels import kernel


def ball_threshold(magnitudes: np.ndarray, radius: float, weights: np.ndarray | None = None) -> float:
    """The least τ ≥ 0 with Σ w·max(m − τw, 0) ≤ radius, exactly and in expected linear time (Michelot 1986).

    Parameters
    ----------
    magnitudes : ndarray
        The numbers m ≥ 0, in any shape.
    radius : float
    weights : ndarray of the same shape, optional
        The numbers w, 1 by default. Magnitudes with a weight of zero or infinity take up none of the radius.

    Returns
    -------
    float
    """
    if weights is None:
        return _filter(magnitudes.flatten(), None, float(radius))
    counted = (weights > 0) & np.isfinite(weights)
    return _filter(magnitudes[counted] / weights[counted], weights[counted] ** 2, float(radius))


@kernel
def _filter(values: np.ndarray, masses: np.ndarray | None, radius: float) -> float:
    """Each pass gives a lower bound on τ and discards, in place, what lies under it."""
    size = len(values)
    threshold = 0.0
    while size:
        moment = 0.0
        total_mass = 0.0
        for i in range(size):
            mass = 1.0
            if masses is not None:
                mass = masses[i]
            moment += mass * values[i]
            total_mass += mass
        threshold = (moment - radius) / total_mass
        if threshold <= 0:
            return 0.0
        # Every value is copied, and only a kept one is counted: a branch here could not be predicted.
        n_kept = np.uint64(0)
        for i in range(size):
            value = values[i]
            values[n_kept] = value
            if masses is not None:
                masses[n_kept] = masses[i]
            n_kept += np.uint64(value > threshold)
        if n_kept == size:
            break
        size = np.int64(n_kept)  # type: ignore[assignment]
    return threshold
