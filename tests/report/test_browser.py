"""A dataset's page in a real browser, opened from disk."""

import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from lagspec.files import write_result
from lagspec.plots.style import panels
from lagspec.report.pages import dataset_page
from lagspec.report.section import Section

pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = "</script><img src=x onerror=alert(1)>"
NAMES = [HOSTILE, "__proto__", "東京の気温", "Zürich", "x" * 200, *(f"series {k}" for k in range(995))]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        (pytest.fail if os.environ.get("LAGSPEC_REQUIRE_BROWSER") else pytest.skip)("needs Chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A page of 1000 series, in which series k is k plus noise, and one has a gap and a spike."""
    folder = tmp_path_factory.mktemp("a page")
    values = np.arange(-5, 995) + np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 1000))
    frame = pd.DataFrame(values, pd.date_range("2000", periods=2000), NAMES)
    frame.iloc[500:600, 3] = np.nan
    frame.iloc[1234, 3] = 1000
    past, future = frame[:-12], frame[-12:]
    section = Section(HOSTILE)
    section.finding(NAMES[4])
    section.view(
        "Forecast", {"observed": past, "forecast": future}, band=(future - 1, future + 1), notes={HOSTILE: HOSTILE}
    )
    section.view("Of one", {"observed": past[["Zürich"]].reset_index(drop=True)})
    section.table("wide", past.head(20), "A wide table.")
    section.figure("wide", panels(3)[0], "A wide figure.")
    write_result(section, folder / "part")
    write_result(dataset_page("test", [folder / "part"]), folder / "index.html")
    return (folder / "index.html").as_uri()


@pytest.fixture
def page(browser, address):
    page = browser.new_page(offline=True)
    troubles = []
    for event in ("pageerror", "dialog", "requestfailed", "console"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.goto(address)
    yield page
    page.close()
    assert troubles == []


def test_any_series_is_found_and_drawn(page):
    assert page.locator("#names option").count() == 1000
    page.fill("#search", "SERIES 98")
    assert (page.inner_text("#count"), page.inner_text("#charts h3")) == ("11 of 1000 series", "series 98")
    page.select_option("#names", label="series 987")
    labels = page.locator("#charts svg text").all_text_contents()
    assert {"987", "2002"} <= set(labels)
    assert (page.locator("#charts .line").count(), page.locator("#charts .band").count()) == (2, 1)
    page.fill("#search", "no such name")
    assert (page.inner_text("#count"), page.locator("#charts svg").count()) == ("0 of 1000 series", 0)


def test_a_thinned_line_keeps_its_gap_and_its_spike(page):
    page.fill("#search", "zurich")
    assert page.locator("#charts svg").count() == 2
    assert page.locator("#charts .line").first.get_attribute("d").count("M") == 2
    assert "1000" in page.locator("#charts svg").first.locator("text").all_text_contents()


@pytest.mark.parametrize("name", NAMES[:3])
def test_names_stay_text(name, page):
    page.fill("#search", name)
    assert page.inner_text("#charts h3") == name
    assert page.locator("img").count() == 1


def test_a_chart_can_be_saved(page):
    with page.expect_download() as saving:
        page.click("#charts a")
    assert len(ElementTree.parse(saving.value.path()).findall("{*}path[@class='line']")) == 2


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_is_wider_than_the_screen(width, page):
    page.set_viewport_size({"width": width, "height": 800})
    page.fill("#search", "xxx")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#charts svg").bounding_box()["width"] > 300
    assert page.locator("#findings").bounding_box()["y"] < 400
