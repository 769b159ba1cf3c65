import gzip
import hashlib
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate

import numpy as np
import pytest
import trustme

from lagspec.data import sources, transfer
from lagspec.data.download import Pin, Store, Unavailable, pinned
from lagspec.data.transfer import Policy

QUICK = Policy(interval=0, timeout=0.5, pause=0, first_attempts=2, attempts=3, limited_attempts=4)


@pytest.fixture
def pin(server):
    return Pin("set/data.csv", hashlib.sha256(server.body).hexdigest(), server.url)


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "cache"), str(tmp_path / "mirror"), policy=QUICK)


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only while the downloader sleeps, so that its default waits can be tested."""

    class Clock:
        now = began = time.time()
        strftime = staticmethod(time.strftime)
        localtime = staticmethod(time.localtime)

        def time(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(transfer, "time", Clock())
    return transfer.time


def many(pin, n, folder="set"):
    return [Pin(f"{folder}/{k}.csv", pin.sha256, f"{pin.url}?{folder}{k}") for k in range(n)]


def cached(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache/set").iterdir())


@pytest.mark.parametrize("fault", ["truncated", "wrong", "stall", 408, 429, 503])
def test_a_passing_fault_is_retried(fault, server, store, pin, tmp_path):
    server.script = [fault, "whole"]
    assert store.fetch(pin).read_bytes() == server.body
    assert server.hits == 2
    assert cached(tmp_path) == ["data.csv"]


@pytest.mark.parametrize(
    ("fault", "cause", "hits"),
    [
        ("truncated", "cut short", 3),
        ("wrong", "checksum is [0-9a-f]{64}", 2),
        ("stall", "stalled", 3),
        (429, "429 Too Many Requests, which is a rate limit", 4),
        (503, "503", 3),
        (403, "403 Forbidden. ", 1),
        (404, "404", 1),
    ],
)
def test_a_lasting_fault_is_named_and_gives_no_file(fault, cause, hits, server, store, pin, tmp_path):
    server.script = [fault]
    server.takes_ranges = False
    with pytest.raises(Unavailable, match=rf"set/data\.csv is missing.*{cause}.*data_mirror"):
        store.fetch(pin)
    assert server.hits == hits
    assert "data.csv" not in cached(tmp_path)


def test_a_file_is_finished_by_ranges_however_often_it_is_cut(server, store, pin):
    server.script = ["truncated"]
    assert store.fetch(pin).read_bytes() == server.body
    assert [request.range for request in server.log] == [None, "bytes=5-", "bytes=10-", "bytes=15-"]


def test_a_rerun_resumes_at_the_byte_where_the_last_run_stopped(server, store, pin):
    pins = many(pin, 4)
    server.script = ["whole", "whole", "truncated", 404, "whole"]
    with pytest.raises(Unavailable, match=r"^set/2\.csv"):
        store.fetch_all(pins)
    store.fetch_all(pins)
    assert [(request.path[-1], request.range) for request in server.log[4:]] == [("2", "bytes=5-"), ("3", None)]
    assert all(store.fetch(pin).read_bytes() == server.body for pin in pins)


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.parametrize("left", [b"date,", b"other", b"date,a\n2020-01-01,1\n", b"x" * 99])
def test_whatever_an_earlier_run_left_ends_as_the_right_file(left, takes_ranges, server, store, pin, tmp_path):
    server.takes_ranges = takes_ranges
    (tmp_path / "cache/set").mkdir(parents=True)
    (tmp_path / "cache/set/data.csv.partial").write_bytes(left)
    assert store.fetch(pin).read_bytes() == server.body
    assert cached(tmp_path) == ["data.csv"]


def test_a_compressed_file_is_kept_as_it_is_stored(server, store):
    server.body = gzip.compress(server.body)
    server.headers = {"Content-Encoding": "gzip"}
    pin = Pin("data.csv.gz", hashlib.sha256(server.body).hexdigest(), server.url)
    assert store.fetch(pin).read_bytes() == server.body


def test_jobs_that_share_a_cache_keep_to_one_pace(server, store, pin):
    server.limit = (8, 0.5)
    paced = replace(store, policy=replace(QUICK, interval=0.1))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(paced.fetch_all, [many(pin, 6, "a"), many(pin, 6, "b"), many(pin, 6, "b")]))
    assert [request.answer for request in server.log] == ["whole"] * 12
    assert server.log[-1].time - server.log[0].time > 1


def test_a_limit_below_the_pace_is_waited_out_and_slows_it(server, store, pin, tmp_path):
    server.limit = (5, 1)
    server.error_headers = {"Retry-After": 1}
    replace(store, policy=replace(QUICK, interval=0.06)).fetch_all(many(pin, 18))
    assert len(cached(tmp_path)) == 18
    is_refused = np.array([request.answer == 429 for request in server.log])
    pauses = np.diff([request.time for request in server.log])
    assert is_refused.sum() <= 2  # twice doubled, the interval is within the limit
    assert (pauses[is_refused[:-1]] >= 1).all()


@pytest.mark.parametrize("status", [403, 429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_honoured(status, as_date, server, store, pin, clock, capsys):
    server.script = [status, "whole"]
    server.error_headers = {"Retry-After": formatdate(time.time() + 900, usegmt=True) if as_date else 900}
    store.fetch(pin)
    assert clock.now - clock.began == pytest.approx(900, abs=10)
    assert "Waiting" in capsys.readouterr().err


def test_a_wait_past_our_patience_is_named_and_binds_the_rerun(server, store, pin, clock):
    server.script = [429, "whole"]
    server.error_headers = {"Retry-After": 7200}
    for _ in range(2):
        with pytest.raises(Unavailable, match="wants no more requests until"):
            store.fetch(pin)
    assert server.hits == 1
    clock.sleep(7200)
    assert store.fetch(pin).exists()


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "soon"}, {"Retry-After": 0}])
def test_the_defaults_outlast_a_block_of_half_an_hour(headers, server, store, pin, clock):
    server.is_over_its_limit = lambda: clock.now < clock.began + 1800
    server.error_headers = headers
    assert replace(store, policy=Policy()).fetch(pin).exists()
    assert server.hits <= 12


@pytest.mark.parametrize(("n_failures", "is_fetched"), [(1, True), (1000, False)])
def test_a_dns_failure_is_retried_and_named(n_failures, is_fetched, store, pin, clock, monkeypatch):
    outcomes = [socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")] * n_failures
    look_up = socket.getaddrinfo

    def flaky(*arguments):
        if outcomes:
            raise outcomes.pop()
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", flaky)
    store = replace(store, policy=Policy())
    if is_fetched:
        assert store.fetch(pin).exists()
    else:
        with pytest.raises(Unavailable, match=r"DNS could not find 127\.0\.0\.1.*Temporary failure"):
            store.fetch_all(many(pin, 50))
    assert clock.now - clock.began < 10  # a machine without a network is not held up


def test_a_connection_that_drops_midway_is_given_two_minutes(server, store, pin, clock, monkeypatch):
    look_up = socket.getaddrinfo

    def flaky(*arguments):
        if server.hits == 1 and clock.now < clock.began + 120:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", flaky)
    replace(store, policy=Policy()).fetch_all(many(pin, 3))
    assert server.hits == 3


def test_an_untrusted_certificate_is_named_and_the_advice_works(server, store, pin, tmp_path, monkeypatch):
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    accept = server.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept_with_tls
    secure = replace(pin, url=pin.url.replace("http", "https"))
    with pytest.raises(Unavailable, match=r"TLS certificate .* is not trusted.*REQUESTS_CA_BUNDLE"):
        store.fetch(secure)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    assert store.fetch(secure).read_bytes() == server.body


def test_a_server_without_tls_is_named(store, pin):
    with pytest.raises(Unavailable, match=r"the TLS connection to .* failed"):
        store.fetch(replace(pin, url=pin.url.replace("http", "https")))


@pytest.fixture
def closed_port():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}/"


def test_no_connection_stops_at_the_first_file(store, pin, closed_port):
    with pytest.raises(Unavailable, match=r"^set/0\.csv.*cannot be reached.*refused"):
        store.fetch_all(many(replace(pin, url=closed_port), 50))


def test_a_dead_proxy_is_named(store, pin, closed_port, monkeypatch):
    monkeypatch.setenv("http_proxy", closed_port)
    monkeypatch.setenv("no_proxy", "example.invalid")
    with pytest.raises(Unavailable, match="the proxy did not connect"):
        store.fetch(pin)


def test_the_cache_then_the_mirror_come_before_the_network(server, store, pin, tmp_path):
    copy = tmp_path / "mirror" / pin.file
    copy.parent.mkdir(parents=True)
    copy.write_bytes(server.body)
    store.fetch(pin).write_bytes(b"damaged")
    assert store.fetch(pin).read_bytes() == server.body
    copy.unlink()
    assert store.fetch(pin).exists()
    assert server.hits == 0


def test_offline_forbids_the_network_and_a_bad_mirror_is_named(server, store, pin, tmp_path):
    copy = tmp_path / "mirror" / pin.file
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"other")
    with pytest.raises(Unavailable, match="mirror's copy has the wrong checksum, and offline is set"):
        replace(store, offline=True).fetch(pin)
    assert server.hits == 0


def test_every_address_is_pinned_to_a_commit():
    pins = pinned("")
    assert len(pins) == 804
    assert all(len(pin.url.split("/")[5]) == 40 and len(pin.sha256) == 64 for pin in pins)


def test_the_panels_are_a_source_of_their_own(mirror, tmp_path):
    status = sources.fetch("panels", {"cache": str(tmp_path), "mirror": str(mirror), "offline": True})
    assert status["missing"] is None
    assert sorted(status["files"]) == sorted(f"panels/{file.name}" for file in (tmp_path / "panels").iterdir())
    assert "panels/fred_md.rda" in status["files"]
