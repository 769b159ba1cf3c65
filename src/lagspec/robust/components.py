"""Which components stand above the noise: finding new ones in the residuals, and dropping those that have faded."""

import numpy as np

from lagspec.optim.eigen import NEGLIGIBLE_EIGENVALUE, eigenpairs
from lagspec.robust.problem import EXACT_MARGIN, Factors, Problem
from lagspec.robust.regression import gram_root
from lagspec.robust.residuals import Residuals, Scales

# The directions in which the residuals are searched at first.
LEAST_PROBES = 12
# With a guess of the rank, they are this many for each component.
SPARE_PROBES = 1.1
# The search widens by this factor when more than this share of the probes have found a component.
MOSTLY_FOUND = 0.85
WIDENING = 4
# A bold search also takes components down to this share of the edge, if the last is this many times the next.
BOLD_SHARE = 0.5
BOLD_GAP = 1.5
# The residuals of a row with more leverage than this say too little about its noise to be scaled up any further.
LARGEST_LEVERAGE = 0.8
# A component is unseen if the entries that have weight hold under this share of the energy that they would by chance.
UNSEEN = 0.05
# So many alternations find the direction that the weighted entries see least.
UNSEEN_STEPS = 4


def noise_edge(row_energies: np.ndarray, column_energies: np.ndarray) -> float:
    """A level that the singular values of independent noise stay under (Bandeira and van Handel 2016).

    It is the norm of the largest row plus that of the largest column, so no single row or column can pass it.

    Parameters
    ----------
    row_energies, column_energies : ndarray
        The sum of squares of each row and of each column of the noise.

    Returns
    -------
    float
    """
    return float(row_energies.max() ** 0.5 + column_energies.max() ** 0.5)


