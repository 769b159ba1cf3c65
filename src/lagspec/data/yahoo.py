"""Adjusted closes from Yahoo Finance, cached ticker by ticker so that a rerun asks only for what is missing.

`yfinance.download` turns every failure into an empty column. `Ticker.history` can be made to raise instead, which
tells a rate limit from an unknown name, so that is the call used here.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from tqdm import tqdm

from lagspec.checks import some
from lagspec.data.download import Store, Unavailable
from lagspec.data.transfer import QUIET_SECONDS, Failure, RateLimited, wait
from lagspec.files import write_result

Day = str | int | date  # a day, or a month, quarter or year such as "2019-06", "2019Q2" or 2019

INTERVAL = 0.5  # seconds between tickers, each of which takes up to two requests
RATE_LIMIT_WAITS = (10, 30, 90)  # seconds; a longer block is left to the next run
CONNECTION_WAITS = (2, 5)  # seconds; short, as the machine is probably offline
LONGEST_CLOSURE = pd.Timedelta(days=11)  # exchanges in China and Japan close for ten days in some years
BEFORE_LISTING = "Data doesn't exist for startDate"  # Yahoo's words for a known ticker with no price in the period
MOST_NAMED = 50  # tickers in one note


class State(StrEnum):
    """How far a ticker's history can be trusted."""

    WHOLE = "whole"  # no day is lacking, or Yahoo has said that the period has none
    GAPS = "gaps"  # days are lacking, and the reply may have been cut
    LASTING_GAPS = "lasting gaps"  # a second reply filled none of them


@dataclass(frozen=True)
class History:
    """One ticker's closes by date, their state, and the last day that was asked for."""

    closes: pd.Series
    state: State
    last_day: date


@dataclass(frozen=True)
class Prices:
    """What `fetch_prices` could get.

    Attributes
    ----------
    closes : DataFrame, shape (n_days, n_tickers)
        Adjusted closes, in the order asked for. A ticker without any is left out.
    file : Path
        The same table, as Parquet in the cache.
    notes : list of str
        Sentences that name the tickers that lack prices, and why.
    retry : bool
        Whether another run may get more.
    interrupted : bool
        Whether some tickers went unanswered, through a rate limit, a lost connection or `offline`.
    """

    closes: pd.DataFrame
    file: Path
    notes: list[str]
    retry: bool
    interrupted: bool


@dataclass(frozen=True)
class Span:
    """The days from `first` to `last`, both included."""

    first: date
    last: date

    @classmethod
    def between(cls, start: Day, end: Day) -> "Span":
        """From the first day of `start` to the last day of `end`."""
        span = cls(_period("start", start).start_time.date(), _period("end", end).end_time.date())
        if span.first > span.last_closed:
            raise ValueError(f"No day from start {start} to end {end} has ended, so there are no closing prices.")
        return span

    @property
    def last_closed(self) -> date:
        """The last day on which every exchange has closed. Today's price is no close, and must not be kept as one."""
        return min(self.last, _today() - timedelta(days=1))

    @property
    def folder(self) -> str:
        """Where the span's prices lie inside the cache."""
        return f"yahoo/{self.first}_{self.last}"


def fetch_prices(store: dict[str, Any], tickers: Sequence[str], start: Day, end: Day) -> Prices:
    """Adjusted closes, from the cache or a mirror where they are complete, and otherwise from Yahoo.

    Each history is saved as it arrives. A later reply can add days to it, but never takes any away.

    Parameters
    ----------
    store : dict
        The arguments of `Store`: ``cache``, ``mirror`` and ``offline``.
    tickers : sequence of str
        Yahoo's names. A share class may be written BRK.B or BRK-B.
    start, end : str, int or date
        Both are included, so ``end=2019`` runs to 31 December.

    Returns
    -------
    Prices

    Raises
    ------
    Unavailable
        If no ticker has any price.
    """
    place = Store(**store)
    span = Span.between(start, end)
    histories = {ticker: _load(place, ticker, span) for ticker in tickers}
    wanted = [ticker for ticker, history in histories.items() if not _is_final(history, span)]

    failures: dict[str, str] = {}
    interruption = None
    for ticker in tqdm(wanted, "Asking Yahoo", unit=" tickers", delay=QUIET_SECONDS):
        if place.offline:
            interruption = "offline is set"
        if interruption:
            failures[ticker] = interruption
            continue
        try:
            history = _merge(histories[ticker], _ask_patiently(ticker, span))
        except LookupError as error:
            failures[ticker] = str(error)
        except Failure as error:
            interruption = str(error)
            failures[ticker] = interruption
        else:
            _save(history, Path(place.cache, _history_file(ticker, span)))
            histories[ticker] = history

    file = _table_file(place.cache, tickers, span)
    retry = not all(_is_final(history, span) for history in histories.values())
    if retry:
        write_result(str(_n_unfinished_runs(file) + 1), file.with_suffix(".unfinished"))

    notes = _notes(histories, failures)
    found = {ticker: history.closes for ticker, history in histories.items() if history and len(history.closes)}
    if not found:
        raise Unavailable(" ".join([f"There are no prices from {span.first} to {span.last}.", *notes]))
    closes = pd.DataFrame(found).sort_index().rename_axis("date")
    write_result(closes, file)
    return Prices(closes, file, notes, retry, interrupted=interruption is not None)


