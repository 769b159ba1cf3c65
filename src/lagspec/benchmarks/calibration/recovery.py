"""Robust PCA and the video masks: what they recover with no settings, and whether they say so when they cannot."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning

from lagspec.benchmarks.calibration.scenario import Promise, Scenario
from lagspec.robust.background import estimate_background
from lagspec.robust.estimator import RobustPCA
from lagspec.robust.masks import foreground_masks

Generator = np.random.Generator
Change = Callable[[np.ndarray, Generator], np.ndarray]

EXACT = 1e-5  # the relative error, in the worst column, that counts as exact recovery
NOISE = 0.1
# Under noise, a matrix counts as recovered within this multiple of the error of least squares told the outliers.
NOISY_EXCESS = 2
ERROR_SIZE = 50  # gross errors are up to this large; the entries' standard deviation is the root of the rank


def unchanged(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    """The matrix as it is."""
    return matrix


@dataclass(frozen=True)
class Design:
    """A product of Gaussian factors, and what befalls it.

    Attributes
    ----------
    shape : tuple of int
    rank : int
    errors, missing : float
        The shares of entries that are off by a uniform gross error, and that are NaN.
    condition : float
        The ratio of the strongest factor to the weakest.
    reshape, damage : callable
        They change the true matrix, and then the observed one.
    is_noisy : bool
        Whether `damage` adds noise of scale NOISE.
    """

    shape: tuple[int, int]
    rank: int
    errors: float = 0.0
    missing: float = 0.0
    condition: float = 1.0
    reshape: Change = unchanged
    damage: Change = unchanged
    is_noisy: bool = False

    def draw(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The true low-rank matrix, and the observed one."""
        left = rng.standard_normal((self.shape[0], self.rank)) * np.geomspace(1, 1 / self.condition, self.rank)
        truth = self.reshape(left @ rng.standard_normal((self.rank, self.shape[1])), rng)
        matrix = truth + (rng.random(self.shape) < self.errors) * rng.uniform(-ERROR_SIZE, ERROR_SIZE, self.shape)
        matrix[rng.random(self.shape) < self.missing] = np.nan
        return truth, self.damage(matrix, rng)


def recover(design: Design, rng: Generator) -> dict[str, float]:
    """One fit. "recovery" is 1 if it is right and says so, and "silent failure" is 1 if it is wrong and does not."""
    truth, matrix = design.draw(rng)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fit = RobustPCA().fit(matrix)
    errors = np.linalg.norm(np.nan_to_num(fit.low_rank_ - truth), axis=0)
    if design.is_noisy:
        n_parameters = design.rank * sum(design.shape)
        least_error = NOISE * (n_parameters / (1 - design.errors) / (1 - design.missing)) ** 0.5
        is_right = np.linalg.norm(errors) <= NOISY_EXCESS * least_error
    else:
        sizes = np.linalg.norm(truth, axis=0)
        # A column of zeros has no size of its own.
        is_right = (errors <= EXACT * np.where(sizes > 0, sizes, sizes.mean())).all()
    return {"recovery": float(is_right and fit.converged_), "silent failure": float(fit.converged_ and not is_right)}


