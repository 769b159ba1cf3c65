"""The threshold that projects magnitudes on to an ℓ1 ball."""

import numpy as np

from lagspec.kernels import kernel


def ball_threshold(magnitudes: np.ndarray, radius: float, weights: np.ndarray | None = None) -> float:
    """The least τ ≥ 0 with Σ w·max(m − τw, 0) ≤ radius, exactly and in expected linear time."""
    if weights is None:
        return _filter(magnitudes.flatten(), None, float(radius))
    bound = (weights > 0) & np.isfinite(weights)
    return _filter(magnitudes[bound] / weights[bound], weights[bound] ** 2, float(radius))


@kernel
def _filter(values: np.ndarray, masses: np.ndarray | None, radius: float) -> float:
    """Michelot's method: each pass gives a lower bound on τ and discards, in place, what lies under it."""
    size, threshold = len(values), 0.0
    while size:
        total = mass = 0.0
        for i in range(size):
            weight = 1.0 if masses is None else masses[i]
            total += weight * values[i]
            mass += weight
        threshold = (total - radius) / mass
        if threshold <= 0:
            return 0.0
        kept = np.uint64(0)
        for i in range(size):
            value = values[i]
            values[kept] = value
            if masses is not None:
                masses[kept] = masses[i]
            kept += np.uint64(value > threshold)
        if kept == size:
            break
        size = np.int64(kept)  # type: ignore[assignment]
    return threshold
