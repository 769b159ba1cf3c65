"""The backtest's part of the VAR's section: whether the model beats plain baselines, and by more than chance."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.checks import counted
from lagspec.plots.style import COLOURS, panels, plain
from lagspec.report.section import Section
from lagspec.var.scores import FDR, Backtest

METHODS = {"var": "this VAR", "mean": "the mean", "last": "the last value", "ar": "each series' own autoregression"}
NEGLIGIBLE_GAIN = 0.0005  # it rounds to 0.0%
SIGNIFICANCE = 0.05
# Among more series than this, one that makes more than this share of the error hides how the others fare.
FEW_SERIES = 5
DOMINANT_SHARE = 0.3
MOST_NAMED_BARS = 40


def show_backtest(page: Section, backtest: Backtest | str, has_exog: bool, row_name: str) -> dict[str, str]:
    """Add the backtest, or the cause for which there is none. Return a sentence on each series' gain, by its name."""
    page.heading("Against plain baselines")
    if isinstance(backtest, str):
        page.finding("It could not be compared with plain baselines.")
        page.text(f"No backtest: {backtest}", warning=True)
        return {}
    gains = backtest.gains().dropna(subset="gain")
    page.text(
        f"Each of the last {len(backtest.errors['var']):,} rows was forecast by models that were fitted and tuned on "
        "earlier rows only. A gain is the share of the AR's squared error that the VAR saves."
    )
    if has_exog:
        page.text("Each forecast was given the true exogenous values of its row.")
    if len(gains):
        _findings(page, backtest, gains, row_name)
        caption = (
            f"Each series' gain, {counted(backtest.horizon, row_name)} ahead. Dark bars are beyond chance, "
            f"by Diebold and Mariano's test at a false-discovery rate of {FDR:.0%}."
        )
        by_horizon = {horizon: backtest.at(horizon).gains() for horizon in backtest.all_errors}
        page.figure("gains", _plot_gains(gains), caption, pd.concat(by_horizon, names=["horizon", "series"]))

    by_series = backtest.by_series.rename_axis("series")
    shares = by_series["var"].dropna() / by_series["var"].sum()
    if len(shares) > FEW_SERIES and shares.max() > DOMINANT_SHARE:
        page.text(f"{shares.idxmax()} alone makes {shares.max():.0%} of the average error below; see the medians.")
    caption = (
        "Each series' squared error is divided by its variance: scaled_mse is the average of these, and median "
        "the middle one. Lower is better. r2 is the share of the mean's error that a method saves."
    )
    page.table("backtest", backtest.scores.rename(METHODS), caption)
    page.table("backtest_by_series", by_series, "The same for each series.", shown=0)
    page.table("backtest_by_horizon", backtest.by_horizon, "The same for each number of rows ahead.", shown=0)
    return {row.Index: _own_gain(row.gain, row.beyond_chance) for row in gains.itertuples()}


def _findings(page: Section, backtest: Backtest, gains: pd.DataFrame, row_name: str) -> None:
    is_better = gains["gain"] > 0
    verdict = _verdict(backtest, "autoregression (AR) of each series by itself", row_name)
    n_better = (is_better & gains["beyond_chance"]).sum()
    n_worse = (~is_better & gains["beyond_chance"]).sum()
    page.finding(
        f"{verdict} It is better for {is_better.sum()} of {len(gains)} series. By more than chance, "
        f"it is better for {n_better or 'none'} and worse for {n_worse or 'none'}."
    )
    for horizon in backtest.all_errors:
        if horizon != backtest.horizon and backtest.at(horizon).errors["var"].notna().any(axis=None):
            page.finding(_verdict(backtest.at(horizon), "AR", row_name))
    for rival in ("mean", "last"):
        gain, p_value = backtest.overall_gain("var", rival)
        if gain < 0 and p_value < SIGNIFICANCE:
            page.finding(f"Simply taking {METHODS[rival]} does better than the VAR.")


def _verdict(backtest: Backtest, rival: str, row_name: str) -> str:
    gain, p_value = backtest.overall_gain()
    opening = f"{counted(backtest.horizon, row_name)} ahead, on rows that it had not seen, the VAR"
    if abs(gain) < NEGLIGIBLE_GAIN:
        return f"{opening} ties with the {rival}."
    size = f"its squared error is {_comparison(gain)} on average"
    if np.isnan(p_value):
        return f"{opening} cannot be told from the {rival} on so few rows, though {size}."
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    if p_value >= SIGNIFICANCE:
        return f"{opening} does not clearly differ from the {rival}: {size}, which may be chance ({evidence})."
    outcome = "beats" if gain > 0 else "loses to"
    return f"{opening} {outcome} the {rival}: {size} ({evidence})."


def _own_gain(gain: float, is_beyond_chance: bool) -> str:
    certainty = "beyond chance" if is_beyond_chance else "within chance"
    return f"In the backtest its error was {_comparison(gain)} than the AR's, {certainty}."


def _comparison(gain: float) -> str:
    direction = "lower" if gain > 0 else "higher"
    return f"{abs(gain):.1%} {direction}"


def _plot_gains(gains: pd.DataFrame) -> Figure:
    gains = gains.sort_values("gain", ascending=False)
    places = np.arange(len(gains))
    figure, (axes,) = panels(1, size=(np.clip(2 + len(gains) / 3, 4, 9), 3.2))
    colours = np.where(gains["gain"] > 0, COLOURS[0], COLOURS[1])
    opacities = np.where(gains["beyond_chance"], 1, 0.35)
    if len(gains) <= MOST_NAMED_BARS:
        axes.bar(places, 100 * gains["gain"], color=list(zip(colours, opacities, strict=True)))
        axes.set_xticks(places, [plain(name, 14) for name in gains.index], rotation=90, fontsize=8)
    else:  # one outline for each colour, as bars thinner than a pixel leave false gaps
        for colour, opacity in sorted(set(zip(colours, opacities, strict=True))):
            heights = 100 * gains["gain"].where((colours == colour) & (opacities == opacity), 0)
            axes.stairs(heights, fill=True, color=colour, alpha=opacity, linewidth=0)
        axes.set_xticks([])
    axes.axhline(0, color="grey", linewidth=0.6)
    axes.set(ylabel="gain on the AR (%)", xlabel=f"{len(gains)} series, best first")
    return figure
