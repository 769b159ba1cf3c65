import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from lagspec import VAR, GroupSparse, LowRank, VARProcess, load
from lagspec.optim.structures import Structure
from lagspec.storage import ModelFileError

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


class Leaders(Structure):
    def decompose(self, x):
        norms = np.linalg.norm(x, axis=0)
        return norms, lambda shrunk: x * shrunk / np.maximum(norms, 1e-30)


@pytest.fixture
def frame():
    rows = VARProcess(0.5 * np.eye(4) + 0.3 * np.eye(4, k=1), names=["a", "b", "東京", 7]).simulate(200, random_state=0)
    rows.iloc[-2:, 1] = np.nan
    return rows.set_axis(pd.bdate_range("2020", periods=200, tz="America/New_York", name="day"))


@pytest.fixture
def saved(frame, tmp_path):
    VAR().fit(frame).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize(
    "structure", ["sparse", None, GroupSparse(groups={"a": 1, "b": 1, "東京": 2, 7: 2}) + LowRank(), Leaders()]
)
def test_a_loaded_model_gives_the_same_results(structure, frame, tmp_path, rng):
    exog = pd.DataFrame({"z": rng.standard_normal(200)}, frame.index)
    model = VAR(structure, 2).fit(frame, exog=exog)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    future = {"exog": np.ones((5, 1))}
    for bound in ("mean", "lower", "upper"):
        expected = getattr(model.forecast_interval(5, **future), bound)
        assert_frame_equal(getattr(loaded.forecast_interval(5, **future), bound), expected)
    assert_frame_equal(loaded.simulate(5, **future, random_state=0), model.simulate(5, **future, random_state=0))
    assert_array_equal(loaded.impulse_response(4, "orthogonalized"), model.impulse_response(4, "orthogonalized"))
    for name in ("coefs_", "intercept_", "exog_coefs_", "noise_covariance_", "sparse_", "low_rank_", "scale_"):
        assert_array_equal(getattr(loaded, name), getattr(model, name))
    assert_frame_equal(loaded.path_, model.path_)
    assert loaded.summary() == model.summary()
    if not isinstance(structure, Leaders):
        assert_array_equal(VAR(loaded.structure_, 2).fit(frame, exog=exog).coefs_, model.coefs_)
    loaded.save(tmp_path / "again")
    assert_frame_equal(load(tmp_path / "again").forecast(5, **future), model.forecast(5, **future))


def test_what_needs_the_data_says_so(saved):
    for call in (lambda model: model.network(), lambda model: model.residuals_):
        with pytest.raises(ValueError, match="needs the training data"):
            call(load(saved))


def test_the_file_does_not_grow_with_the_data(tmp_path, rng):
    rows = pd.DataFrame(rng.standard_normal((100_000, 3)), pd.date_range("2020", periods=100_000, freq="min"))
    VAR(None).fit(rows).save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 20_000


def test_a_cut_or_damaged_file_is_refused(saved, rng):
    whole = saved.read_bytes()
    for length in (0, 3, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="cut short or damaged"):
            load(saved)
    saved.write_bytes(whole[:70] + bytes(8) + whole[78:])
    with pytest.raises(ModelFileError, match="damaged"):
        load(saved)


def test_a_foreign_file_is_refused_without_running_it(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    np.savez(tmp_path / "pickle.npz", lagspec=np.array([Trap()], object))
    np.save(tmp_path / "one.npy", np.ones(3))
    for name in ("arrays.npz", "pickle.npz", "one.npy"):
        with pytest.raises(ModelFileError, match="not a model that lagspec saved"):
            load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_newer_file_asks_for_an_upgrade(saved):
    arrays = dict(np.load(saved))
    header = json.loads(arrays["lagspec"].tobytes()) | {"format": 99}
    np.savez(saved, **arrays | {"lagspec": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(ModelFileError, match="format 99, from a newer lagspec"):
        load(saved)


def test_a_failed_save_leaves_the_earlier_file(saved, frame, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez_compressed", fail)
    with pytest.raises(OSError, match="disk full"):
        VAR(None).fit(frame).save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]
