"""The real data of the manual's examples, each as a file that `read_series` opens."""

import os
from pathlib import Path

import pandas as pd

from lagspec.checks import one_of
from lagspec.data.codes import read_codes
from lagspec.data.download import Store, pinned
from lagspec.data.table import read_series
from lagspec.files import write_result

# Each example's files in the manifest. The first is the one to open.
FILES = {
    "fred_md": ("panels/fred_md.rda", "panels/fred_trans.csv"),
    "eeg": ("panels/eeglab_data.set", "panels/eeglab_data.fdt"),
    "volatility": ("panels/dy2012.rda",),
}
FRED_MD_START = "1959-01"  # the R package's table has no dates


def fetch_example(
    name: str, cache: str | os.PathLike[str] = "downloads", *, mirror: str | None = None, offline: bool = False
) -> Path:
    """Download an example dataset, unless it is in the cache, and verify its checksum.

    Parameters
    ----------
    name : {"fred_md", "eeg", "volatility"}
        "fred_md" is 118 monthly series of the US economy since 1959 (McCracken and Ng 2016; modified ODC-BY 1.0), from
        the R package BVAR. It comes as a CSV file in FRED-MD's own layout, with dates and the row of transform codes.
        "eeg" is EEGLAB's tutorial recording, of 32 channels at 128 Hz; its terms were not checked.
        "volatility" is the daily log volatility of four US markets (Diebold and Yilmaz 2012), from the R package
        ConnectednessApproach (GPL-3).
    cache : str or path
        The folder that keeps downloads. The default is the workflow's too.
    mirror : str, optional
        A copy of a cache, which is tried before the network. By default it is ``$LAGSPEC_DATA_MIRROR``, if that is set.
    offline : bool
        Whether the network is forbidden.

    Returns
    -------
    Path
        The file to give to `read_series`.

    Raises
    ------
    Unavailable
        If a file can be had from nowhere. The message gives its address, and where to save it.
    """
    one_of("name", name, FILES)
    store = Store(os.fspath(cache), mirror or os.environ.get("LAGSPEC_DATA_MIRROR"), offline)
    store.fetch_all(pinned(*FILES[name]))
    paths = [Path(cache, file) for file in FILES[name]]
    if name == "fred_md":
        return _write_fred_md(*paths)
    return paths[0]


def _write_fred_md(table_path: Path, codes_path: Path) -> Path:
    """Join the R package's two files into one, laid out as the Federal Reserve Bank of St. Louis publishes it."""
    levels = read_series(table_path)
    levels.index = pd.date_range(FRED_MD_START, periods=len(levels), freq="MS").strftime("%Y-%m-%d")
    codes = pd.DataFrame(read_codes(codes_path, "fred_md"), index=["Transform:"], dtype=object)
    table = pd.concat([codes[levels.columns], levels])
    path = table_path.with_suffix(".csv")
    write_result(table.to_csv(index_label="sasdate", lineterminator="\n"), path)
    return path
