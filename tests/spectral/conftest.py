import numpy as np
import pandas as pd
import pytest

from lagspec.data.transforms import apply_steps

FRED_STEPS = {
    "none": (),
    "1st-diff": ("diff",),
    "log": ("log",),
    "log-diff": ("log", "diff"),
    "log-2nd-diff": ("log", "diff", "diff"),
}


def read_rda(mirror, name):
    import rdata

    return rdata.read_rda(mirror / f"panels/{name}.rda")[name].rename(columns=str)


@pytest.fixture(scope="session")
def fred(mirror):
    """FRED-MD, made stationary by its own codes. Its series have all kinds of units, and some start late."""
    levels = read_rda(mirror, "fred_md").astype(float).drop(columns="NONBORRES")
    levels = levels.where(levels.notna())  # R's NA is a signalling NaN
    levels.index = pd.date_range("1959", periods=len(levels), freq="MS")
    codes = pd.read_csv(mirror / "panels/fred_trans.csv", index_col=0)["fred_md"]
    return apply_steps(levels, {name: FRED_STEPS[codes[name]] for name in levels}).iloc[2:]


@pytest.fixture(scope="session")
def wind(mirror):
    return np.sqrt(read_rda(mirror, "wind").iloc[:, 3:].to_numpy(float))


@pytest.fixture(scope="session")
def eeg(mirror):
    """The first minute of 32 channels at 128 Hz."""
    import mne

    raw = mne.io.read_raw_eeglab(mirror / "panels/eeglab_data.set", verbose=False)
    return raw.get_data(stop=60 * 128).T