def retry_stamp(cache: str, tickers: Sequence[str], start: Day, end: Day) -> str:
    """A text that changes whenever `fetch_prices`, with the same arguments, has something more to ask for.

    That is after each run that left a ticker unfinished, and on each new day of a span that has not ended.
    As a parameter of a rule, it makes Snakemake rerun the rule just then. No file is changed.
    """
    try:
        span = Span.between(start, end)
    except ValueError:  # the job itself reports this, without stopping the other datasets
        return ""
    n_runs = _n_unfinished_runs(_table_file(cache, tickers, span))
    return f"to {span.last_closed}, after {n_runs} unfinished runs"


def _period(name: str, day: Day) -> pd.Period:
    problem = ValueError(f"{name} must be a date such as 2019-12-31, a month such as 2019-12 or a year, not {day}.")
    # 01.03.2020 could be January or March, and YAML reads 2019.10 as the number 2019.1.
    if not re.match(r"\d{4}", str(day)) or re.fullmatch(r"\d+\.\d+", str(day)):
        raise problem
    try:
        return pd.Period(str(day))
    except ValueError:
        raise problem from None


def _today() -> date:
    return datetime.now(UTC).date()


def _symbol(ticker: str) -> str:
    """Yahoo writes the share class BRK.B as BRK-B, but keeps the point before an exchange, as in VOD.L."""
    return re.sub(r"\.([AB])$", r"-\1", ticker.strip().upper())


def _ask_patiently(ticker: str, span: Span) -> History:
    """Ask for one ticker, waiting out a short rate limit or loss of connection."""
    wait(INTERVAL, "requests are paced")
    n_failures = 0
    while True:
        try:
            return _ask(ticker, span)
        except Failure as failure:
            waits = RATE_LIMIT_WAITS if isinstance(failure, RateLimited) else CONNECTION_WAITS
            if n_failures >= len(waits):
                raise
            wait(waits[n_failures], str(failure))
            n_failures += 1


def _ask(ticker: str, span: Span) -> History:
    """One reply. A `LookupError` concerns this ticker alone, and a `Failure` would meet any other too."""
    import yfinance

    day_after = span.last_closed + timedelta(days=1)  # yfinance leaves out `end`
    try:
        with _errors_raised(yfinance.config):
            stock = yfinance.Ticker(_symbol(ticker))
            table = stock.history(start=str(span.first), end=str(day_after), auto_adjust=True, keepna=True)
    except Exception as error:  # yfinance passes on whatever its HTTP client or its parsing of a bad reply raises
        if BEFORE_LISTING in str(error):
            return History(_closes({}), State.WHOLE, span.last_closed)
        raise _explained(error) from error

    given = table["Close"].tz_localize(None)
    closes = given[np.isfinite(given) & (given > 0)]
    if closes.empty:
        raise LookupError("Yahoo's reply was empty")
    first_day = span.first
    if closes.index[0] - pd.Timestamp(first_day) > LONGEST_CLOSURE:
        first_day = max(first_day, _listing_day(stock))
    days = pd.DatetimeIndex([first_day, *closes.index, span.last_closed])
    lacks_days = len(closes) < len(given) or days.diff().max() > LONGEST_CLOSURE
    return History(closes, State.GAPS if lacks_days else State.WHOLE, span.last_closed)


def _listing_day(stock: Any) -> date:
    """The first day on which a `yfinance.Ticker` was traded, or the earliest date if that is unknown."""
    try:
        listed = stock.history_metadata["firstTradeDate"]
    except Exception:  # older versions of yfinance make a request for this, which may fail in any way
        return date.min
    if isinstance(listed, int):  # they also leave it as seconds since 1970
        listed = pd.Timestamp(listed, unit="s")
    return date.min if listed is None else listed.date()


