"""Downloads over HTTP that keep to a pace, wait when told to, and resume where they stopped."""

import socket
import ssl
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit

import requests
import urllib3
from filelock import FileLock
from tqdm import tqdm

CHUNK_BYTES = 2**16
QUIET_SECONDS = 3  # a shorter download or wait is not worth a line on the screen
CONNECT_SECONDS = 8  # a server that is up accepts a connection well within this
SLOWEST_INTERVAL = 4.0  # seconds between requests; the papers' files then take under an hour


@dataclass(frozen=True)
class Policy:
    """How fast to ask, and how long to persist. Times are in seconds.

    Attributes
    ----------
    interval : float
        The least time between two requests to one server. It doubles for each file that meets a rate limit.
    timeout : float
        How long a server may stay silent.
    pause : float
        The wait after a first failure. It doubles with each further one.
    first_attempts : int
        Attempts at a server that has not yet answered. They are few, as the machine is probably offline.
    attempts : int
        Attempts at a server that has answered. An attempt that brings new bytes starts the count again.
    limited_attempts : int
        Attempts under a rate limit. The default outlasts the block of 30 minutes that GitHub's users report.
    patience : float
        The longest that one file waits in all.
    """

    interval: float = 0.25
    timeout: float = 30.0
    pause: float = 1.0
    first_attempts: int = 4
    attempts: int = 8
    limited_attempts: int = 12
    patience: float = 2400.0


class Failure(Exception):
    """A failed request. Its message is a clause that names the cause."""


class Lasting(Failure):
    """A failure that asking again cannot mend."""


class RateLimited(Failure):
    """The server wants fewer requests."""