def _one_large_column(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    matrix[:, 0] *= 100
    return matrix


def _own_units(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return matrix * 10 ** rng.uniform(-4, 4, matrix.shape[1])


def _own_levels(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    matrix[:, :3] += 1000
    return matrix


def _heavy_factors(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return rng.standard_t(2, (len(matrix), 5)) @ rng.standard_t(2, (5, matrix.shape[1]))


def _sparse_factors(matrix: np.ndarray, rng: Generator, rank: int = 3, zeros: float = 0.7) -> np.ndarray:
    left, right = (np.abs(rng.standard_normal((n, rank))) * (rng.random((n, rank)) > zeros) for n in matrix.shape)
    return left @ right.T


def _three_communities(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return matrix * np.kron(np.eye(3), np.ones((len(matrix) // 3, matrix.shape[1] // 3)))


def _fill_value(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    matrix = matrix.astype(np.float32)
    matrix[3, 4] = 9.97e36
    return matrix


def _same_error(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return matrix + 5 * (rng.random(matrix.shape) < 0.3)


def _dropouts(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return np.where(rng.random(matrix.shape) < 0.3, 0, matrix)


def _block(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    matrix[20:110, 30:120] = rng.uniform(10, ERROR_SIZE, (90, 90))
    return matrix


def _stuck_sensors(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    for column in matrix.T[::2]:
        first = rng.integers(len(column))
        column[first : first + len(column) // 4] = 20
    return matrix


def _late_starts(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    for column in matrix.T[10:]:
        column[: rng.integers(int(0.85 * len(column)))] = np.nan
    return matrix


def _gaussian_noise(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return matrix + NOISE * rng.standard_normal(matrix.shape)


def _cauchy_noise(matrix: np.ndarray, rng: Generator) -> np.ndarray:
    return matrix + NOISE / 2 * rng.standard_cauchy(matrix.shape)


RECOVERABLE = {
    "500 × 500, rank 10, 18% errors": Design((500, 500), 10, 0.18),
    "500 × 500, rank 10, 35% errors": Design((500, 500), 10, 0.35),
    "200 × 200, rank 5, 15% errors": Design((200, 200), 5, 0.15),
    "200 × 200, rank 5, 35% errors": Design((200, 200), 5, 0.35),
    "300 × 100, rank 3, 35% errors": Design((300, 100), 3, 0.35),
    "200 × 200, rank 30, 10% errors": Design((200, 200), 30, 0.1),
    "50% missing": Design((300, 100), 3, missing=0.5),
    "70% missing": Design((300, 100), 3, missing=0.7),
    "70% missing, 5% errors": Design((300, 100), 3, 0.05, 0.7),
    "series that start late": Design((300, 100), 3, damage=_late_starts),
    "one column × 100": Design((300, 100), 3, reshape=_one_large_column),
    "units from 1e-4 to 1e4": Design((300, 100), 3, 0.1, reshape=_own_units),
    "three columns at a level of 1000": Design((300, 100), 3, 0.1, reshape=_own_levels),
    "one float32 fill value": Design((300, 100), 3, damage=_fill_value),
    "2000 × 12, clean": Design((2000, 12), 3),
    "2000 × 12, clean, rank 6": Design((2000, 12), 6),
    "200 × 200, clean, rank 130": Design((200, 200), 130),
    "condition number 1e5, 20% errors": Design((300, 300), 8, 0.2, condition=1e5),
    "heavy-tailed factors": Design((300, 200), 5, 0.1, reshape=_heavy_factors),
    "factors with 70% zeros": Design((300, 200), 3, 0.05, reshape=_sparse_factors),
    "three separate communities": Design((150, 150), 1, reshape=_three_communities),
    "30% of entries off by +5": Design((300, 300), 5, damage=_same_error),
    "30% of entries set to zero": Design((300, 200), 5, damage=_dropouts),
    "a 90 × 90 block of errors": Design((300, 300), 5, 0.05, damage=_block),
    "sensors stuck for a quarter of the time": Design((400, 100), 3, damage=_stuck_sensors),
    "Gaussian noise, 20% errors": Design((300, 200), 5, 0.2, damage=_gaussian_noise, is_noisy=True),
    "800 × 800, 30% of entries off by +5": Design((800, 800), 5, damage=_same_error),
    "800 × 800, 50% missing, 10% errors": Design((800, 800), 8, 0.1, 0.5),
    "800 × 800, condition number 1000, 10% errors": Design((800, 800), 20, 0.1, condition=1e3),
    "Cauchy noise": Design((300, 200), 5, damage=_cauchy_noise, is_noisy=True),
}
# Here most fits fail, and must say so.
TOO_HARD = {
    "60% errors": Design((200, 200), 5, 0.6),
    "200 × 200, rank 60, 20% errors": Design((200, 200), 60, 0.2),
    "200 × 200, rank 60, condition number 100, 30% errors": Design((200, 200), 60, 0.3, condition=100),
    "95% missing": Design((300, 100), 3, missing=0.95),
    "2000 × 12, 15% errors": Design((2000, 12), 3, 0.15),
}


def clip(
    rng: Generator,
    n_frames: int = 60,
    shape: tuple[int, ...] = (72, 96),
    side: int = 16,
    brightness: int = 30,
    light: float = 0.0,
    shake: float = 0.0,
    waves: float = 0.0,
    black: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate a square that jumps about a textured scene, with noise of standard deviation 3.

    Parameters
    ----------
    rng : Generator
    n_frames : int
    shape : tuple of int
        A frame's height and width, and its colours if it has any.
    side, brightness : int
        The square's. A side of 0 leaves the scene empty.
    light : float
        The share by which the light swings.
    shake : float
        The standard deviation of the camera's shifts, in pixels.
    waves : float
        The standard deviation of ripples on the lower half of the scene.
    black : float
        The share of the width that is a black bar.

    Returns
    -------
    frames : ndarray of uint8, of shape (n_frames, *shape)
    truth : ndarray of bool, of shape (n_frames, height, width)
    """
    height, width = shape[:2]
    bar = int(black * width)
    scene = 140 + 150 * ndimage.gaussian_filter(rng.standard_normal(shape), 2)
    frames = np.empty((n_frames, *shape), np.uint8)
    truth = np.zeros((n_frames, height, width), bool)
    for k in range(n_frames):
        frame = scene * (1 + light * np.sin(k / 7))
        if shake:
            frame = ndimage.shift(frame, np.pad(rng.normal(0, shake, 2), (0, len(shape) - 2)), mode="reflect")
        if waves:
            frame[height // 2 :] += waves * rng.standard_normal(frame[height // 2 :].shape)
        top = rng.integers(height - side)
        left = rng.integers(bar, width - side)
        truth[k, top : top + side, left : left + side] = True
        frame[truth[k]] = brightness
        frame += 3 * rng.standard_normal(shape, np.float32)
        frame[:, :bar] = 0
        frames[k] = frame.clip(0, 255)
    return frames, truth


def mask(rng: Generator, **settings: Any) -> dict[str, float]:
    """One clip's masks: their "F1", or the share of "false foreground" if the scene is empty."""
    frames, truth = clip(rng, **settings)
    found = foreground_masks(frames, estimate_background(frames))
    if not truth.any():
        return {"false foreground": float(found.mean())}
    return {"F1": 2 * float(np.sum(found & truth)) / float(found.sum() + truth.sum())}


CLIPS: dict[str, dict[str, Any]] = {
    "a still scene": {},
    "light that swings by 35%": {"light": 0.35},
    "a camera that shakes by 3 pixels": {"shake": 3},
    "ripples on half of the scene": {"waves": 15},
    "a black bar on 45% of the frame": {"black": 0.45},
    "an object of 8 × 8 pixels at 640 × 360": {"n_frames": 20, "shape": (360, 640), "side": 8, "brightness": 255},
}
EMPTY_CLIPS: dict[str, dict[str, Any]] = {
    "empty, with a black bar on 45%": {"side": 0, "black": 0.45},
    "empty, with ripples": {"side": 0, "waves": 15},
}

RECOVERS = Promise("recovery", low=0.95)
IS_HONEST = Promise("silent failure", high=0.01)
FINDS = Promise("F1", low=0.9)
FINDS_NOTHING = Promise("false foreground", high=0.001)
CLIP_TRIALS = 20  # a clip's score is already a mean over many frames

SCENARIOS = [
    *(Scenario("RobustPCA", name, partial(recover, d), (RECOVERS, IS_HONEST)) for name, d in RECOVERABLE.items()),
    *(Scenario("RobustPCA", name, partial(recover, d), (IS_HONEST,)) for name, d in TOO_HARD.items()),
    *(Scenario("masks", name, partial(mask, **s), (FINDS,), CLIP_TRIALS) for name, s in CLIPS.items()),
    *(Scenario("masks", name, partial(mask, **s), (FINDS_NOTHING,), CLIP_TRIALS) for name, s in EMPTY_CLIPS.items()),
]
