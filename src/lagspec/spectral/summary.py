"""A fit in words."""

import numpy as np

from lagspec.checks import counted, some
from lagspec.spectral.components import Components
from lagspec.spectral.decomposition import NO_COMMON_COMPONENT


def describe(components: Components, causal: bool) -> str:
    """The text of `DynamicPCA.summary`: one statement a line, without full stops."""
    n_series = len(components.names)
    if not components.labels:
        return f"DynamicPCA: 0 components of {n_series} series\n{NO_COMMON_COMPONENT.removesuffix('.')}"
    lags = f"filter lags ±{components.decoder.reach}"
    if causal:
        lags = f"causal filter lags 0 to {components.decoder.reach}"
    shares = components.variances / (components.total_variance or 1)
    each = ", ".join(f"{share:.1%}" for share in shares)
    lines = [
        f"DynamicPCA: {counted(len(shares), 'component')} on {len(components.support)} of {n_series} series",
        f"Lag cutoff {components.cutoff}, {components.n_frequencies} frequencies, {lags}",
        *_preparation(components),
        f"Variance explained in the sample: {shares.sum():.1%} of that of all series at all frequencies ({each})",
    ]
    return "\n".join(lines)


def _preparation(components: Components) -> list[str]:
    lines = []
    is_rescaled = components.scale != 1
    if np.mean(is_rescaled) > 1 / 2:
        lines.append("The series were standardised")
    elif is_rescaled.any():
        lines.append(f"Rescaled, as their units differ from the others': {some(components.names[is_rescaled])}")
    if components.has_own_means:
        lines.append("Each recording was centred on its own mean")
    if components.n_wild:
        lines.append(f"The fit and the variances leave out {counted(components.n_wild, 'wild value')}")
    if components.band is not None:
        low, high = components.band
        lines.append(f"Only the frequencies from {low:g} to {high:g} were fitted")
    return lines
