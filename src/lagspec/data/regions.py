"""Series at the 264 seeds of Power et al. (2011), from 4-D NIfTI images in MNI space."""

from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nilearn.datasets import fetch_coords_power_2011
from nilearn.maskers import NiftiSpheresMasker

RADIUS = 5  # mm


def seed_coordinates() -> pd.DataFrame:
    """x, y and z of seeds "1" to "264"."""
    seeds = fetch_coords_power_2011()["rois"]
    return seeds[["x", "y", "z"]].set_axis(seeds["roi"].astype(str).tolist())


def seed_series(path: str | Path, confounds: np.ndarray | None = None) -> pd.DataFrame:
    """The mean signal in a sphere round each seed, indexed by seconds. A seed outside the image is NaN."""
    try:
        image = nibabel.Nifti1Image.from_image(nibabel.load(path))
    except nibabel.filebasedimages.ImageFileError:
        raise ValueError(f"{path} is not a NIfTI image.") from None
    if image.ndim != 4:
        raise ValueError(f"{path} has {image.ndim} dimensions; a series needs a 4-D image.")
    seeds = seed_coordinates()
    voxels = np.rint(nibabel.affines.apply_affine(np.linalg.inv(image.affine), seeds.to_numpy()))
    inside = seeds[((voxels >= 0) & (voxels < image.shape[:3])).all(axis=1)]
    if inside.empty:
        raise ValueError(f"No seed lies inside {path}. Is the image in MNI space?")
    masker = NiftiSpheresMasker(inside.to_numpy().tolist(), radius=RADIUS, allow_overlap=True, standardize=None)
    values = masker.fit_transform(image, confounds=confounds).astype(float)
    seconds = float(image.header.get_zooms()[3]) / (1000 if image.header.get_xyzt_units()[1] == "msec" else 1)
    times = pd.Index(np.arange(len(values)) * (seconds or 1), name="seconds")
    return pd.DataFrame(values, times, inside.index).reindex(columns=seeds.index)
