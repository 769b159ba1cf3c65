import shutil
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import requests
from nilearn.datasets.func import adhd_ids
from nilearn.maskers import NiftiSpheresMasker
from numpy.testing import assert_allclose

from lagspec.checks import DataWarning
from lagspec.data import adhd, sources
from lagspec.data.download import Unavailable
from lagspec.data.regions import seed_coordinates, seed_series

REAL_IMAGE = Path(nibabel.__file__).parent / "tests/data/functional.nii"


def write_brain(path, values):
    """An image that spans MNI space, with x running from right to left as in most files."""
    sizes = np.array([-150, 184, 140]) / values.shape[:3]
    affine = nibabel.affines.from_matvec(np.diag(sizes), [72, -108, -48])
    nibabel.Nifti1Image(values, affine).to_filename(path)
    return path


def by_nilearn(path, seeds, confounds=None):
    image = nibabel.load(path)
    floats = nibabel.Nifti1Image(image.get_fdata(), image.affine)
    masker = NiftiSpheresMasker(seeds.to_numpy().tolist(), radius=5, allow_overlap=True, standardize=None)
    return masker.fit_transform(floats, confounds=confounds)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_sphere_means_are_nilearn_s_for_the_same_numbers_as_floats(dtype, rng, tmp_path):
    path = write_brain(tmp_path / "brain.nii.gz", rng.integers(100, 110, (37, 46, 35, 12)).astype(dtype))
    seeds = seed_coordinates()[::6]
    series = seed_series(path)[seeds.index]
    assert_allclose(series, by_nilearn(path, seeds))
    assert (series % 1 > 0).mean(axis=None) > 0.5


@pytest.mark.filterwarnings("ignore:From release 0.14.0")
def test_confounds_are_removed_as_by_nilearn(rng, tmp_path):
    path = write_brain(tmp_path / "brain.nii", rng.normal(100, 1, (19, 23, 17, 30)))
    confounds = np.column_stack([np.ones(30), np.arange(30), rng.normal(1e4, 5, 30), rng.normal(0, 1e-3, 30)])
    assert_allclose(seed_series(path, confounds), by_nilearn(path, seed_coordinates(), confounds))
    with pytest.raises(ValueError, match="30 volumes, and its confounds"):
        seed_series(path, confounds[1:])


def test_a_real_scaled_image_gives_the_seeds_inside_it():
    series = seed_series(REAL_IMAGE)
    inside = series.dropna(axis=1)
    assert series.shape == (20, 264)
    assert 10 <= inside.shape[1] <= 18
    assert series.index[1] == 2
    assert_allclose(inside, by_nilearn(REAL_IMAGE, seed_coordinates().loc[inside.columns]))


def test_nan_voxels_are_left_out_and_a_nan_volume_is_a_gap(rng, tmp_path):
    signal = 500 + rng.standard_normal(8)
    values = np.broadcast_to(signal, (50, 61, 47, 8)).copy()
    values[rng.random(values.shape[:3]) < 0.3] = np.nan
    flickering = rng.random(values.shape[:3]) < 0.1
    values[flickering] += 300
    values[flickering, 5] = np.nan
    values[:25] = np.nan
    values[..., 2] = np.nan
    path = write_brain(tmp_path / "brain.nii", values)
    signal[2] = np.nan
    series = seed_series(path)
    x = seed_coordinates()["x"]
    assert series.loc[:, x > 8].isna().all(axis=None)
    assert_allclose(series.loc[:, x < -8], np.tile(signal[:, None], (x < -8).sum()))
    cleaned = seed_series(path, np.nan_to_num(signal)[:, None]).loc[:, x < -8].drop(2)
    assert_allclose(cleaned, np.nanmean(signal))


@pytest.mark.parametrize(("step", "unit"), [(0.72, "sec"), (720, "msec"), (720_000, "usec"), (0.72, "unknown")])
def test_times_are_seconds(step, unit, tmp_path):
    image = nibabel.load(REAL_IMAGE)
    image.header.set_zooms((*image.header.get_zooms()[:3], step))
    image.header.set_xyzt_units("mm", unit)
    image.to_filename(tmp_path / "brain.nii")
    assert seed_series(tmp_path / "brain.nii").index[1] == 0.72


@pytest.mark.parametrize("name", ["brain.nii", "brain.nii.gz"])
@pytest.mark.parametrize("n_bytes", [0, 40, 20_000])
def test_a_cut_image_is_named(name, n_bytes, rng, tmp_path):
    path = write_brain(tmp_path / name, rng.random((10, 12, 9, 5)))
    path.write_bytes(path.read_bytes()[:n_bytes])
    with pytest.raises(ValueError, match=r"brain\.nii.* is (cut short|not a NIfTI image)"):
        seed_series(path)


