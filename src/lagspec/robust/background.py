"""The background of a video: a few images, mixed in proportions that change from frame to frame."""

from functools import partial

import numpy as np
from tqdm import tqdm

from lagspec.kernels import kernel, thread_map, threads_for
from lagspec.memory import require_memory
from lagspec.robust.alternation import Budget, Plan, alternate
from lagspec.robust.components import principal
from lagspec.robust.estimator import check_settings, real_array
from lagspec.robust.medians import sample, size_quantiles, spread_evenly
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.projection import regress
from lagspec.robust.residuals import Residuals
from lagspec.robust.shake import camera_shifts, moved, one_opencv_thread, within_bars

# Changes of the background reach many pixels, so this many show them all.
N_PIXELS = 512
# The most images beside the usual scene
MOST_IMAGES = 8
# Without an image of the background, the median residual is this many times larger. An object would have to fill
# over a quarter of the frame to do the same.
WIDESPREAD = 1.5
# That is judged on the frames in which the image is strongest.
N_STRONGEST = 8
# Each image needs so many frames, or an object in a few of them could not be told from it.
FRAMES_PER_IMAGE = 8
# The images are fitted on so many frames, spread evenly, and on so many more for each, drawn where it is strong.
N_FRAMES = 64
N_FRAMES_PER_IMAGE = 32
# No pixel of an image may be over this multiple of this quantile of them all. A camera's exposure changes as a large
# object passes, and the image of that change would otherwise draw the object too.
LARGEST_CHANGE = 2
LARGE_QUANTILE = 0.85
# Objects are often near the scene in brightness, so a pixel's fit lets go of them sooner than `RobustPCA` would.
IMAGE_CUT = 2.2
# Residuals under this share of a pixel's spread are far below what a mask can see.
TOLERANCE = 1e-3
# The pixels, and then the frames, that one thread takes at a time
PIXELS_PER_TASK = 5000
FRAMES_PER_TASK = 64
# The background is drawn in tiles of so many pixels, which stay in the cache.
TILE_WIDTH = 2048


def estimate_background(
    frames: np.ndarray, *, progress: bool = False, tol: float | None = None, max_iter: int = 2000
) -> np.ndarray:
    """The low-rank part of a video, by the method of `RobustPCA`.

    The proportions are found on a sample of the pixels, and the images on a sample of the frames. Those are spread
    over the whole video: among neighbouring frames a slow object is nearly constant, and would pass for background.
    If the camera shakes, the frames are aligned first, and each background is moved back to its frame.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, height, width[, colours])
        NaN marks a missing value.
    progress : bool
        Show a bar on standard error.
    tol, max_iter
        As in `RobustPCA`, for the fit that finds the proportions.

    Returns
    -------
    ndarray
        In the shape and dtype of the frames.
    """
    check_settings(tol, max_iter)
    array = real_array(frames)
    require_memory(array.nbytes, f"The background of frames of shape {array.shape}")
    background = np.empty(array.shape, array.dtype)
    with one_opencv_thread():
        picture = within_bars(array)
        shifts = camera_shifts(array[picture])
        if shifts is None:
            _fit(array, background, tol or TOLERANCE, max_iter, progress)
        else:
            # The background's array holds the aligned frames until it is drawn.
            background[:] = array
            given = array[picture]
            aligned = background[picture]
            thread_map(lambda k: np.copyto(aligned[k], moved(given[k], -shifts[k])), range(len(array)))
            _fit(background, background, tol or TOLERANCE, max_iter, progress)
            thread_map(lambda k: np.copyto(aligned[k], moved(aligned[k], shifts[k], given[k])), range(len(array)))
    return background.astype(np.asarray(frames).dtype, copy=False)


def _fit(frames: np.ndarray, result: np.ndarray, tol: float, max_iter: int, progress: bool) -> None:
    """Write the background of a still camera's frames into `result`, which may be the frames' own array."""
    matrix = frames.reshape(len(frames), -1)
    background = result.reshape(matrix.shape)
    with threads_for(len(matrix) * N_PIXELS * MOST_IMAGES):
        proportions = _proportions(matrix, tol, max_iter)
    chosen = _telling_frames(proportions)
    images = np.empty((proportions.shape[1], matrix.shape[1]), np.result_type(matrix, np.float32))
    first_pixels = range(0, matrix.shape[1], PIXELS_PER_TASK)
    first_frames = range(0, len(matrix), FRAMES_PER_TASK)

    with tqdm(desc="Background", total=len(first_pixels) + len(first_frames), disable=not progress) as bar:

        def fit_images(first: int) -> None:
            pixels = slice(first, first + PIXELS_PER_TASK)
            images[:, pixels] = _images(matrix[chosen, pixels], proportions[chosen], tol)
            bar.update()

        def draw(first: int) -> None:
            rows = slice(first, first + FRAMES_PER_TASK)
            _draw(proportions[rows].astype(images.dtype), images, background[rows])
            bar.update()

        thread_map(fit_images, first_pixels)
        bounds = LARGEST_CHANGE * size_quantiles(images[1:], LARGE_QUANTILE)[:, None]
        np.clip(images[1:], -bounds, bounds, out=images[1:])
        thread_map(draw, first_frames)