def before_fitting(energies: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The energies of the noise in each row, from those of what is left of it once an orthonormal basis is fitted."""
    leverages = np.vecdot(basis, basis)
    return energies / (1 - np.minimum(leverages, LARGEST_LEVERAGE))


class Search:
    """The search for components in the residuals, whose probes carry over from one sweep to the next.

    `strongest_left` is the largest singular value that the last search found under its edge. Only the search
    of a start is bold, since the whole matrix will judge what it finds.
    """

    def __init__(self, shape: tuple[int, ...], likely_rank: float, is_bold: bool) -> None:
        self.rng = np.random.default_rng(0)
        self.probes = np.empty((min(shape), 0), np.float32)
        self.n_probes = max(int(SPARE_PROBES * likely_rank), LEAST_PROBES)
        self.strongest_left = 0.0
        self.is_bold = is_bold

    def extend(
        self, factors: Factors, residuals: Residuals, bases: tuple[np.ndarray, np.ndarray], edge: float, room: int
    ) -> Factors:
        """Add the components that stand out of the weighted residuals.

        Parameters
        ----------
        factors : Factors
        residuals : Residuals
            After weighing.
        bases : pair of ndarray
            Orthonormal bases of the factors, from `standard_bases`.
        edge : float
            The singular value that a component must pass.
        room : int
            The most components to add.

        Returns
        -------
        Factors
        """
        scales = residuals.scales
        # The probes lie along the matrix's shorter side.
        is_tall = residuals.values.shape[0] > residuals.values.shape[1]
        pulls = residuals.values.T if is_tall else residuals.values
        short, long = (basis.astype(np.float32) for basis in (bases[::-1] if is_tall else bases))

        # What lies along the present components is for their own steps to remove.
        def to_long(vectors: np.ndarray) -> np.ndarray:
            return _without(long, pulls.T @ vectors)

        def to_short(vectors: np.ndarray) -> np.ndarray:
            return _without(short, pulls @ vectors)

        # One step of subspace iteration (Halko, Martinsson and Tropp 2011)
        n_probes = min(self.n_probes, min(pulls.shape) - factors.n_components)
        probes = self.probes[:, :n_probes]
        if probes.shape[1] < n_probes:
            fresh = self.rng.random((len(pulls), n_probes - probes.shape[1]), np.float32) - 0.5
            probes = np.hstack([probes, to_short(to_long(_without(short, fresh)))])
        probes = probes.astype(float)
        images = to_long(_without(short, (probes @ gram_root(probes)[1]).astype(np.float32)))
        energies, turn = eigenpairs(images.T @ images)
        n_resolved = np.count_nonzero(energies > NEGLIGIBLE_EIGENVALUE * energies[0])
        new_long = images @ (turn[:, :n_resolved] / np.sqrt(energies[:n_resolved]))
        new_short = to_short(new_long)
        values = np.sqrt(np.vecdot(new_short.T, new_short.T))
        order = values.argsort()[::-1]
        values = values[order]

        n_passed = int(np.count_nonzero(values > edge))
        if n_passed and self.is_bold:
            # Components that are not yet fitted raise the edge themselves, and would pass it a sweep later.
            stands_apart = values[:-1] > np.maximum(BOLD_GAP * values[1:], BOLD_SHARE * edge)
            n_passed = int(np.max(1 + stands_apart.nonzero()[0], initial=n_passed))
        n_found = min(n_passed, room)
        self.strongest_left = float(values[n_passed:].max(initial=0))
        self.probes = new_short[:, order[n_found:]]
        self.n_probes = max(n_probes - n_found, LEAST_PROBES)
        if n_found > MOSTLY_FOUND * n_probes:
            self.n_probes = WIDENING * n_probes
        if not n_found:
            return factors
        new_short = new_short[:, order[:n_found]] * (pulls.size / residuals.row_weights.sum())
        new_long = new_long[:, order[:n_found]]
        new_left, new_right = (new_long, new_short) if is_tall else (new_short, new_long)
        return Factors(
            np.hstack([factors.left, new_left * scales.rows[:, None]]),
            np.hstack([factors.right, new_right * scales.columns[:, None]]),
        )


def principal(factors: Factors, scales: Scales) -> tuple[Factors, np.ndarray]:
    """The same matrix by its singular vectors, once each entry is divided by its scale.

    Returns
    -------
    factors : Factors
        The left vectors are orthonormal and have mean zero, and the right ones are orthogonal, after that division.
    values : ndarray of shape (n_components,)
        The singular values, largest first.
    """
    if not factors.n_components:
        return factors, np.empty(0)
    weights = scales.rows**-2
    means = weights @ factors.left[:, 1:] / weights.sum()
    offsets = factors.right[:, 0] + factors.right[:, 1:] @ means
    left = factors.left[:, 1:] - means
    right = factors.right[:, 1:]
    left_root, left_inverse = gram_root(left / scales.rows[:, None])
    right_root, right_inverse = gram_root(right / scales.columns[:, None])
    left_turn, values, right_turn = np.linalg.svd(left_root @ right_root.T)
    left = left @ (left_inverse @ left_turn)
    right = right @ (right_inverse @ (right_turn.T * values))
    return Factors(np.column_stack([factors.left[:, 0], left]), np.column_stack([offsets, right])), values


def without_negligible(factors: Factors, problem: Problem) -> Factors:
    """The factors less the components that are hardly above the tolerance and are left from the early sweeps."""
    if not factors.n_components:
        return factors
    negligible = EXACT_MARGIN * problem.matrix.size**0.5
    # A lower bound on the singular values settles the usual case, in a fraction of the time of finding them.
    left_inverse = gram_root(factors.left / problem.row_sizes[:, None])[1]
    right_inverse = gram_root(factors.right[:, 1:] / problem.goals[:, None])[1]
    if np.linalg.norm(right_inverse.T @ left_inverse[1:, 1:]) * negligible < 1:
        return factors
    factors, values = principal(factors, Scales(problem.row_sizes, problem.goals, 0.0))
    return factors.leading(int(np.count_nonzero(values > negligible)))


def standard_bases(factors: Factors, scales: Scales, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal bases from what `principal` returned: the left with the ones, and the right without the offsets."""
    left = factors.left / scales.rows[:, None]
    left[:, 0] /= np.linalg.norm(left[:, 0])
    right = factors.right[:, 1:] / scales.columns[:, None] / np.maximum(values, np.finfo(float).tiny)
    return left, right


def without_unseen(factors: Factors, scales: Scales, weights: np.ndarray) -> Factors:
    """The factors less the components that live only on outliers and missing entries.

    Nothing in the data fixes the size of such a component, so it is given the size that lowers the rank, by
    Wedderburn's formula.

    Parameters
    ----------
    factors : Factors
    scales : Scales
    weights : ndarray of shape (n_rows, n_columns)

    Returns
    -------
    Factors
    """
    if not factors.n_components:
        return factors
    factors, values = principal(factors, scales)
    left, right = standard_bases(factors, scales, values)
    seen = np.sum(np.square(left[:, 1:]) * (weights @ np.square(right, dtype=weights.dtype)), axis=0)
    right_mix = np.eye(len(values))[seen.argmin()]
    for _ in range(UNSEEN_STEPS):
        _, left_mix = _least_seen(left, weights, right @ right_mix)
        share, right_mix = _least_seen(right, weights.T, left @ left_mix)
    if share > UNSEEN * weights.mean():
        return factors
    # The unseen direction, in the coordinates of the factors' own columns
    left_mix[0] /= np.linalg.norm(1 / scales.rows)
    right_mix = right_mix / values
    removed = np.outer(factors.right[:, 1:] @ right_mix, left_mix) / (right_mix @ left_mix[1:])
    lowered, _ = principal(Factors(factors.left, factors.right - removed), scales)
    return without_unseen(lowered.leading(factors.n_components - 1), scales, weights)


def _least_seen(basis: np.ndarray, weights: np.ndarray, partner: np.ndarray) -> tuple[float, np.ndarray]:
    """The least weighted energy of (basis @ mix) partnerᵀ over unit vectors `mix`, and the vector that has it."""
    exposure = weights @ np.square(partner, dtype=weights.dtype)
    values, vectors = eigenpairs(basis.T @ (basis * exposure[:, None]))
    return float(values[-1]), vectors[:, -1]


def _without(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors - basis @ (basis.T @ vectors)
