"""A fitted VAR in words."""

import numpy as np
import pandas as pd

from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Structure
from lagspec.var.fitted import Fit


def summarize(fit: Fit, names: pd.Index) -> str:
    design, coef = fit.design, total(fit.parts)
    targets = design.masked(design.lagged(0))
    variance = np.square(design.masked(targets - targets.sum(axis=0) / design.counts.clip(1))).sum(axis=0)
    unexplained = np.square(fit.residuals / design.spread).sum(axis=0)[variance > 0] / variance[variance > 0]
    lines = [f"VAR with {design.lags} lag(s): {len(names)} series, {len(design.rows)} usable rows"]
    lines += [_describe(b, part) for b, part in zip(fit.blocks, fit.parts, strict=False)] or ["Least squares"]
    lines.append(f"Spectral radius {fit.spectral_radius:.3f}: {'stable' if fit.spectral_radius < 1 else 'UNSTABLE'}")
    if len(unexplained):
        lines.append(f"In-sample R²: median {1 - np.median(unexplained):.3f}, best {1 - unexplained.min():.3f}")
    if fit.blocks:
        lines.append(f"Solver: {'converged' if fit.converged else 'DID NOT CONVERGE'} in {fit.n_iter} iterations")
    sizes = np.abs(coef).ravel()
    strongest = np.argpartition(-sizes, min(5, sizes.size - 1))[:5]
    if sizes.any():
        lines.append("Largest coefficients, in the data's units (not tests; see network):")
    for position in sorted(strongest[sizes[strongest] > 0], key=lambda k: -sizes[k]):
        target, lag, source = np.unravel_index(position, (len(names), design.lags, len(names)))
        lines.append(f"  {names[source]} → {names[target]}, lag {lag + 1}: {fit.coefs[lag, target, source]:+.4g}")
    return "\n".join(lines)


def _describe(block: Structure, part: np.ndarray) -> str:
    setting = f"alpha {block.alpha:.4g}" if block.radius is None else f"radius {block.radius:.4g}"
    weights = np.ones(1) if block.weights is None else block.weights
    notes = [setting, *["reweighted"] * bool(np.isinf(weights).any()), *["some free"] * bool((weights == 0).any())]
    if isinstance(block, LowRank):
        size = f"rank {block.rank(part)}"
    else:
        size = f"{np.count_nonzero(part)} of {part.size} coefficients are non-zero"
    return f"{type(block).__name__} ({', '.join(notes)}): {size}"