def _proportions(matrix: np.ndarray, tol: float, max_iter: int) -> np.ndarray:
    """The proportion of each image in each frame, of shape (n_frames, n_images). The first is always 1."""
    pixels = sample(matrix.shape[1], N_PIXELS)
    problem = Problem.of(matrix.take(pixels, axis=1), tol)
    start = Factors.zero(problem.matrix.shape)
    if not problem.n_observed:
        return start.left
    plan = Plan(most_components=min(MOST_IMAGES, len(matrix) // FRAMES_PER_IMAGE), patience=4)
    residuals = Residuals(problem)
    fit = alternate(residuals, start, plan, Budget(max_iter))
    factors, _ = principal(fit.factors, fit.scales)
    kept = [k for k in range(1, 1 + factors.n_components) if _is_widespread(factors, k, residuals)]
    proportions = factors.left[:, [0, *kept]]
    # The first image is then the scene as it usually is.
    proportions[:, 1:] -= np.median(proportions[:, 1:], axis=0)
    return proportions


def _is_widespread(factors: Factors, k: int, residuals: Residuals) -> bool:
    """Whether image k changes the median pixel of the frames in which it is strongest. An object changes only a few."""
    rows = np.argsort(np.abs(factors.left[:, k]))[-N_STRONGEST:]
    columns = residuals.problem.telling_columns
    with_it = residuals.values[np.ix_(rows, columns)]
    without_it = with_it + np.outer(factors.left[rows, k], factors.right[columns, k])
    gains = size_quantiles(without_it, 0.5) > WIDESPREAD * size_quantiles(with_it, 0.5)
    return bool(gains.mean() >= 0.5)


def _telling_frames(proportions: np.ndarray) -> np.ndarray:
    """The positions of the frames on which the images are fitted."""
    chosen = spread_evenly(len(proportions), N_FRAMES)
    shares = (np.arange(N_FRAMES_PER_IMAGE) + 0.5) / N_FRAMES_PER_IMAGE
    for proportion in proportions.T[1:]:
        energy = np.cumsum(np.square(proportion))
        chosen = np.union1d(chosen, np.searchsorted(energy, shares * energy[-1]))
    return chosen


def _images(matrix: np.ndarray, proportions: np.ndarray, tol: float) -> np.ndarray:
    """Each pixel's robust regression on the proportions, of shape (n_images, n_pixels). Three steps suffice."""
    problem = Problem.of(np.ascontiguousarray(matrix), tol)
    coefs = np.zeros((matrix.shape[1], proportions.shape[1]))
    if problem.n_observed:
        start = Factors(proportions, coefs)
        residuals = Residuals(problem)
        residuals.update(start)
        residuals.measure(start)
        # A frame in unusual light is far from every pixel's median, so in the first step it has a scale of its own.
        steps = partial(regress, predictors=proportions, cut=IMAGE_CUT, own_grams=True)
        scales = residuals.scales
        coefs = steps(residuals.values, row_scales=scales.rows, least_scales=scales.columns, most_steps=1)
        residuals.update(Factors(proportions, coefs))
        coefs += steps(residuals.values, row_scales=problem.row_sizes, least_scales=problem.goals, most_steps=2)
    images = coefs.T * problem.units
    images[0] += problem.centres
    images[0, problem.column_counts == 0] = np.nan
    return images


def _draw(proportions: np.ndarray, images: np.ndarray, background: np.ndarray) -> None:
    if background.dtype.kind == "f":
        np.matmul(proportions, images, out=background)
        return
    limits = np.iinfo(background.dtype)
    bounds = np.array([limits.min, limits.max], images.dtype)
    for first in range(0, images.shape[1], TILE_WIDTH):
        _round(proportions @ images[:, first : first + TILE_WIDTH], bounds, background, first)


@kernel
def _round(tile: np.ndarray, bounds: np.ndarray, background: np.ndarray, first: int) -> None:
    """Put the nearest integers within the bounds into the background, from its column `first` on."""
    low = bounds[0]
    high = bounds[1]
    for i in range(len(tile)):
        row = background[i, first:]
        for j in range(tile.shape[1]):
            row[j] = np.rint(min(max(tile[i, j], low), high))
