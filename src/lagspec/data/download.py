"""Pinned files, from the cache, a mirror or the network, always with their checksum."""

import csv
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import requests
from tqdm import tqdm
from urllib3.exceptions import MaxRetryError

MANIFEST = Path(__file__).with_name("manifest.tsv")


class Unavailable(OSError):
    """Data can be had from nowhere. The message says how to supply them."""


@dataclass(frozen=True)
class Pin:
    """A file's path inside the cache or a mirror, its checksum and its address."""

    file: str
    sha256: str
    url: str


def pinned(*prefixes: str) -> list[Pin]:
    with MANIFEST.open(encoding="utf-8") as lines:
        return [Pin(**row) for row in csv.DictReader(lines, delimiter="\t") if row["file"].startswith(prefixes)]


@dataclass(frozen=True)
class Store:
    """Where files are kept and looked for. A file enters the cache only whole and verified."""

    cache: str
    mirror: str | None = None
    offline: bool = False
    attempts: int = 4
    timeout: float = 30.0
    pause: float = 1.0

    def fetch_all(self, pins: Sequence[Pin]) -> None:
        """Fetch every file, stopping at the first that cannot be had."""
        self.fetch(pins[0])
        with ThreadPoolExecutor(4) as pool:  # map cancels what has not begun when a file fails
            list(tqdm(pool.map(self.fetch, pins[1:]), "Fetching", len(pins), unit=" files", initial=1, delay=3))

    def fetch(self, pin: Pin) -> Path:
        target = Path(self.cache, pin.file)
        if _matches(target, pin):
            return target
        target.parent.mkdir(parents=True, exist_ok=True)
        copy = Path(self.mirror, pin.file) if self.mirror else None
        with TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
            partial = Path(folder, target.name)
            if copy and _matches(copy, pin):
                shutil.copyfile(copy, partial)
            elif cause := "offline is set" if self.offline else self._download(pin, partial):
                mirrored = "the mirror's copy has the wrong checksum" if copy and copy.exists() else "no mirror has it"
                raise Unavailable(
                    f"{pin.file} is missing: {mirrored}, and {cause}. Save {pin.url} as {target}, "
                    f"or set data_mirror to a folder that holds {pin.file}."
                )
            partial.replace(target)
        return target

    def _download(self, pin: Pin, partial: Path) -> str | None:
        """Download with retries. Return the cause of failure, if it failed."""
        downloader = pooch.HTTPDownloader(timeout=(min(self.timeout, 8), self.timeout), chunk_size=2**16)
        for attempt in range(self.attempts):
            wait = self.pause * 2**attempt
            try:
                downloader(pin.url, str(partial), None)
                if _matches(partial, pin):
                    return None
                cause = f"the download's checksum is {pooch.file_hash(str(partial))}, not {pin.sha256}"
            except requests.HTTPError as error:
                response = error.response
                assert response is not None
                cause = f"the server answered {response.status_code} {response.reason}"
                if response.status_code < 500 and response.status_code not in (408, 429):
                    return cause
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait = min(int(asked), 60)
            except requests.RequestException as error:
                # Without a connection, trying again would only hold up the rest of the run.
                if error.args and isinstance(error.args[0], MaxRetryError):
                    return "the server cannot be reached"
                cause = f"the download stalled or was cut short ({type(error).__name__})"
            time.sleep(wait if attempt + 1 < self.attempts else 0)
        return cause


def _matches(path: Path, pin: Pin) -> bool:
    return path.is_file() and pooch.file_hash(str(path)) == pin.sha256.lower()
