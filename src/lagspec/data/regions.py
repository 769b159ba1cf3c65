"""Series at the 264 seeds of Power et al. (2011), from 4-D NIfTI images in MNI space.

The spheres are those of nilearn's `NiftiSpheresMasker`. The means are taken here, because the masker rounds them to
the type of an integer image, counts NaN as 0, and holds the whole image in memory.
"""

import zlib
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from nilearn.datasets import fetch_coords_power_2011
from scipy.spatial import KDTree

RADIUS = 5.0  # millimetres, as in Power et al.
PER_SECOND = {"msec": 1e3, "usec": 1e6}  # any other unit of time in a header is taken as seconds


def seed_coordinates() -> pd.DataFrame:
    """The seeds in MNI space: a row for each of "1" to "264", and the columns x, y and z in millimetres."""
    seeds = fetch_coords_power_2011()["rois"]
    return seeds[["x", "y", "z"]].set_axis(seeds["roi"].astype(str).tolist())


def seed_series(path: str | Path, confounds: np.ndarray | None = None) -> pd.DataFrame:
    """The mean signal in a sphere of 5 mm round each seed.

    Parameters
    ----------
    path : str or Path
        A 4-D NIfTI image in MNI space, of any number type. Voxels that are NaN are left out of the means.
    confounds : ndarray, shape (n_times, n_confounds), optional
        Signals to regress out. Each series keeps its mean.

    Returns
    -------
    DataFrame, shape (n_times, 264)
        Floats, indexed by seconds. A seed is NaN where it lies outside the image, or its whole sphere is NaN.
    """
    image = _open(path)
    seeds = seed_coordinates()
    spheres = _spheres(image, seeds)
    if not spheres:
        raise ValueError(f"No seed lies inside {path}. Is the image in MNI space?")
    n_times = image.shape[3]
    if confounds is not None and (len(confounds) != n_times or not np.isfinite(confounds).all()):
        raise ValueError(f"{path} has {n_times} volumes, and its confounds must have as many rows, without gaps.")

    voxels = np.unique(np.concatenate(list(spheres.values())))
    try:
        signals = _read_voxels(image, voxels)
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}).") from error

    means = {}
    for seed, sphere in spheres.items():
        means[seed] = _mean(signals[:, np.searchsorted(voxels, sphere)])
        if confounds is not None:
            means[seed] = _regress_out(means[seed], confounds)
    seconds = pd.Index(np.arange(n_times) * _repetition_time(image), name="seconds")
    return pd.DataFrame(means, seconds).reindex(columns=seeds.index)


def _open(path: str | Path) -> nibabel.Nifti1Image:
    try:
        # A compressed file that is opened anew for each volume would be unpacked from its start each time.
        image = nibabel.load(path, keep_file_open=True)
    except (nibabel.filebasedimages.ImageFileError, EOFError, zlib.error):
        raise ValueError(f"{path} is not a NIfTI image.") from None
    if not isinstance(image, nibabel.spatialimages.SpatialImage):
        raise ValueError(f"{path} holds a surface or a table; a series needs a 4-D image of volumes.")
    if image.ndim != 4:
        raise ValueError(f"{path} has {image.ndim} dimensions; a series needs a 4-D image.")
    return nibabel.Nifti1Image.from_image(image)


def _spheres(image: nibabel.Nifti1Image, seeds: pd.DataFrame) -> dict[str, np.ndarray]:
    """The flat indices of each sphere's voxels, for the seeds that lie inside the image."""
    shape = image.shape[:3]
    centres = apply_affine(image.affine, np.indices(shape).reshape(3, -1).T)
    tree = KDTree(centres, balanced_tree=False)
    to_voxels = np.linalg.inv(image.affine)
    spheres = {}
    for seed, position in zip(seeds.index, seeds.to_numpy(), strict=True):
        own_voxel = np.rint(apply_affine(to_voxels, position)).astype(int)
        if (own_voxel < 0).any() or (own_voxel >= shape).any():
            continue
        # The seed's own voxel always counts, as a coarse image may have no centre within the radius.
        sphere = {int(np.ravel_multi_index(own_voxel, shape)), *tree.query_ball_point(position, RADIUS)}
        spheres[seed] = np.array(sorted(sphere))
    return spheres


def _read_voxels(image: nibabel.Nifti1Image, voxels: np.ndarray) -> np.ndarray:
    """The signals at some flat indices, of shape (n_times, n_voxels), read one volume at a time."""
    where = np.unravel_index(voxels, image.shape[:3])
    return np.array([image.dataobj[..., time][where] for time in range(image.shape[3])], dtype=float)


def _mean(signals: np.ndarray) -> np.ndarray:
    """The mean over a sphere's voxels at each time, from signals of shape (n_times, n_voxels).

    The same voxels are used at all times. Their baselines differ by far more than they vary, so one that came and
    went would put jumps in the mean. A time with no voxel at all, such as a censored volume, is a gap.
    """
    is_known = np.isfinite(signals)
    has_data = is_known.any(axis=1)
    is_steady = is_known[has_data].all(axis=0)
    mean = np.full(len(signals), np.nan)
    if is_steady.any():
        mean[has_data] = signals[has_data][:, is_steady].mean(axis=1)
    return mean


def _regress_out(signal: np.ndarray, confounds: np.ndarray) -> np.ndarray:
    """A signal less its least-squares fit on the centred confounds, over the times at which it is known."""
    is_known = np.isfinite(signal)
    if not is_known.any():
        return signal
    known = confounds[is_known].reshape(is_known.sum(), -1)
    varying = known[:, np.ptp(known, axis=0) > 0]
    design = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    weights = np.linalg.lstsq(design, signal[is_known])[0]
    cleaned = signal.copy()
    cleaned[is_known] -= design @ weights
    return cleaned


def _repetition_time(image: nibabel.Nifti1Image) -> float:
    """Seconds between volumes, or 1 if the header does not say."""
    step = float(str(image.header.get_zooms()[3]))  # through text, so that float32's 0.72 is not 0.72000003
    if step <= 0:
        return 1.0
    unit = image.header.get_xyzt_units()[1]
    return step / PER_SECOND.get(unit, 1.0)
