"""How strongly, and how early, each series takes part in each component."""

import numpy as np
import pandas as pd

from lagspec.spectral.components import Components


def loading_table(components: Components, frequency: float | None) -> pd.DataFrame:
    """The table of `DynamicPCA.loadings`, which describes it."""
    names = components.names[components.support].to_flat_index()
    tables = []
    for k, label in enumerate(components.labels):
        at = _position(components, k, frequency)
        found = components.frequencies[at]
        vector = components.eigenvectors[at, :, k]
        phase = np.angle(vector)
        table = {
            "component": label,
            "series": names,
            "frequency": found,
            "strength": np.abs(vector),
            "phase": phase,
            "lead": phase / (2 * np.pi * found) if found else np.nan,
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def _position(components: Components, k: int, frequency: float | None) -> int:
    """The place on the grid at which component k is described."""
    if frequency is not None:
        return int(np.abs(components.frequencies - frequency).argmin())
    # No lead shows at frequency 0 or at half the sampling rate.
    cycles = components.frequencies / components.sampling_rate
    visibility = np.abs(np.sin(2 * np.pi * cycles)) ** 0.5
    return int((components.eigenvalues[:, k] * visibility).argmax())
