"""The real yfinance runs in every test. Only the replies to its HTTP requests are made up."""

import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest
import yfinance
from curl_cffi.requests.exceptions import DNSError
from numpy.testing import assert_allclose

from lagspec.data import sources, yahoo
from lagspec.data.download import Unavailable

DAYS = pd.bdate_range("2018-06-01", "2020-06-30")
TICKERS = ["A", "B", "C", "D"]


@pytest.fixture
def service(yahoo_service, rng):
    for symbol in [*TICKERS, "BRK-B", "VOD.L"]:
        yahoo_service.closes[symbol] = pd.Series(np.exp(3 + 0.01 * rng.standard_normal(len(DAYS)).cumsum()), DAYS)
    return yahoo_service


@pytest.fixture
def fetch(service, tmp_path):
    def fetch(tickers=TICKERS, start=2019, end=2019, **store):
        service.asked.clear()
        return yahoo.fetch_prices({"cache": str(tmp_path / "cache"), **store}, tickers, start, end)

    return fetch


@pytest.fixture
def stamp(tmp_path):
    return lambda: yahoo.retry_stamp(str(tmp_path / "cache"), TICKERS, 2019, 2019)


def truth(service, tickers=TICKERS):
    return pd.DataFrame(service.closes).loc["2019", tickers]


def test_closes_are_those_of_yfinance_s_own_download(fetch, service):
    prices = fetch(["VOD.L", "brk.b", "A"])
    table = yfinance.download(["VOD.L", "BRK-B", "A"], "2019-01-01", "2020-01-01", progress=False, threads=False)
    expected = table["Close"][["VOD.L", "BRK-B", "A"]]
    assert list(prices.closes) == ["VOD.L", "brk.b", "A"]
    assert list(prices.closes.index) == list(expected.index)
    assert_allclose(pd.read_parquet(prices.file), expected)
    assert_allclose(prices.closes["A"], service.closes["A"]["2019"])
    assert not prices.notes
    assert not prices.retry
    assert yfinance.config.debug.hide_exceptions


@pytest.mark.parametrize(
    ("start", "end", "first", "last"),
    [
        (2019, 2019, "2019-01-01", "2019-12-31"),
        ("2019", "2019", "2019-01-01", "2019-12-31"),
        ("2019-04", "2019-05", "2019-04-01", "2019-05-31"),
        ("2019Q2", "2019Q3", "2019-04-01", "2019-09-30"),
        (date(2019, 3, 5), "2019-03-07", "2019-03-05", "2019-03-07"),
    ],
)
def test_a_period_runs_from_its_first_day_to_its_last(start, end, first, last, fetch):
    days = fetch(["A"], start, end).closes.index
    assert list(days) == list(pd.bdate_range(first, last))


@pytest.mark.parametrize(("start", "end"), [("01.03.2019", 2019), (2019, "soon"), (2019, 2019.5), (2020, 2019)])
def test_a_doubtful_period_is_refused_before_any_request(start, end, fetch, service):
    with pytest.raises(ValueError, match=r"start|end"):
        fetch(start=start, end=end)
    assert service.n_requests == 0
    assert yahoo.retry_stamp("", TICKERS, start, end) == ""


def test_after_a_rate_limit_a_rerun_asks_only_for_what_is_missing(fetch, service, stamp):
    stamps = [stamp()]
    service.quota = 2
    prices = fetch()
    assert list(prices.closes) == ["A", "B"]
    assert prices.notes == ["Left out, as Yahoo limited the rate of requests: 'C', 'D'. A rerun asks again."]
    assert prices.interrupted
    assert sum(service.waits) > 120
    stamps.append(stamp())

    assert_allclose(fetch().closes, truth(service, ["A", "B"]))  # still limited, and nothing is lost
    stamps.append(stamp())

    service.quota = 100
    prices = fetch()
    assert service.asked == ["C", "D"]
    assert_allclose(prices.closes, truth(service))
    assert not prices.retry
    assert len(set(stamps)) == 3
    assert stamp() == stamps[-1]

    service.n_requests = 0
    fetch()
    fetch(["D", "A"])
    assert service.n_requests == 0


def test_a_short_rate_limit_is_waited_out(fetch, service, monkeypatch):
    def wait(seconds, _):
        service.quota += seconds >= 10

    monkeypatch.setattr(yahoo, "wait", wait)
    service.quota = 1
    assert_allclose(fetch().closes, truth(service))


def test_no_connection_is_named_and_stops_the_asking(fetch, service):
    def answer(url, params):
        urls.append(url)
        raise DNSError("Could not resolve host")

    urls = []
    service.answer = answer
    with pytest.raises(Unavailable, match=r"connection to Yahoo failed \(Could not resolve host\): 'A', 'B', 'C', 'D'"):
        fetch()
    assert not any(url.endswith("/B") for url in urls)


@pytest.mark.parametrize(
    "reply",
    [
        (500, "<html>Internal error</html>"),
        (200, "<html>Will be right back</html>"),
        (200, '{"chart": {"result": [{"meta": {}, "indicators": {"quote": [{}]}}], "error": null}}'),
        (401, '{"finance": {"result": null, "error": {"code": "Unauthorized", "description": "Invalid Crumb"}}}'),
        (200, '{"chart": {"result": [{"meta": {"curr'),
    ],
)
def test_one_bad_reply_costs_only_its_ticker_and_only_for_this_run(reply, fetch, service):
    service.faults["B"] = lambda: reply
    prices = fetch()
    assert list(prices.closes) == ["A", "C", "D"]
    assert prices.retry
    assert not prices.interrupted
    service.faults.clear()
    assert_allclose(fetch().closes, truth(service))
    assert service.asked == ["B"]