def _explained(error: Exception) -> Failure | LookupError:
    """Our own error for one of yfinance's."""
    from yfinance.exceptions import YFPricesMissingError, YFRateLimitError, YFTzMissingError

    status = getattr(getattr(error, "response", None), "status_code", 0)
    if isinstance(error, YFRateLimitError):
        return RateLimited("Yahoo limited the rate of requests")
    if isinstance(error, YFTzMissingError) or status == HTTPStatus.NOT_FOUND:
        return LookupError("Yahoo does not know the name, which may be mistyped or delisted")
    if isinstance(error, YFPricesMissingError):
        return LookupError("Yahoo's reply was empty")
    if status >= HTTPStatus.BAD_REQUEST:
        return LookupError(f"Yahoo answered {status}")
    if isinstance(error, OSError) and not isinstance(error, json.JSONDecodeError):
        return Failure(f"the connection to Yahoo failed ({error})")
    return LookupError(f"Yahoo's reply could not be read ({type(error).__name__})")


@contextmanager
def _errors_raised(config: Any) -> Iterator[None]:
    """Make yfinance raise its errors, and then restore the setting, which is global."""
    was_hiding = config.debug.hide_exceptions
    config.debug.hide_exceptions = False
    try:
        yield
    finally:
        config.debug.hide_exceptions = was_hiding


def _merge(held: History | None, reply: History) -> History:
    """A reply, together with the days that only the cache has."""
    if held is None or held.closes.empty:
        return reply
    shared = held.closes.index.intersection(reply.closes.index)
    if shared.empty:
        raise LookupError("Yahoo's reply had none of the days that it gave before")
    # A dividend or split since the last reply has scaled all earlier closes by one factor.
    factor = reply.closes[shared[-1]] / held.closes[shared[-1]]
    closes = reply.closes.combine_first(factor * held.closes)
    is_repeat = held.last_day == reply.last_day and len(closes) == len(held.closes)
    if reply.state is State.GAPS and is_repeat and len(reply.closes) == len(closes):
        return replace(held, state=State.LASTING_GAPS)
    return replace(reply, closes=closes)


def _is_final(history: History | None, span: Span) -> bool:
    return history is not None and history.state is not State.GAPS and history.last_day >= span.last_closed


def _notes(histories: dict[str, History | None], failures: dict[str, str]) -> list[str]:
    """One sentence for each thing that went wrong, with the tickers that it concerns."""
    groups: dict[tuple[str, str], list[str]] = {}
    for ticker, history in histories.items():
        if history is None:
            key = (f"Left out, as {failures[ticker]}", " A rerun asks again.")
        elif ticker in failures:
            key = (f"Possibly incomplete, as {failures[ticker]}", " A rerun asks again.")
        elif history.closes.empty:
            key = ("Left out, as Yahoo has no prices in this period", "")
        elif history.state is State.GAPS:
            key = ("Yahoo's reply lacked some days", " A rerun asks again.")
        elif history.state is State.LASTING_GAPS:
            key = ("Yahoo has no prices on some days", "")
        else:
            continue
        groups.setdefault(key, []).append(ticker)
    return [f"{problem}: {some(tickers, MOST_NAMED)}.{advice}" for (problem, advice), tickers in groups.items()]


def _history_file(ticker: str, span: Span) -> str:
    return f"{span.folder}/tickers/{quote(_symbol(ticker), safe='')}.json"


def _table_file(cache: str, tickers: Sequence[str], span: Span) -> Path:
    digest = hashlib.sha256(json.dumps(list(tickers)).encode()).hexdigest()
    return Path(cache, span.folder, f"yahoo-{digest[:16]}.parquet")


def _n_unfinished_runs(table_file: Path) -> int:
    counter = table_file.with_suffix(".unfinished")
    return int(counter.read_text()) if counter.exists() else 0


def _closes(by_day: dict[str, float]) -> pd.Series:
    return pd.Series(list(by_day.values()), pd.DatetimeIndex(list(by_day)), dtype=float)


def _load(place: Store, ticker: str, span: Span) -> History | None:
    file = _history_file(ticker, span)
    if not place.has(file):
        return None
    try:
        record = json.loads(Path(place.cache, file).read_bytes())
        return History(_closes(record["closes"]), State(record["state"]), date.fromisoformat(record["last_day"]))
    except (ValueError, KeyError):  # a damaged file is asked for again
        return None


def _save(history: History, path: Path) -> None:
    by_day = dict(zip(history.closes.index.strftime("%Y-%m-%d"), history.closes, strict=True))
    write_result({"state": history.state, "last_day": str(history.last_day), "closes": by_day}, path)
