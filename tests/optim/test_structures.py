import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from lagspec import VAR, GroupSparse, LowRank, Sparse
from lagspec.optim.structures import as_structures
from lagspec.optim.threshold import ball_threshold

SHAPE = (4, 8)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, SHAPE)
LABELS = np.random.default_rng(2).integers(0, 5, SHAPE)
SECTORS = np.array([0, 1, 0, 1])


def group_norm(labels):
    return lambda z: sum(cp.norm(z[labels == label]) for label in np.unique(labels))


ORACLES = {
    "l1": (Sparse(), lambda z: cp.sum(cp.abs(z))),
    "weighted l1": (Sparse(weights=WEIGHTS), lambda z: cp.sum(cp.multiply(WEIGHTS, cp.abs(z)))),
    "pairs": (GroupSparse(), group_norm(np.tile(np.arange(16).reshape(4, 4), 2))),
    "sectors": (GroupSparse(groups=SECTORS), group_norm(np.tile(2 * SECTORS[:, None] + SECTORS, 2))),
    "entries": (GroupSparse(groups=LABELS), group_norm(LABELS)),
    "nuclear": (LowRank(), cp.normNuc),
}
structures = st.sampled_from([structure for structure, _ in ORACLES.values()])


@st.composite
def pairs_of_matrices(draw):
    """Real or complex, at any scale, and with ties and zeros."""
    rng, scale = np.random.default_rng(draw(st.integers(0, 999))), 10.0 ** draw(st.integers(-6, 6))
    x = rng.standard_normal((2, *SHAPE)) + (1j * rng.standard_normal((2, *SHAPE)) if draw(st.booleans()) else 0)
    return scale * (x.round() if draw(st.booleans()) else x)


@given(structures, pairs_of_matrices(), st.floats(0, 1.5))
def test_projection_is_feasible_idempotent_non_expansive_and_optimal(structure, matrices, share):
    x, y = matrices
    radius, slack = share * structure.norm(x), 1e-7 * np.linalg.norm(x)
    near_x, near_y = structure.project(x, radius), structure.project(y, radius)
    assert structure.norm(near_x) <= radius + slack
    assert_allclose(structure.project(near_x, radius), near_x, atol=slack)
    assert np.linalg.norm(near_x - near_y) <= np.linalg.norm(x - y) + slack
    # The residual supports the ball at the projection.
    assert radius * structure.dual_norm(x - near_x) <= np.vdot(x - near_x, near_x).real + slack * np.linalg.norm(x)


@pytest.mark.parametrize("name", ORACLES)
def test_projection_and_prox_match_cvxpy(name, rng):
    (structure, norm), x, z = ORACLES[name], rng.standard_normal(SHAPE), cp.Variable(SHAPE)
    cp.Problem(cp.Minimize(cp.sum_squares(z - x)), [norm(z) <= 3]).solve(cp.CLARABEL)
    assert_allclose(structure.project(x, 3), z.value, atol=2e-4)
    cp.Problem(cp.Minimize(cp.sum_squares(z - x) / 2 + 0.7 * norm(z))).solve(cp.CLARABEL)
    assert_allclose(structure.prox(x, 0.7), z.value, atol=2e-4)


def test_threshold_matches_the_sorting_method(rng):
    values = rng.exponential(size=5000) ** 3
    means = (np.cumsum(np.sort(values)[::-1]) - 40) / np.arange(1, 5001)
    assert ball_threshold(values, 40) == pytest.approx(means.max(), rel=1e-12)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_nuclear_prox_matches_the_svd(shape, rng):
    x = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    left, values, right = np.linalg.svd(x, full_matrices=False)
    assert_allclose(LowRank().prox(x, 7), left * np.maximum(values - 7, 0) @ right, atol=1e-12)


def test_weight_zero_is_free_and_infinity_is_held_at_zero():
    structure, x = Sparse(weights=[[0, 1, np.inf]]), np.array([[5.0, 5, 5]])
    assert_allclose(structure.prox(x, 1), [[5, 4, 0]])
    assert_allclose(structure.project(x, 2), [[5, 2, 0]])
    assert_allclose(structure.project(x, 99), [[5, 5, 0]])


def test_structures_follow_scikit_learn():
    model = clone(VAR(Sparse(alpha=1) + LowRank())).set_params(structure__second__radius=2)
    assert repr(model.structure) == "Sparse(alpha=1) + LowRank(radius=2)"
    assert clone(VAR(Sparse())).set_params(structure__alpha=0.5).structure.alpha == 0.5


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        (Sparse(alpha=1, radius=1), "not both"),
        (Sparse(alpha=-1), "at least 0"),
        (Sparse(alpha=1, weights=[1, 2]), "shape"),
        (GroupSparse(alpha=1, groups=[1, 2]), "label for each"),
        (LowRank(alpha=1, weights=[3, 2, 1]), "must not decrease"),
        ("spares", "Unknown structure"),
    ],
)
def test_bad_structures_are_named(structure, message, rng):
    with pytest.raises(ValueError, match=message):
        VAR(structure).fit(rng.standard_normal((30, 3)))


@pytest.mark.parametrize(
    "given",
    [
        Sparse(alpha=0.1) + LowRank(),
        [Sparse(alpha=0.1), LowRank()],
        [Sparse(alpha=0.1), "low-rank"],
        {"sparse": {"alpha": 0.1}, "low-rank": None},
    ],
    ids=str,
)
def test_every_way_to_ask_gives_the_same_structures(given):
    assert repr(as_structures(given)) == "[Sparse(alpha=0.1), LowRank()]"


@pytest.mark.parametrize(
    ("given", "message"),
    [("sparse+lowrank", "Unknown structure 'lowrank'"), ({"sparse": 0.1}, "mapping"), ({"sparse": {"a": 1}}, "alpha")],
)
def test_a_wrong_name_or_setting_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        as_structures(given)
