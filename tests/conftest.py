import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run side by side
os.environ.setdefault("MPLBACKEND", "agg")

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
MIRROR = Path(os.environ.get("LAGSPEC_DATA_MIRROR") or ROOT.parent / "shared/data").resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def present(folder):
    if not folder.is_dir():
        (pytest.fail if os.environ.get("LAGSPEC_REQUIRE_DATA") else pytest.skip)(f"needs real data in {folder}")
    return folder


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def maybe_mirror():
    return MIRROR


@pytest.fixture(scope="session")
def mirror():
    present(MIRROR / "highway")
    return MIRROR


@pytest.fixture(scope="session")
def reference():
    """Other programs' results and published files, kept beside the mirror."""
    return present(MIRROR.parent / "reference")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def server():
    """A server on loopback. It gives the answers in `script` in turn, and repeats the last."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = httpd.script[min(httpd.hits, len(httpd.script) - 1)]
            httpd.hits += 1
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Content-Length", str(0 if isinstance(answer, int) else len(httpd.body)))
            self.send_header("Retry-After", "0")
            self.end_headers()
            bodies = {
                "whole": httpd.body,
                "wrong": httpd.body[::-1],
                "truncated": httpd.body[:5],
                "stall": httpd.body[:5],
            }
            self.wfile.write(bodies.get(answer, b""))
            if answer == "stall":
                self.wfile.flush()
                done.wait(2)

        def log_message(self, *_):
            pass

    httpd, done = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    httpd.script, httpd.hits, httpd.body = ["whole"], 0, b"date,a\n2020-01-01,1\n"
    httpd.url = f"http://127.0.0.1:{httpd.server_port}/data.csv"
    threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    yield httpd
    done.set()
    httpd.shutdown()
    httpd.server_close()
