import json
import os
import threading
import time
from collections import namedtuple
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

Request = namedtuple("Request", "time path range answer")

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


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        answer = server.script[min(server.hits, len(server.script) - 1)]
        server.hits += 1
        if server.is_over_its_limit():
            answer = 429
        server.log.append(Request(time.time(), self.path, self.headers.get("Range"), answer))
        if isinstance(answer, int):
            self.reply(answer, b"", server.error_headers)
            return
        body = server.body[::-1] if answer == "wrong" else server.body
        status = 200
        if "Range" in self.headers and server.takes_ranges:
            body = body[int(self.headers["Range"].removeprefix("bytes=").removesuffix("-")) :]
            status = 206 if body else 416
        self.reply(status, body, server.headers, 5 if answer in ("truncated", "stall") else None)
        if answer == "stall":
            server.is_closing.wait(2)

    def reply(self, status, body, headers, n_sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:n_sent])

    def log_message(self, *_):
        pass


class LoopbackServer(ThreadingHTTPServer):
    """It serves `body` at every path, with the answers in `script` in turn, and repeats the last.

    An answer is a status, "whole", "wrong", "truncated" or "stall". With `limit` set to (n, seconds), it answers 429
    once it has served n requests within that time.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/data.csv"
        self.body = b"date,a\n2020-01-01,1\n"
        self.script = ["whole"]
        self.headers = {}
        self.error_headers = {}
        self.takes_ranges = True
        self.limit = None
        self.hits = 0
        self.log = []
        self.is_closing = threading.Event()

    def is_over_its_limit(self):
        if self.limit is None:
            return False
        most, seconds = self.limit
        return sum(request.answer != 429 and request.time > time.time() - seconds for request in self.log) >= most


@pytest.fixture
def server():
    with LoopbackServer() as httpd:
        threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield httpd
        httpd.is_closing.set()
        httpd.shutdown()


class YahooService:
    """Yahoo's chart service, which the real yfinance reaches in place of the network.

    `closes` holds each known symbol's adjusted closes by date; NaN is sent as null. `faults` maps a symbol to a
    function that gives the status and text of the reply instead. After `quota` histories, every reply is a 429.
    `asked` lists the symbols whose history was sent or refused.
    """

    def __init__(self):
        self.closes = {}
        self.faults = {}
        self.quota = float("inf")
        self.asked = []
        self.n_requests = 0

    def answer(self, url, params):
        self.n_requests += 1
        if self.quota <= 0:
            return 429, "Too Many Requests"
        if "/finance/quote" in url:  # yfinance looks there for a symbol that has no chart
            return 404, "{}"
        if "/v8/finance/chart/" not in url:  # the cookie or the crumb
            return 200, "crumb"
        symbol = url.rpartition("/")[2]
        if symbol not in self.closes:
            return 404, self.error("Not Found", "No data found, symbol may be delisted")
        if "period1" not in params:  # yfinance asks for the time zone, and older versions for the trading hours
            return 200, self.chart(symbol, self.closes[symbol].tail(1), params["interval"])
        self.asked.append(symbol)
        self.quota -= 1
        if symbol in self.faults:
            return self.faults[symbol]()
        seconds = self.seconds(self.closes[symbol])
        closes = self.closes[symbol][(seconds >= params["period1"]) & (seconds < params["period2"])]
        if closes.empty:
            dates = f"startDate = {params['period1']}, endDate = {params['period2']}"
            return 400, self.error("Bad Request", f"Data doesn't exist for {dates}")
        return 200, self.chart(symbol, closes)

    def chart(self, symbol, closes, interval="1d"):
        adjusted = [None if np.isnan(close) else close for close in closes]
        traded = [close and 2 * close for close in adjusted]
        meta = {
            "symbol": symbol,
            "currency": "USD",
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": "America/New_York",
            "firstTradeDate": int(self.seconds(self.closes[symbol])[0]),
        }
        if interval != "1d":
            opening = int(self.seconds(closes)[0])
            hours = {"timezone": "EDT", "gmtoffset": -14400, "start": opening, "end": opening + 23400}
            meta |= {"tradingPeriods": [[hours]], "validRanges": ["1d", "5d"]}
        quote = dict.fromkeys(("open", "high", "low", "close"), traded) | {"volume": [100] * len(closes)}
        indicators = {"quote": [quote], "adjclose": [{"adjclose": adjusted}]}
        result = {"meta": meta, "timestamp": self.seconds(closes).tolist(), "indicators": indicators}
        return json.dumps({"chart": {"result": [result], "error": None}})

    @staticmethod
    def error(code, description):
        return json.dumps({"chart": {"result": None, "error": {"code": code, "description": description}}})

    @staticmethod
    def seconds(closes):
        """Yahoo stamps a day with the time at which the exchange opened."""
        opening = closes.index + np.timedelta64(9 * 60 + 30, "m")
        return opening.tz_localize("America/New_York").as_unit("s").asi8


@pytest.fixture(scope="session")
def yfinance_cache(tmp_path_factory):
    import yfinance

    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))


@pytest.fixture
def yahoo_service(monkeypatch, yfinance_cache):
    """Answer every request of yfinance's HTTP client in this process, and record lagspec's waits in `waits`."""
    from curl_cffi.requests import Response, Session
    from yfinance.data import YfData

    service = YahooService()
    service.waits = []

    def request(session, method, url, params=None, **_):
        response = Response()
        response.url = url
        response.status_code, text = service.answer(url, params or {})
        response.ok = response.status_code < 400
        response.content = text.encode()
        return response

    monkeypatch.setattr(Session, "request", request)
    monkeypatch.setattr(YfData, "cache_get", YfData.get)  # a real rerun is a new process, which remembers no reply
    monkeypatch.setattr("lagspec.data.yahoo.wait", lambda seconds, _: service.waits.append(seconds))
    return service
