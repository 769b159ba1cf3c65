import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec.robust.medians import GAUSSIAN_MEDIAN, column_quantiles, sample
from lagspec.robust.problem import Problem


def order_statistic(values, level):
    ordered = np.sort(values[~np.isnan(values)])
    return ordered[min(int(level * len(ordered)), len(ordered) - 1)] if len(ordered) else 0


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(1, 1), (13, 33), (200, 1100)])
def test_quantiles_are_order_statistics_to_one_percent(shape, order, rng):
    values = (rng.standard_cauchy(shape) * 10 ** rng.uniform(-20, 20, shape[1])).astype("f4", order=order)
    values[rng.random(shape) < rng.random(shape[1])] = np.nan
    divisors = rng.uniform(1, 5, shape[0])
    levels = rng.random(shape[1])
    found = column_quantiles(values, divisors, sample(shape[0]), levels, np.isfinite(values).sum(axis=0))
    expected = list(map(order_statistic, np.abs(values.T) / divisors, levels))
    assert_allclose(found, expected, rtol=0.008)


def test_a_column_that_the_sample_hardly_sees_is_read_whole(rng):
    values = rng.standard_normal((5000, 1), np.float32)
    values[sample(5000)] = np.nan
    found = column_quantiles(values, np.ones(5000), sample(5000), np.array([0.5]), np.array([5000 - 256]))
    assert found[0] == order_statistic(np.abs(values), 0.5)


@pytest.mark.parametrize("n_rows", [3, 41, 255])
def test_standard_units_are_medians_and_median_deviations(n_rows, rng):
    matrix = rng.exponential(size=(n_rows, 50))
    problem = Problem.of(matrix, 1e-7)
    centres = np.median(matrix, axis=0)
    assert_allclose(problem.centres, centres)
    assert_allclose(problem.units * GAUSSIAN_MEDIAN, np.median(np.abs(matrix - centres), axis=0))
