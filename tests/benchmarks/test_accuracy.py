"""Each accuracy study, on its first case, against what theory or a rival says that it should find."""

import pytest

from lagspec.benchmarks import accuracy
from lagspec.pipeline.config import load_config


def means(name, trials=1, position=0):
    case = load_config({})["accuracy"][name]["cases"][position]
    table = accuracy.run_cases(f"{accuracy.__name__}:{name}", name, trials, [case])
    assert (table["trials"] == trials).all()
    return case, table.set_index("metric")["mean"]


def test_the_sparse_error_lies_between_the_oracles_and_the_cross_validated_lassos():
    case, found = means("sparse_error")
    # Least squares on the true support errs by about 1/√n in each entry, and no entry is above 0.6.
    assert case["n"] ** -0.5 / 0.6 / 2 < found["ee"] < 0.25
    assert found["sampled_ee"] < found["lasso_cv_ee"] < 0.5


def test_the_low_rank_error_is_near_that_of_counting_parameters():
    case, found = means("low_rank_error")
    n_parameters = case["rank"] * (2 * case["d"] - case["rank"])
    expected = (n_parameters / case["n"]) ** 0.5 / (0.7 * case["rank"] ** 0.5)
    assert found["self-tuned"] == pytest.approx(expected, rel=0.3)
    assert found["self-tuned"] < found["true radii"] < 0.8


def test_the_rates_of_inference_are_the_nominal_ones():
    _, found = means("inference", trials=5)
    assert 0.02 < found["fdr"] < 0.15
    assert found["power"] > 0.95
    assert found["coverage"] == pytest.approx(0.95, abs=0.02)


def test_given_sizes_find_the_support_and_nearly_the_least_loss():
    _, found = means("components")
    assert found["loss_over_optimum"] == pytest.approx(1, abs=0.01)
    assert found["support_f1"] == 1


def test_recovery_is_exact_without_noise_and_errs_in_proportion_to_it():
    assert means("recovery")[1]["error"] < 1e-5
    case, found = means("recovery", position=3)
    # A rank of 10 has 4% as many parameters as the matrix has entries, so about a fifth of the noise remains.
    assert found["error"] == pytest.approx(0.2 * case["noise"] / 10**0.5, rel=0.5)
