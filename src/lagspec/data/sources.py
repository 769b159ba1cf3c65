"""The papers' datasets: fetching each, and recording whether it could be had."""

from pathlib import Path
from typing import Any

import pandas as pd

from lagspec.data.download import Store, Unavailable, pinned

FILES = {
    "aal116": ("adhd200/aal116/",),
    "power264": ("adhd200/power264/",),
    "sp500": ("sp500/stockdata.rda",),
    "yahoo": ("sp500/constituents.csv",),
    "highway": ("highway/highway.avi", "highway/masks/"),
    "panels": ("panels/",),
}
LIVE_SECTORS = ("Materials", "Energy", "Consumer Staples", "Financials")


def fetch(source: str, store: dict[str, Any], start: str = "", end: str = "") -> dict[str, Any]:
    """A status: `missing` says what could not be had, and `files` gives the checksums of what was."""
    place, pins = Store(**store), pinned(*FILES[source]) if source in FILES else []
    try:
        if pins:
            place.fetch_all(pins)
        if source == "yahoo":
            _fetch_yahoo(place, start, end)
        if source == "nilearn":
            _fetch_nilearn(place)
    except Unavailable as error:
        return {"missing": str(error), "files": {}}
    return {"missing": None, "files": {pin.file: pin.sha256 for pin in pins}}


def _fetch_yahoo(store: Store, start: str, end: str) -> None:
    from lagspec.data.prices import yahoo_prices

    if (target := Path(store.cache, f"sp500/yahoo_{start}_{end}.parquet")).exists():
        return
    if store.offline:
        raise Unavailable(f"{target} is missing, and offline is set. Unset it, or set sp500_source to pinned.")
    members = pd.read_csv(target.with_name("constituents.csv"), keep_default_na=False)
    prices = yahoo_prices(members["Symbol"][members["GICS Sector"].isin(LIVE_SECTORS)].tolist(), start, end)
    prices.to_parquet(partial := target.with_suffix(".partial"))
    partial.replace(target)


def _fetch_nilearn(store: Store) -> None:
    from nilearn.datasets import fetch_adhd

    folder = Path(store.cache, "nilearn")
    if store.offline and len(list(folder.glob("adhd/data/*/*.nii.gz"))) < 40:
        raise Unavailable(f"nilearn's ADHD images are missing from {folder}, and offline is set. Copy them there.")
    try:
        fetch_adhd(n_subjects=40, data_dir=str(folder))
    except OSError as error:
        raise Unavailable(f"nilearn's ADHD images could not be fetched ({error}). Copy them to {folder}.") from error
