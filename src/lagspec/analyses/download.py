"""A dataset's URL or tickers, into the cache."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pandas as pd

from lagspec.checks import some
from lagspec.data.download import Pin, Store, Unavailable
from lagspec.data.prices import yahoo_prices
from lagspec.files import write_result


def download(store: dict[str, Any], **origin: Any) -> dict[str, Any]:
    """Bring a dataset into the cache.

    Parameters
    ----------
    store : the arguments of `Store`.
    **origin : the entry's `url` and `sha256`, or its `tickers`, `start` and `end`.

    Returns
    -------
    The cached "files", and "notes" for the page.
    """
    if "url" in origin:
        return _file(Store(**store), origin["url"], origin["sha256"])
    return _prices(Store(**store), origin["tickers"], origin["start"], origin["end"])


def _file(store: Store, url: str, sha256: str) -> dict[str, Any]:
    name = Path(unquote(urlsplit(url).path)).name.lstrip(".") or "data.csv"
    pin = Pin(f"datasets/{sha256[:16].lower()}/{name}", sha256, url)
    return {"files": [str(store.fetch(pin))], "notes": []}


def _prices(store: Store, tickers: list[str], start: str, end: str) -> dict[str, Any]:
    request = repr({"tickers": tickers, "start": start, "end": end})
    digest = hashlib.sha256(request.encode()).hexdigest()[:16]
    path = Path(store.cache, "datasets", f"yahoo-{digest}.parquet")
    is_complete = path.exists() and pd.read_parquet(path).notna().any().all()
    if not is_complete and not store.offline:
        write_result(yahoo_prices(tickers, start, end), path)
    if not path.exists():
        raise Unavailable(f"{path} is missing, and offline is set, so Yahoo was not asked for {some(tickers)}.")
    prices = pd.read_parquet(path)
    failed = prices.columns[prices.isna().all()]
    notes = []
    if len(failed):
        notes.append(f"Yahoo failed or was rate-limited for {some(failed, 50)}.")
    return {"files": [str(path)], "notes": notes}
