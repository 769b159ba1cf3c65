"""The papers' claims, each with the test that decides it from our tables."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

# n: (TPR, FAR, EE, total seconds), as printed in the slides
SLIDES = {
    "var_sparse": {
        "PGD": {1000: (79.49, 11.04, 0.476, 3.18), 1500: (83.45, 8.91, 0.396, 5.16), 2000: (85.82, 7.63, 0.350, 6.14)},
        "FNSL": {
            1000: (73.64, 14.19, 0.489, 75.59),
            1500: (78.43, 11.62, 0.417, 140.16),
            2000: (81.30, 10.07, 0.373, 183.79),
        },
    },
    "var_sparse_low_rank": {
        "AltPGD": {
            1500: (78.26, 11.70, 0.475, 19.16),
            2000: (81.06, 10.20, 0.421, 26.05),
            2500: (83.19, 9.05, 0.379, 32.27),
        },
        "FNSL": {
            1500: (71.18, 15.52, 0.486, 309.76),
            2000: (74.65, 13.65, 0.438, 436.46),
            2500: (77.49, 12.12, 0.399, 544.08),
        },
    },
}

# What we found, and whether the claim holds. None means that the grid is too small to tell.
Finding = tuple[str, bool | None]


@dataclass(frozen=True)
class Claim:
    """`item` names the figure or table; `test` takes the table of that name, or of the name `table`."""

    item: str
    claim: str
    paper: str
    test: Callable[[pd.DataFrame], Finding]
    table: str = ""


def claims(cohorts: list[str]) -> Iterator[Claim]:
    yield Claim(
        "dca_spectrum_error", "The error first falls with the cutoff, then rises", "a trade-off", _has_trade_off
    )
    yield Claim("dca_spectrum_error", "The best cutoff grows with log T", "almost linearly", _cutoff_grows)
    yield Claim("dca_subspace_distance", "CSOAP beats per-frequency PCA at every T", "consistently", _beats_pca)
    yield Claim("dca_subspace_distance", "CSOAP's distance falls as T grows", "falls", _falls_with_length)
    yield Claim("dca_information_loss", "DCA loses less than per-frequency PCA", "better", _beats_pca)
    yield Claim(
        "dca_information_loss", "DCA as printed is within 5% of the optimum at the least T", "close", _near_optimum
    )
    yield Claim("dca_information_loss", "The loss falls as d grows", "falls", _falls_with_dimension)
    for cohort in cohorts:
        spectrum, prediction = f"dca_adhd_spectrum_{cohort}", f"dca_adhd_prediction_{cohort}"
        yield Claim(
            spectrum, "A few rows of the spectrum are far larger (top 5% twice the median)", "a small share", _few_rows
        )
        if cohort != "aal116":
            yield Claim(spectrum, "Seeds 132 and 161 are in the support at all three frequencies", "both", _has_seeds)
        yield Claim(prediction, "Compressed data predict better than raw data", "better", partial(_predicts, "raw"))
        useful = "Compression extracts useful information: it beats the training mean (our test)"
        yield Claim(prediction, useful, "useful", partial(_predicts, "training mean"))
    for item in SLIDES:
        yield from _table_claims(item)
    for item, method in (("var_low_rank_convergence", "PGD"), ("var_sparse_low_rank_convergence", "AltPGD")):
        yield Claim(item, f"{method} converges linearly", "linear", _is_linear)
        yield Claim(item, "Errors collapse on the rescaled sample size (within 1.3× across d)", "aligned", _collapses)
    for problem in ("independent samples", "robust PCA"):
        yield Claim(
            "var_corollaries", f"Linear convergence for {problem}", "linear", partial(_is_linear, problem=problem)
        )
        yield Claim(
            "var_corollaries", f"Squared error falls as 1/n for {problem}", "slope −1", partial(_slope, problem)
        )
    yield Claim("var_corollaries", "Robust PCA contracts by 1/4 in each step", "0.25", _contracts)
    yield Claim(
        "var_sp500",
        "Returns show Granger effects: some edge survives at 10% FDR (our test)",
        "patterns drawn",
        _has_edges,
        "var_sp500_scores",
    )
    yield Claim(
        "highway", "AltPGD recovers the background: plain F1 is at least 0.82 (our test)", "a clean frame", _is_clean
    )


def _table_claims(item: str) -> Iterator[Claim]:
    (ours, rows), (_, rival) = SLIDES[item].items()
    for method, printed in SLIDES[item].items():
        for n, (tpr, _, ee, _) in printed.items():
            claim = f"{method} at n = {n}: TPR within 1.5 points and EE within 0.02"
            yield Claim(item, claim, f"TPR {tpr}, EE {ee:.3f}", partial(_matches, method, n, tpr, ee))
    fars = {n: row[1] for n, row in rows.items()}
    yield Claim(
        item, f"{ours}'s FAR, as defined, within 1.5 points", _span(fars.values(), ".1f"), partial(_far, ours, fars)
    )
    yield Claim(item, f"{ours} beats FNSL in TPR, FAR and EE at every n", "in all three", partial(_beats_fnsl, ours))
    ratios = [rival[n][3] / rows[n][3] for n in rows]
    yield Claim(
        item, f"Timing: {ours} is at least 10× faster than FNSL", f"{_span(ratios, '.0f')}×", partial(_faster, ours)
    )


def _span(values: Iterable[float], spec: str) -> str:
    numbers = np.array(list(values), float)
    return " to ".join(dict.fromkeys(format(number, spec) for number in (numbers.min(), numbers.max())))


def _means(table: pd.DataFrame, index: list[str], columns: str = "method") -> pd.DataFrame:
    return table.pivot_table("mean", index, columns)


def _has_trade_off(table: pd.DataFrame) -> Finding:
    errors = _means(table[(table["metric"] == "error") & (table["method"] == "as printed")], ["cutoff"], "d")
    return f"least at cutoff {_span(errors.idxmin(), '.0f')}", bool(
        errors.idxmin().between(1, errors.index.max() - 1).all()
    )


def _cutoff_grows(table: pd.DataFrame) -> Finding:
    best = table[table["metric"] == "best_cutoff"].groupby("T")["mean"].mean()
    if len(best) < 2:
        return "one T only", None
    slope, r = np.polyfit(np.log(best.index), best, 1)[0], np.corrcoef(np.log(best.index), best)[0, 1]
    return f"{slope:.2f} per unit of log T, correlation {r:.3f}", bool(r > 0.95)


def _beats_pca(table: pd.DataFrame) -> Finding:
    means = _means(table, ["d", "T"])
    ratios = means["DCA as printed"] / means["per-frequency PCA"]
    return f"{_span(ratios, '.2f')} of PCA's", bool((ratios < 1).all())


def _change(means: pd.DataFrame, name: str) -> Finding:
    ratios = means.iloc[-1] / means.iloc[0]
    found = f"× {_span(ratios, '.2f')} from {name} = {means.index[0]} to {means.index[-1]}"
    return (found, bool((ratios < 1).all())) if len(means) > 1 else (f"one {name} only", None)


def _falls_with_length(table: pd.DataFrame) -> Finding:
    return _change(_means(table[table["method"] == "DCA as printed"], ["T"], "d"), "T")


def _falls_with_dimension(table: pd.DataFrame) -> Finding:
    return _change(_means(table[table["method"] == "DCA as printed"], ["d"], "T"), "d")


def _near_optimum(table: pd.DataFrame) -> Finding:
    means = _means(table[table["T"] == table["T"].min()], ["d"])
    printed, default = (100 * (means[method] / means["optimum"] - 1) for method in ("DCA as printed", "DCA default"))
    return f"{_span(printed, '.1f')}% above; our default {_span(default, '.2f')}%", bool((printed <= 5).all())


def _few_rows(table: pd.DataFrame) -> Finding:
    ratios = []
    for _, rows in table.groupby("frequency"):
        upper = rows.drop(columns=["frequency", "region", "in_support"]).to_numpy()
        sizes = np.fmax(upper, upper.T).mean(axis=1)
        ratios.append(sizes[sizes >= np.quantile(sizes, 0.95)].mean() / np.median(sizes))
    return f"{_span(ratios, '.2f')}× the median row", bool(min(ratios) >= 2)


def _has_seeds(table: pd.DataFrame) -> Finding:
    hits = int(table.loc[table["region"].astype(int).isin([132, 161]), "in_support"].sum())
    return f"in {hits} of 6 places", hits == 6


def _predicts(rival: str, table: pd.DataFrame) -> Finding:
    errors = _means(table[table["metric"] == "overall"], ["sample"])
    found = [f"{row['DCA as printed']:.4g} against {row[rival]:.4g} ({sample})" for sample, row in errors.iterrows()]
    return "; ".join(found), bool((errors["DCA as printed"] < errors[rival]).all())


def _rows(table: pd.DataFrame, method: str) -> pd.DataFrame:
    return table[(table["d"] == 100) & (table["method"] == method)].set_index("n")


def _matches(method: str, n: int, tpr: float, ee: float, table: pd.DataFrame) -> Finding:
    if n not in (rows := _rows(table, method)).index:
        return "not in the grid", None
    row = rows.loc[n]
    return f"TPR {row['tpr']:.2f}, EE {row['ee']:.3f}", bool(
        abs(row["tpr"] - tpr) <= 1.5 and abs(row["ee"] - ee) <= 0.02
    )


def _far(method: str, printed: dict[int, float], table: pd.DataFrame) -> Finding:
    if (rows := _rows(table, method).filter(printed, axis=0)).empty:
        return "not in the grid", None
    found = f"{_span(rows['far'], '.1f')}; misses over true zeros are {_span(rows['misses_over_zeros'], '.1f')}"
    return found, bool(((rows["far"] - rows.index.map(printed)).abs() <= 1.5).all())


def _against_fnsl(method: str, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    indexed = table.set_index(["method", "d", "n"])
    return indexed.loc[method], indexed.loc["FNSL"]


def _beats_fnsl(method: str, table: pd.DataFrame) -> Finding:
    ours, rival = _against_fnsl(method, table)
    wins = {"TPR": ours["tpr"] > rival["tpr"], "FAR": ours["far"] < rival["far"], "EE": ours["ee"] < rival["ee"]}
    found = ", ".join(f"{name} in {won.sum()} of {len(won)} rows" for name, won in wins.items())
    return found, all(won.all() for won in wins.values())


def _faster(method: str, table: pd.DataFrame) -> Finding:
    ours, rival = _against_fnsl(method, table)
    ratios = rival["seconds"] / ours["seconds"]
    return f"{_span(ratios, '.1f')}×", bool((ratios >= 10).all())


def _is_linear(table: pd.DataFrame, problem: str | None = None) -> Finding:
    """Whether the log distance to the solution settles on a falling line: the later half of each trace is fitted."""
    rows = table[(table["metric"] == "distance_to_solution") & (table["low"] > 1e-4)]
    rows = rows if problem is None else rows[rows["problem"] == problem]
    lines = [line[len(line) // 2 :] for _, line in rows.groupby("n") if len(line) > 5]
    if not lines:
        return "too few iterations traced", None
    rates = [np.exp(np.polyfit(line["iteration"], np.log(line["mean"]), 1)[0]) for line in lines]
    fit = min(np.corrcoef(line["iteration"], np.log(line["mean"]))[0, 1] ** 2 for line in lines)
    return f"factor {_span(rates, '.2f')} a step, R² at least {fit:.3f}", bool(max(rates) < 0.95 and fit > 0.98)


def _contracts(table: pd.DataFrame) -> Finding:
    """The theorem bounds the error by ρᵏ times its first value, plus a floor, here taken as twice the last error."""
    rates = []
    for _, line in table[(table["metric"] == "error") & (table["problem"] == "robust PCA")].groupby("n"):
        errors = line["mean"].to_numpy()
        excess = np.maximum(errors[1:] - 2 * errors[-1], 0) / errors[0]
        rates.append(np.max(excess ** (1 / np.arange(1, len(errors)))))
    return f"the least ρ that fits is {_span(rates, '.2f')}", bool(max(rates) <= 0.25)


def _collapses(table: pd.DataFrame) -> Finding:
    lines = [
        np.log(line[["rescaled_n", "mean"]].sort_values("rescaled_n").to_numpy().T)
        for _, line in table[table["metric"] == "squared_error"].groupby("d")
    ]
    low, high = max(x[0] for x, _ in lines), min(x[-1] for x, _ in lines)
    if len(lines) < 2 or low > high:
        return "the curves do not overlap", None
    ratio = np.exp(np.ptp([np.interp(np.linspace(low, high, 20), x, y) for x, y in lines], axis=0).max())
    return f"within {ratio:.2f}×", bool(ratio <= 1.3)


def _slope(problem: str, table: pd.DataFrame) -> Finding:
    errors = table[(table["metric"] == "squared_error") & (table["problem"] == problem)].groupby("n")["mean"].mean()
    if len(errors) < 2:
        return "one n only", None
    slope = np.polyfit(np.log(errors.index), np.log(errors), 1)[0]
    return f"slope {slope:.2f} on log axes (within 0.25 counts)", bool(abs(slope + 1) <= 0.25)


def _has_edges(table: pd.DataFrame) -> Finding:
    edges, tests = table["edges"].sum(), table["tests"].sum()
    return f"{edges:.0f} of {tests:.0f} tests; out-of-sample R² {_span(table['r2'], '+.4f')}", bool(edges > 0)


def _is_clean(table: pd.DataFrame) -> Finding:
    f1 = table[table["mask"] == "plain"].set_index("method")["f1"]
    return f"F1 {f1['AltPGD']:.3f}; the temporal median has {f1['temporal median']:.3f}", bool(f1["AltPGD"] >= 0.82)