def test_an_unknown_name_is_asked_for_again_and_a_later_listing_is_not(fetch, service):
    service.closes["LATER"] = service.closes["A"]["2020":]
    service.closes["NEW"] = service.closes["A"]["2019-07":]
    prices = fetch(["A", "TYPO", "LATER", "NEW"])
    assert list(prices.closes) == ["A", "NEW"]
    assert ["TYPO" in note and "does not know" in note for note in prices.notes] == [True, False]
    assert "no prices in this period: 'LATER'" in prices.notes[1]
    assert prices.retry
    for _ in range(3):  # yfinance takes another route once two names have failed
        assert fetch(["TYPO", "A"]).notes == prices.notes[:1]
    assert not fetch(["A", "LATER", "NEW"]).retry
    assert service.asked == []


CUTS = {
    "start": lambda closes: closes["2019-03":],
    "end": lambda closes: closes[:"2019-10"],
    "middle": lambda closes: closes[closes.index.month != 6],
    "null": lambda closes: closes.mask(closes.index == "2019-06-12"),
    "zero": lambda closes: closes.mask(closes.index == "2019-06-12", 0.0),
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_history_is_not_kept_as_complete(cut, fetch, service):
    service.faults["B"] = lambda: (200, service.chart("B", CUTS[cut](service.closes["B"]["2019"])))
    prices = fetch()
    assert prices.notes == ["Yahoo's reply lacked some days: 'B'. A rerun asks again."]
    service.faults.clear()
    assert_allclose(fetch().closes, truth(service))
    assert service.asked == ["B"]


def test_gaps_that_a_second_reply_confirms_are_accepted(fetch, service):
    service.closes["B"]["2019-06"] = np.nan
    assert fetch().retry
    prices = fetch()
    assert prices.notes == ["Yahoo has no prices on some days: 'B'."]
    assert not prices.retry


@pytest.mark.parametrize("worse", ["shorter", "other days", "no data", "error"])
def test_a_worse_reply_takes_no_price_away(worse, fetch, service):
    closes = service.closes["B"]["2019"]
    service.faults["B"] = lambda: (200, service.chart("B", closes[:"2019-10"]))
    before = fetch().closes
    replies = {
        "shorter": (200, service.chart("B", closes[:"2019-02"])),
        "other days": (200, service.chart("B", closes["2019-12":])),
        "no data": (400, service.error("Bad Request", "Data doesn't exist for startDate = 1, endDate = 2")),
        "error": (500, ""),
    }
    service.faults["B"] = lambda: replies[worse]
    prices = fetch()
    assert prices.closes.equals(before)
    assert prices.retry


def test_an_open_period_leaves_out_today_and_grows_across_a_split(fetch, service, stamp, monkeypatch):
    monkeypatch.setattr(yahoo, "_today", lambda: date(2019, 6, 12))
    assert fetch().closes.index[-1] == pd.Timestamp("2019-06-11")
    fetch()
    assert service.asked == []
    first_stamp = stamp()

    monkeypatch.setattr(yahoo, "_today", lambda: date(2020, 1, 1))
    assert stamp() != first_stamp
    service.closes["B"] /= 4
    service.faults["B"] = lambda: (200, service.chart("B", service.closes["B"]["2019-03":"2019"]))
    assert_allclose(fetch().closes, truth(service))


def test_offline_uses_a_mirror_and_never_asks(fetch, service, tmp_path):
    fetch(["A", "B"])
    mirror = shutil.move(tmp_path / "cache", tmp_path / "mirror")
    service.n_requests = 0
    prices = fetch(offline=True, mirror=str(mirror))
    assert list(prices.closes) == ["A", "B"]
    assert "as offline is set: 'C', 'D'" in prices.notes[0]
    with pytest.raises(Unavailable, match="offline is set"):
        fetch(["C"], offline=True)
    assert service.n_requests == 0


def test_a_damaged_file_is_asked_for_again(fetch, service, tmp_path):
    fetch()
    next((tmp_path / "cache").rglob("B.json")).write_text('{"state": "wh')
    assert_allclose(fetch().closes, truth(service))
    assert service.asked == ["B"]


def test_the_papers_panel_is_missing_until_every_member_has_been_asked_for(service, mirror, tmp_path):
    members = pd.read_csv(mirror / "sp500/constituents.csv", keep_default_na=False)
    symbols = members.loc[members["GICS Sector"].isin(sources.LIVE_SECTORS), "Symbol"].str.replace(".", "-")
    service.closes = dict.fromkeys(symbols, service.closes["A"]["2019-01"])
    store = {"cache": str(tmp_path), "mirror": str(mirror)}
    file = tmp_path / "sp500/yahoo_2019-01_2019-01.parquet"

    service.quota = 12
    status = sources.fetch("yahoo", store, "2019-01", "2019-01")
    assert status["missing"].startswith(f"Only 12 of {len(symbols)} stocks")
    assert status["retry"]
    assert not file.exists()

    service.quota = 1000
    status = sources.fetch("yahoo", store, "2019-01", "2019-01")
    assert status["missing"] is None
    assert not status["retry"]
    assert service.asked == list(symbols)
    assert pd.read_parquet(file).notna().sum().tolist() == [23] * len(symbols)
