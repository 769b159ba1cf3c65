"""Which simulations and datasets each table and figure of the papers comes from."""

from collections.abc import Iterator
from itertools import product
from typing import Any

Config = dict[str, Any]

TRIALS = {
    "dca_cutoff_error": "dca_spectrum:error_by_cutoff",
    "dca_best_cutoff": "dca_spectrum:best_cutoff",
    "dca_accuracy": "dca_accuracy:on_paper_model",
    "dca_delays_by_d": "dca_accuracy:on_delayed_model",
    "dca_delays_by_T": "dca_accuracy:on_delayed_model",
    "var_sparse": "var_tables:sparse",
    "var_sparse_low_rank": "var_tables:sparse_low_rank",
    "fnsl_pilot": "var_tables:pilot",
    "var_low_rank_convergence": "var_convergence:low_rank",
    "var_sparse_low_rank_convergence": "var_convergence:sparse_low_rank",
    "var_corollaries": "var_convergence:corollaries",
    "var_tuning": "var_tuning:against_oracle",
}
BENCHMARKS = {
    "given_alpha": "lasso:given_alpha",
    "given_radius": "balls:given_radius",
    "low_rank": "balls:given_radius",
    "self_tuned": "lasso:self_tuned",
    "dynamic_pca": "components:dynamic",
    "robust_pca": "components:robust",
}
AXES = ("d", "T", "n")

# Each simulated figure's table: its simulations, and the metrics that it keeps if not all
CURVES: dict[str, tuple[list[str], list[str] | None]] = {
    "dca_spectrum_error": (["dca_cutoff_error", "dca_best_cutoff"], None),
    "dca_subspace_distance": (["dca_accuracy"], ["distance"]),
    "dca_information_loss": (["dca_accuracy"], ["loss"]),
    "dca_delayed_loadings": (["dca_delays_by_d", "dca_delays_by_T"], None),
    "var_low_rank_convergence": (["var_low_rank_convergence"], None),
    "var_sparse_low_rank_convergence": (["var_sparse_low_rank_convergence"], None),
    "var_corollaries": (["var_corollaries"], None),
    "var_tuning": (["var_tuning"], None),
}
COMPARISONS = ("var_sparse", "var_sparse_low_rank")
SUMMARIES = {**CURVES, **{name: ([name], None) for name in (*COMPARISONS, "fnsl_pilot")}}


def batches(simulation: Config) -> Iterator[str]:
    """A label such as d100_n1000/1-25 for each job of a simulation. Slurm jobs would split one at a comma."""
    axes, size = [axis for axis in AXES if axis in simulation], simulation["batch"]
    for values in product(*(simulation[axis] for axis in axes)):
        point = "_".join(f"{axis}{value}" for axis, value in zip(axes, values, strict=True))
        for first in range(1, simulation["trials"] + 1, size):
            yield f"{point}/{first}-{min(first + size - 1, simulation['trials'])}"


def batch_settings(config: Config, name: str, point: str, first: str, last: str) -> Config:
    """The arguments of `run_batch`. They leave out the grid, so that a new point reruns no other."""
    constants = {
        key: value for key, value in config["simulations"][name].items() if key not in (*AXES, "trials", "batch")
    }
    values = {part[0]: int(part[1:]) for part in point.split("_")}
    identity = {"name": name, "seed": config["seed"], "first": int(first), "last": int(last), "point": values}
    return {"trial": f"lagspec.studies.{TRIALS[name]}", **identity, **dict(sorted(constants.items()))}


def real_figures(config: Config) -> dict[str, list[str]]:
    """The figures of real data, by the source that they need."""
    figures = {
        cohort: [f"dca_adhd_spectrum_{cohort}", f"dca_adhd_prediction_{cohort}"] for cohort in config["adhd"]["cohorts"]
    }
    figures.get("power264", []).append("dca_adhd_compression")
    return {**figures, "yahoo" if config["sp500_source"] == "yahoo" else "sp500": ["var_sp500"], "highway": ["highway"]}


def drawn_by(figure: str) -> str:
    """The function that draws a figure; those of all cohorts share one."""
    is_cohorts = figure.startswith(("dca_adhd_spectrum_", "dca_adhd_prediction_"))
    module = "dca_figures" if figure.startswith("dca_") else "var_figures"
    return f"lagspec.report.{module}:{figure.rpartition('_')[0] if is_cohorts else figure}"
