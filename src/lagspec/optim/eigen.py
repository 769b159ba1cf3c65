"""Eigenvectors of Gram matrices: all of them, or the leading ones of a matrix that changes little between calls."""

import numpy as np

DEGREE = 6  # of the Chebyshev filter


def eigenpairs(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Largest first."""
    values, vectors = np.linalg.eigh(gram)
    return values[::-1], vectors[:, ::-1]


def refined_eigenpairs(gram: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leading eigenpairs from those of a nearby matrix, by one Chebyshev-filtered subspace step.

    The polynomial damps every eigenvalue below the least one given. Unlike powers of the matrix, it separates
    the crowded eigenvalues at the edge of the noise, where a nuclear-norm threshold usually lies.
    """
    floor = max(float(values[-1]), 1e-6 * float(values[0]))
    shifted = np.multiply(gram, 4 / floor, dtype=float)
    shifted.flat[:: len(gram) + 1] -= 2
    # The leading directions may outgrow the last by ten digits at most, or rounding would lose those.
    degree = int(np.clip(23 / np.arccosh(max(2 * values[0] / floor - 1, 1.1)), 1, DEGREE))
    before = vectors.astype(float)
    basis = shifted @ before / 2
    for _ in range(degree - 1):
        before, basis = basis, shifted @ basis - before
    basis = np.linalg.qr(basis)[0].astype(gram.dtype)
    values, rotation = eigenpairs(basis.T @ (gram @ basis))
    return values, basis @ rotation


def largest_eigenvalue(gram: np.ndarray) -> float:
    """Exact for a small matrix; for a large one, Lanczos's estimate from 40 steps, good to about 0.1%."""
    if len(gram) <= 150:
        return float(np.linalg.eigvalsh(gram)[-1])
    vector = np.random.default_rng(0).standard_normal(len(gram)).astype(gram.dtype)
    basis, images = np.zeros((2, 40, len(gram)), gram.dtype)
    for k in range(len(basis)):
        for _ in range(2):
            vector = vector - (basis[:k].conj() @ vector) @ basis[:k]
            vector /= np.linalg.norm(vector) or 1
        basis[k] = vector
        vector = images[k] = gram @ vector
    return float(np.linalg.eigvalsh(basis.conj() @ images.T)[-1])
