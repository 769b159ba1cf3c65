import hashlib
import socket

import pytest

from lagspec.data import sources
from lagspec.data.download import Pin, Store, Unavailable, pinned


@pytest.fixture
def pin(server):
    return Pin("set/data.csv", hashlib.sha256(server.body).hexdigest(), server.url)


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "cache"), str(tmp_path / "mirror"), attempts=3, timeout=0.2, pause=0)


def cached(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize("fault", ["truncated", "wrong", "stall", 429, 503])
def test_a_passing_fault_is_retried(fault, server, store, pin, tmp_path):
    server.script = [fault, "whole"]
    assert store.fetch(pin).read_bytes() == server.body
    assert (server.hits, len(cached(tmp_path))) == (2, 1)


@pytest.mark.parametrize(
    ("fault", "cause", "hits"),
    [
        ("truncated", "cut short", 3),
        ("wrong", "checksum", 3),
        ("stall", "stalled", 3),
        (429, "429", 3),
        (404, "404", 1),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_nothing_in_the_cache(fault, cause, hits, server, store, pin, tmp_path):
    server.script = [fault]
    with pytest.raises(Unavailable, match=rf"set/data\.csv is missing.*{cause}.*data_mirror"):
        store.fetch(pin)
    assert (server.hits, cached(tmp_path)) == (hits, [])


def test_the_cache_then_the_mirror_come_before_the_network(server, store, pin, tmp_path):
    (copy := tmp_path / "mirror" / pin.file).parent.mkdir(parents=True)
    copy.write_bytes(server.body)
    store.fetch(pin).write_bytes(b"damaged")
    assert store.fetch(pin).read_bytes() == server.body
    copy.unlink()
    assert store.fetch(pin).exists()
    assert server.hits == 0


def test_offline_forbids_the_network_and_a_bad_mirror_is_named(server, pin, tmp_path):
    (copy := tmp_path / "mirror" / pin.file).parent.mkdir(parents=True)
    copy.write_bytes(b"other")
    with pytest.raises(Unavailable, match="mirror's copy has the wrong checksum, and offline is set"):
        Store(str(tmp_path / "cache"), str(tmp_path / "mirror"), offline=True).fetch(pin)
    assert server.hits == 0


def test_no_connection_stops_at_the_first_file(store):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        pins = [Pin(f"{k}.csv", "0" * 64, f"http://127.0.0.1:{closed.getsockname()[1]}/{k}") for k in range(50)]
        with pytest.raises(Unavailable, match=r"^0\.csv.*cannot be reached"):
            store.fetch_all(pins)


def test_every_address_is_pinned_to_a_commit():
    assert len(pins := pinned("")) == 804
    assert all(len(pin.url.split("/")[5]) == 40 and len(pin.sha256) == 64 for pin in pins)


def test_the_panels_are_a_source_of_their_own(mirror, tmp_path):
    status = sources.fetch("panels", {"cache": str(tmp_path), "mirror": str(mirror), "offline": True})
    assert status["missing"] is None
    assert sorted(status["files"]) == sorted(f"panels/{file.name}" for file in (tmp_path / "panels").iterdir())
    assert "panels/fred_md.rda" in status["files"]
