"""Pinned files, from the cache, a mirror or the network, always with their checksum."""

import csv
import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import requests
from tqdm import tqdm

from lagspec.data.transfer import QUIET_SECONDS, Failure, Lasting, Policy, Server, server_name
from lagspec.files import write_result

MANIFEST = Path(__file__).with_name("manifest.tsv")

# A wrong checksum may be an accident, or a resumed file may have changed. A second, fresh download settles it.
CHECKSUM_ATTEMPTS = 2


class Unavailable(OSError):
    """Data can be had from nowhere. The message says how to supply them."""


@dataclass(frozen=True)
class Pin:
    """A file's path inside the cache or a mirror, its checksum and its address."""

    file: str
    sha256: str
    url: str

    def matches(self, path: Path) -> bool:
        """Whether `path` is a file with this checksum."""
        return path.is_file() and _checksum(path) == self.sha256.lower()


def pinned(*prefixes: str) -> list[Pin]:
    """The files of the manifest whose paths start with one of `prefixes`, such as ``"highway/masks/"``."""
    with MANIFEST.open(encoding="utf-8") as lines:
        pins = [Pin(**row) for row in csv.DictReader(lines, delimiter="\t")]
    return [pin for pin in pins if pin.file.startswith(prefixes)]


@dataclass(frozen=True)
class Store:
    """Where files are kept and looked for. A file takes its name in the cache only when whole and verified.

    Attributes
    ----------
    cache : str
        The folder that files are brought into.
    mirror : str or None
        A folder laid out as the cache is, which is tried before the network and never written to.
    offline : bool
        Whether the network is forbidden.
    policy : Policy
        The pace of requests, and how long failures are retried.
    """

    cache: str
    mirror: str | None = None
    offline: bool = False
    policy: Policy = field(default_factory=Policy)

    def fetch(self, pin: Pin) -> Path:
        """Bring one file into the cache, as `fetch_all` does, and return its path."""
        self.fetch_all([pin])
        return Path(self.cache, pin.file)

    def fetch_all(self, pins: Sequence[Pin]) -> None:
        """Bring files into the cache, skipping those that are there.

        Raises
        ------
        Unavailable
            At the first file that cannot be had. What has arrived is kept, and the next call goes on from there.
        """
        servers: dict[str, Server] = {}
        with requests.Session() as session:
            for pin in tqdm(pins, "Fetching", unit=" files", delay=QUIET_SECONDS, disable=len(pins) == 1):
                if self._find(pin):
                    continue
                if self.offline:
                    raise self._unavailable(pin, "offline is set")
                name = server_name(pin.url)
                if name not in servers:
                    servers[name] = Server(pin.url, Path(self.cache, ".servers"), session, self.policy)
                try:
                    self._download(pin, servers[name])
                except Failure as failure:
                    raise self._unavailable(pin, str(failure)) from failure

    def _copy_from_mirror(self, file: str) -> None:
        """Copy `file`, a path inside the mirror, to the same path inside the cache, if the mirror has it."""
        if self.mirror and Path(self.mirror, file).is_file():
            write_result(partial(shutil.copyfile, Path(self.mirror, file)), Path(self.cache, file))

    def has(self, file: str) -> bool:
        """Whether a file without a checksum is in the cache, once any copy in the mirror has been brought there."""
        if not Path(self.cache, file).exists():
            self._copy_from_mirror(file)
        return Path(self.cache, file).exists()

    def _find(self, pin: Pin) -> bool:
        """Whether a pinned file is in the cache, once any true copy in the mirror has been brought there."""
        if pin.matches(Path(self.cache, pin.file)):
            return True
        if self.mirror and pin.matches(Path(self.mirror, pin.file)):
            self._copy_from_mirror(pin.file)
            return True
        return False

    def _download(self, pin: Pin, server: Server) -> None:
        target = Path(self.cache, pin.file)
        unfinished = target.with_name(f"{target.name}.partial")
        target.parent.mkdir(parents=True, exist_ok=True)
        with server.lock:
            if pin.matches(target):  # another job fetched it while this one waited for its turn
                return
            for _ in range(CHECKSUM_ATTEMPTS):
                server.download(pin.url, unfinished)
                checksum = _checksum(unfinished)
                if checksum == pin.sha256.lower():
                    unfinished.replace(target)
                    return
                unfinished.unlink()
        raise Lasting(f"the download's checksum is {checksum}, not {pin.sha256}")

    def _unavailable(self, pin: Pin, cause: str) -> Unavailable:
        mirrored = "no mirror has it"
        if self.mirror and Path(self.mirror, pin.file).exists():
            mirrored = "the mirror's copy has the wrong checksum"
        return Unavailable(
            f"{pin.file} is missing: {mirrored}, and {cause}. A rerun goes on from this file. "
            f"Or save {pin.url} as {Path(self.cache, pin.file)}, or set data_mirror to a folder that holds {pin.file}."
        )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
