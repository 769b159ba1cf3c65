"""A fitted VAR in words, and warnings about its data."""

import warnings

import numpy as np

from lagspec.checks import DataWarning, counted, some
from lagspec.optim.structures import Auto, LowRank, Structure
from lagspec.unit_roots import warn_about_unit_roots
from lagspec.var.auto.dense import AVERAGE, OWN_LAGS, RIDGE
from lagspec.var.design import own_lags
from lagspec.var.estimate import Estimate
from lagspec.var.gaps import usable_rows
from lagspec.var.selection.result import Candidate

LISTED_COEFFICIENTS = 5
CHOICES = {
    "": "a few effects, with all others exactly zero",
    OWN_LAGS: "each series' own autoregression, as no other series helps",
    RIDGE: "each series' own past, plus many weak effects of the others",
    AVERAGE: "each series' own past, plus the average of a sparse and a dense fit of the others' effects",
}


def summarize(estimate: Estimate) -> str:
    """What was fitted and how well, in a few lines."""
    design = estimate.design
    solved = estimate.solved
    process = estimate.process
    lines = [f"VAR with {counted(design.lags, 'lag')}: {design.n_series} series, {len(design.rows)} usable rows"]
    lines += _describe_structures(estimate)
    if estimate.terms.names:
        lines.append(f"The series have {estimate.terms.describe()}")
    if estimate.levels is not None:
        lines.append(f"Each of the {len(estimate.levels)} recordings has its own mean")
    lines.append(f"Spectral radius {process.spectral_radius:.3f}: {'stable' if process.is_stable else 'UNSTABLE'}")
    explained = _explained(estimate)
    if len(explained):
        lines.append(f"In-sample R²: median {np.median(explained):.3f}, best {explained.max():.3f}")
    if solved.structures:
        lines.append(f"Solver: {'converged' if solved.converged else 'DID NOT CONVERGE'} in {solved.n_iter} iterations")
    return "\n".join(lines + _largest_coefficients(estimate))


def warn_about_data(estimate: Estimate) -> None:
    """Say what a VAR could fit, but not as the user may expect: gaps, and series that wander."""
    design = estimate.design
    if design.missing is not None:
        n_lost = len(usable_rows(len(design.values), design.starts, None, design.lags)) - len(design.rows)
        warnings.warn(
            f"{design.missing.sum()} values are missing, in {some(estimate.names[design.missing.any(axis=0)])}. "
            f"{n_lost} rows were unusable; each series was fitted on the others at which it is observed.",
            DataWarning,
            stacklevel=3,
        )
    now = design.masked(design.lagged(0))
    before = design.masked(design.lagged(1))
    warn_about_unit_roots(now, before, design.counts, estimate.names)


def _describe_structures(estimate: Estimate) -> list[str]:
    solved = estimate.solved
    if not solved.structures:
        return ["Least squares"]
    selection = solved.selection
    lines = []
    if selection is not None and selection.baseline is not None:
        lines.append(
            f"Chosen: {_in_words(selection.chosen)}{_gain(selection.chosen, selection.baseline, selection.scored_by)}"
        )
    if solved.design.unclipped is not None:
        n_clipped = int(np.count_nonzero(solved.design.unclipped != solved.design.values))
        lines.append(f"The fit clipped {counted(n_clipped, 'outlying value')}")
    if solved.design.weights is not None:
        lines.append("Rows count less where the series were volatile, or where their behaviour has since drifted")
    is_reweighted = selection is not None and len(selection.chosen.alphas) > 1
    for structure, part in zip(solved.structures, estimate.parts, strict=True):
        if isinstance(structure, Auto) and structure.own_start:
            continue
        shown = structure.members[0] if isinstance(structure, Auto) and structure.members else structure
        lines.append(_describe(shown, part, ["reweighted"] if is_reweighted else []))
    return lines


def _in_words(chosen: Candidate) -> str:
    if chosen.n_factors:
        return f"a few effects between series, found after taking out {counted(chosen.n_factors, 'common factor')}"
    return CHOICES[chosen.name]


def _gain(chosen: Candidate, baseline: Candidate, scored_by: str) -> str:
    if chosen is baseline:
        return ""
    change = np.expm1(chosen.score - baseline.score)
    side = "below" if change < 0 else "above"
    return f". In tuning, judged by {scored_by}, its squared error is {abs(change):.1%} {side} each series' own AR's"


def _describe(structure: Structure, part: np.ndarray, notes: list[str]) -> str:
    setting = f"alpha {structure.alpha:.4g}" if structure.radius is None else f"radius {structure.radius:.4g}"
    details = [setting, *notes]
    if structure.weights is not None and (structure.weights == 0).any():
        details.append("some coefficients not penalised")
    if isinstance(structure, LowRank):
        size = f"rank {structure.rank(part)}"
    else:
        size = f"{np.count_nonzero(part)} of {part.size} coefficients are non-zero"
    return f"{type(structure).__name__} ({', '.join(details)}): {size}"


def _explained(estimate: Estimate) -> np.ndarray:
    """The R² of each series that varies."""
    design = estimate.design
    targets = design.masked(design.lagged(0))
    means = targets.sum(axis=0) / design.counts.clip(1)
    total = np.square(design.masked(targets - means)).sum(axis=0)
    left = np.square(estimate.residuals / design.spread).sum(axis=0)
    return 1 - left[total > 0] / total[total > 0]


def _largest_coefficients(estimate: Estimate) -> list[str]:
    sizes = np.abs(np.where(own_lags(estimate.design.shape), 0, estimate.coef)).ravel()
    if not sizes.any():
        return []
    names = estimate.names
    largest = np.argpartition(-sizes, min(LISTED_COEFFICIENTS, sizes.size - 1))[:LISTED_COEFFICIENTS]
    lines = ["Largest effects between series, in the data's units (not tests; see network):"]
    for position in sorted(largest[sizes[largest] > 0], key=lambda position: -sizes[position]):
        target, lag, source = np.unravel_index(position, (len(names), estimate.design.lags, len(names)))
        lines.append(f"  {names[source]} → {names[target]}, lag {lag + 1}: {estimate.coefs[lag, target, source]:+.4g}")
    return lines
