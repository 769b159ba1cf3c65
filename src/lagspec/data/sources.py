"""The project's datasets: fetching each, and recording whether it could be had."""

from pathlib import Path
from typing import Any

import pandas as pd

from lagspec.checks import one_of
from lagspec.data.adhd import fetch_nilearn
from lagspec.data.download import Store, Unavailable, pinned
from lagspec.data.yahoo import Day, fetch_prices
from lagspec.files import write_result

# Each source's pinned files, as starts of their paths in the manifest.
FILES = {
    "aal116": ("adhd200/aal116/",),
    "power264": ("adhd200/power264/",),
    "nilearn": (),
    "nifti": (),  # the user's own images
    "sp500": ("sp500/stockdata.rda",),
    "yahoo": ("sp500/constituents.csv",),
    "highway": ("highway/highway.avi", "highway/masks/"),
    "panels": ("panels/",),
}
LIVE_SECTORS = ("Materials", "Energy", "Consumer Staples", "Financials")


def fetch(source: str, store: dict[str, Any], start: Day = "", end: Day = "") -> dict[str, Any]:
    """Bring one source into the cache. Missing data are reported and not raised, so that a run can go on.

    Parameters
    ----------
    source : str
        A key of `FILES`.
    store : dict
        The arguments of `Store`: ``cache``, ``mirror`` and ``offline``.
    start, end : str, int or date
        The period of the source "yahoo", whose prices go to ``sp500/yahoo_{start}_{end}.parquet`` in the cache.

    Returns
    -------
    status : dict
        ``missing`` is None, or a message that says what could not be had. ``files`` maps each pinned file to
        its checksum. ``retry`` says whether another run may get more.
    """
    one_of("source", source, FILES)
    place = Store(**store)
    pins = pinned(*FILES[source])
    retry = False
    try:
        place.fetch_all(pins)
        if source == "yahoo":
            retry = _fetch_members(store, start, end)
        if source == "nilearn":
            fetch_nilearn(place)
    except Unavailable as error:
        return {"missing": str(error), "files": {}, "retry": True}
    return {"missing": None, "files": {pin.file: pin.sha256 for pin in pins}, "retry": retry}


def _fetch_members(store: dict[str, Any], start: Day, end: Day) -> bool:
    """Write the prices of today's members in the studied sectors. Return whether another run may get more."""
    folder = Path(store["cache"], "sp500")
    members = pd.read_csv(folder / "constituents.csv", keep_default_na=False)
    tickers = members.loc[members["GICS Sector"].isin(LIVE_SECTORS), "Symbol"].tolist()
    prices = fetch_prices(store, tickers, start, end)
    if prices.interrupted:  # whichever tickers came first are no sample of their sectors
        count = f"Only {prices.closes.shape[1]} of {len(tickers)} stocks have their prices."
        raise Unavailable(" ".join([count, *prices.notes]))
    write_result(prices.closes.reindex(columns=tickers), folder / f"yahoo_{start}_{end}.parquet")
    return prices.retry