def test_a_folder_gives_the_regions_that_every_subject_has(tmp_path):
    values = np.ones((19, 23, 17, 1)) * np.arange(5.0)
    write_brain(tmp_path / "one.nii", values)
    values[:5] = np.nan
    write_brain(tmp_path / "two.nii", values + 1)
    (tmp_path / "participants.csv").write_text("file,age\none.nii,9.5\ntwo.nii,11\n")
    with pytest.warns(DataWarning, match="some subject lacks"):
        table = adhd.medians("nifti", "", str(tmp_path)).set_index(["subject", "age"])
    assert list(table.index) == [("one.nii", 9.5), ("two.nii", 11)]
    assert 150 < table.shape[1] < 264
    assert (table.T == [2, 3]).all(axis=None)
    (tmp_path / "participants.csv").write_text("file,age\none.nii,nine\n")
    with pytest.raises(ValueError, match="needs the columns file and age"):
        adhd.medians("nifti", "", str(tmp_path))


def fill_nilearn_cache(cache, people, confounds):
    """The files of `fetch_adhd`. The k-th subject's integer voxels are 1000 + k, plus 30 times the first confound."""
    folder = cache / "nilearn/adhd"
    for k, subject in enumerate(adhd_ids()):
        (folder / "data" / subject).mkdir(parents=True)
        values = np.ones((10, 12, 9, 1)) * (1000 + k + 30 * confounds.iloc[:, 0].to_numpy())
        write_brain(folder / f"data/{subject}/{subject}_rest_tshift_RPI_voreg_mni.nii.gz", values.astype(np.int16))
        confounds.to_csv(folder / f"data/{subject}/{subject}_regressors.csv", sep="\t", index=False)
    people.to_csv(folder / "ADHD200_40subs_motion_parameters_and_phenotypics.csv")


@pytest.fixture
def no_network(monkeypatch):
    def send(session, request, **_):
        raise requests.ConnectionError("no network in this test")

    monkeypatch.setattr(requests.Session, "send", send)


@pytest.mark.parametrize("tables", ["made up", "real"])
def test_the_nilearn_cohort_runs_through_the_real_fetch_adhd(tables, request, no_network, tmp_path):
    numbers = [int(subject) for subject in adhd_ids()]
    people = pd.DataFrame({"Subject": numbers[::-1], "age": np.linspace(8, 20, 40), "adhd": [0, 1] * 20})
    confounds = pd.DataFrame({"constant": np.ones(12)})
    if tables == "real":
        reference = request.getfixturevalue("reference")
        people = pd.read_csv(reference / "ADHD200_40subs_motion_parameters_and_phenotypics.csv", index_col=0)
        confounds = pd.read_csv(reference / "0010042_regressors.csv", sep="\t")[:60]
    confounds.insert(0, "spikes", np.arange(len(confounds)) % 3 == 0)
    fill_nilearn_cache(tmp_path / "mirror", people, confounds.astype(float))

    cache = str(tmp_path / "cache")
    assert sources.fetch("nilearn", {"cache": cache, "mirror": str(tmp_path / "mirror"), "offline": True}) == {
        "missing": None,
        "files": {},
        "retry": False,
    }
    table = adhd.medians("nilearn", cache).set_index("subject")
    controls = people[people["adhd"] == 0].sort_values("Subject")
    assert table.shape == (20, 265)
    assert list(table.index) == [f"{number:07d}" for number in controls["Subject"]]
    assert any(subject.startswith("00") for subject in table.index)
    assert_allclose(table.pop("age"), controls["age"])
    # The spikes are gone and their mean stays. Without the regression, the median would be 10 lower.
    expected = [1010 + numbers.index(number) for number in controls["Subject"]]
    assert_allclose(table, np.tile(expected, (264, 1)).T)


def test_a_gap_in_nilearn_s_cache_is_named(no_network, tmp_path):
    people = pd.DataFrame({"Subject": map(int, adhd_ids()), "age": 10, "adhd": 0})
    fill_nilearn_cache(tmp_path, people, pd.DataFrame({"constant": np.ones(3)}))
    shutil.rmtree(tmp_path / "nilearn/adhd/data/0010128")
    store = {"cache": str(tmp_path)}
    assert "0010128_rest" in sources.fetch("nilearn", {**store, "offline": True})["missing"]
    assert "no network in this test" in sources.fetch("nilearn", store)["missing"]
    with pytest.raises(Unavailable, match="0010128_rest"):
        adhd.medians("nilearn", str(tmp_path))
