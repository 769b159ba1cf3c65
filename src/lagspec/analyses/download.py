"""A dataset's URL or tickers, into the cache."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from lagspec.data.download import Pin, Store, pinned
from lagspec.data.yahoo import fetch_prices
from lagspec.progress import stage


def download(store: dict[str, Any], url: str, sha256: str, companions: Sequence[dict[str, str]] = ()) -> dict[str, Any]:
    """Bring a file into the cache.

    Parameters
    ----------
    store : the arguments of `Store`.
    url, sha256 : the file's address and checksum.
    companions : the `url` and `sha256` of files that must lie beside it.

    Returns
    -------
    The cached "files" and "companions", and "notes" for the page.
    """
    stage("downloading")
    place = Store(**store)
    pin = _pin(url, sha256)
    file = place.fetch(pin)
    beside = [Pin(str(PurePosixPath(pin.file).with_name(_name(other["url"]))), **other) for other in companions]
    return {"files": [str(file)], "companions": [str(place.fetch(other)) for other in beside], "notes": []}


def prices(store: dict[str, Any], tickers: list[str], start: Any, end: Any) -> dict[str, Any]:
    """Bring Yahoo's closes into the cache, asking only for what it lacks. The result is as for `download`."""
    stage("asking Yahoo")
    fetched = fetch_prices(store, tickers, start, end)
    return {"files": [str(fetched.file)], "companions": [], "notes": fetched.notes}


def _pin(url: str, sha256: str) -> Pin:
    """A file that lagspec itself pins keeps its usual place, where a mirror has it."""
    sha256 = sha256.lower()
    for pin in pinned(""):
        if pin.sha256 == sha256:
            return replace(pin, url=url)
    return Pin(f"datasets/{sha256[:16]}/{_name(url)}", sha256, url)


def _name(url: str) -> str:
    return PurePosixPath(unquote(urlsplit(url).path)).name.lstrip(".") or "data.csv"