class Server:
    """One web server, as all jobs with the same cache see it.

    The jobs take turns through a lock, and a file beside the lock holds the time at which the next request is due.
    So they keep to one pace together, and a rerun still honours a ``Retry-After`` that an earlier run was given.

    Parameters
    ----------
    url : str
        Any address on the server.
    folder : Path
        Where the lock and the time are kept.
    session : requests.Session
        It keeps the connection open between files.
    policy : Policy
    """

    def __init__(self, url: str, folder: Path, session: requests.Session, policy: Policy) -> None:
        self.name = server_name(url)
        self.session = session
        self.policy = policy
        self.interval = policy.interval
        self.has_answered = False
        stem = quote(self.name, safe="")
        self.lock = FileLock(folder / f"{stem}.lock")
        self.due_file = folder / f"{stem}.due"
        folder.mkdir(parents=True, exist_ok=True)

    def download(self, url: str, partial: Path) -> None:
        """Complete the file `partial`, which may hold the start of `url`. The caller holds `lock`.

        Raises
        ------
        Failure
            The last one, once the policy allows no further attempt. What has arrived stays in `partial`.
        """
        deadline = time.time() + self.policy.patience
        most_bytes = _size(partial)
        n_failures = 0
        n_limited = 0
        while True:
            self._await_turn(deadline)
            try:
                self._request(url, partial)
                return
            except Lasting:
                raise
            except RateLimited as failure:
                n_limited += 1
                if n_limited == 1:
                    self.interval = min(2 * self.interval, SLOWEST_INTERVAL)
                self._back_off(failure, n_limited, self.policy.limited_attempts, deadline)
            except Failure as failure:
                if _size(partial) > most_bytes:
                    most_bytes = _size(partial)
                    deadline = time.time() + self.policy.patience
                    n_failures = 0
                n_failures += 1
                attempts = self.policy.attempts if self.has_answered else self.policy.first_attempts
                self._back_off(failure, n_failures, attempts, deadline)

    def _back_off(self, failure: Failure, n_failures: int, attempts: int, deadline: float) -> None:
        seconds = self.policy.pause * 2 ** (n_failures - 1)
        if n_failures >= attempts or time.time() + seconds > deadline:
            raise failure
        wait(seconds, str(failure))

    def _await_turn(self, deadline: float) -> None:
        due = self._due()
        if due > deadline:
            moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(due))
            raise Lasting(f"{self.name} wants no more requests until {moment} (its Retry-After, in {self.due_file})")
        wait(due - time.time(), f"{self.name} has asked for fewer requests")
        self._postpone(self.interval)

    def _due(self) -> float:
        try:
            return float(self.due_file.read_text())
        except (FileNotFoundError, ValueError):  # no request yet, or a job was killed while writing
            return 0.0

    def _postpone(self, seconds: float) -> None:
        due = max(self._due(), time.time() + seconds)
        self.due_file.write_text(repr(due))

    def _request(self, url: str, partial: Path) -> None:
        """Make one request for the bytes that `partial` lacks."""
        # Offsets and checksums refer to the file as stored, so it is neither compressed nor unpacked on its way.
        headers = {"Accept-Encoding": "identity"}
        offset = _size(partial)
        if offset:
            headers["Range"] = f"bytes={offset}-"
        timeout = (min(CONNECT_SECONDS, self.policy.timeout), self.policy.timeout)
        try:
            with self.session.get(url, headers=headers, timeout=timeout, stream=True) as response:
                self.has_answered = True
                if offset and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return  # nothing lies past the offset
                if not response.ok:
                    raise self._refusal(response)
                _save(response, partial)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise self._fault(error) from error

    def _refusal(self, response: requests.Response) -> Failure:
        """The failure that an error status stands for. Any wait that it asks for is noted."""
        status = response.status_code
        cause = f"{self.name} answered {status} {response.reason}"
        asked = _retry_after(response)
        if asked is not None:
            self._postpone(asked)
        # GitHub also reports its limits as 403, with one of these two headers.
        has_limit_header = asked is not None or response.headers.get("X-RateLimit-Remaining") == "0"
        if status == HTTPStatus.TOO_MANY_REQUESTS or (status == HTTPStatus.FORBIDDEN and has_limit_header):
            return RateLimited(f"{cause}, which is a rate limit")
        if status == HTTPStatus.REQUEST_TIMEOUT or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return Failure(cause)
        return Lasting(cause)

    def _fault(self, error: Exception) -> Failure:
        """The failure behind an error of requests, which wraps the true cause in several others."""
        causes = list(_causes(error))
        root = causes[-1]

        def involves(*kinds: type[BaseException]) -> bool:
            return any(isinstance(cause, kinds) for cause in causes)

        if involves(ssl.SSLCertVerificationError):
            return Lasting(
                f"the TLS certificate of {self.name} is not trusted ({root}; behind a proxy that inspects traffic, "
                "set REQUESTS_CA_BUNDLE to its certificate)"
            )
        if involves(requests.exceptions.ProxyError):
            return Failure(f"the proxy did not connect to {self.name} ({root})")
        if involves(socket.gaierror):
            return Failure(f"DNS could not find {self.name} ({root})")
        if involves(ssl.SSLError):
            return Failure(f"the TLS connection to {self.name} failed ({root})")
        if involves(urllib3.exceptions.ConnectTimeoutError):  # a refused connection is of this class too
            return Failure(f"{self.name} cannot be reached ({root})")
        if involves(TimeoutError):
            return Failure(f"the download stalled for {self.policy.timeout:g} seconds")
        if involves(urllib3.exceptions.ProtocolError):
            return Failure("the download was cut short")
        return Lasting(f"the request failed ({error})")


def server_name(url: str) -> str:
    """The host and port of an address, without any user name or password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def wait(seconds: float, reason: str) -> None:
    """Sleep, and say why if it is long enough to be noticed."""
    if seconds > max(QUIET_SECONDS, SLOWEST_INTERVAL):
        tqdm.write(f"Waiting {seconds:.0f} seconds, as {reason}.", file=sys.stderr)
    if seconds > 0:
        time.sleep(seconds)


def _save(response: requests.Response, partial: Path) -> None:
    """Append a partial reply. A server that ignores ranges sends the whole file, which replaces what was there."""
    mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
    bar = tqdm(
        desc=partial.stem,
        total=response.raw.length_remaining,
        unit="B",
        unit_scale=True,
        delay=QUIET_SECONDS,
        leave=False,
    )
    with bar, partial.open(mode) as file:
        for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
            file.write(chunk)
            bar.update(len(chunk))


def _retry_after(response: requests.Response) -> float | None:
    """The seconds that a reply asks us to wait, which it may give as a number or as a date (RFC 9110, 10.2.3)."""
    try:
        return urllib3.Retry().get_retry_after(response.raw)
    except urllib3.exceptions.InvalidHeader:
        return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, the one that led to it, and so on."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
