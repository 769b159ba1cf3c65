"""The slides' own method, and the radii that it is told."""

from collections.abc import Sequence

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.stopping import Solution
from lagspec.optim.structures import Structure


def pgd(loss: LeastSquares, balls: Sequence[Structure], tol: float = 1e-6) -> Solution:
    """Run the slides' Algorithm 1 or 2, with the step 1/λ_max in place of the 1/κ_max that no user knows.

    Parameters
    ----------
    loss : LeastSquares
        λ_max is the largest eigenvalue of its Gram matrix.
    balls : sequence of Structure
        One structure with a radius for PGD, or two for AltPGD.
    tol : float
        The objective's relative distance from its limit at which to stop.

    Returns
    -------
    Solution
    """
    step = 1 / np.linalg.eigvalsh(loss.gram)[-1]
    return proximal_gradient(loss, balls, step=step, accelerate=False, tol=tol)


def true_balls(structures: Sequence[Structure], parts: Sequence[np.ndarray]) -> list[Structure]:
    """Each of the `structures`, with the norm of its true matrix in `parts` as its radius."""
    return [structure.replace(radius=structure.norm(part)) for structure, part in zip(structures, parts, strict=True)]
