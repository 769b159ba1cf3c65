"""The pages in a real browser, opened from disk."""

import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from lagspec.data.video import write_video
from lagspec.files import read_result, write_result
from lagspec.papers.contents import exhibits
from lagspec.papers.page import page as papers_page
from lagspec.plots.style import panels
from lagspec.report.pages import dataset_page
from lagspec.report.section import Section

pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = "</script><img src=x onerror=alert(1)>"
NAMES = [HOSTILE, "__proto__", "東京の気温", "Zürich", "x" * 200, *(f"series {k}" for k in range(995))]
ARABIC = "سعر النفط"
HEBREW = "מחיר (שקל)"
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
    section.finding(f"{ARABIC} → {HEBREW}, {ARABIC} (+13)")
    section.text("Beware.", warning=True)
    section.details("Details of the fit", ["Two lags", NAMES[4]])
    section.view(
        "Forecast", {"observed": past, "forecast": future}, band=(future - 1, future + 1), notes={HOSTILE: HOSTILE}
    )
    section.view("Of one", {"observed": past[["Zürich"]].reset_index(drop=True)})
    section.table("wide", past.head(20), "A wide table.")
    section.table("long", pd.DataFrame({"from": NAMES[4], "to": NAMES[4], "weight": [0.5]}), "Long names.")
    section.figure("wide", panels(3)[0], "A wide figure.")
    frames = np.full((12, 32, 48), 200, np.uint8)
    section.video("clip", lambda path: write_video(path, frames), "A grey clip.")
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


def test_details_stay_folded_until_they_are_opened(page):
    assert not page.get_by_text("Two lags").is_visible()
    page.get_by_text("Details of the fit").click()
    assert page.get_by_text("Two lags").is_visible()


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


def test_the_arrow_keys_move_through_what_was_found(page):
    page.fill("#search", "series 98")
    for key, name in [("ArrowUp", "series 98"), ("ArrowDown", "series 980"), ("ArrowUp", "series 98")]:
        page.press("#search", key)
        assert page.inner_text("#charts h3") == name


def test_an_arrow_between_right_to_left_names_points_at_its_target(page):
    lefts = (
        page.locator("#findings p")
        .nth(1)
        .evaluate(
            """paragraph => [..."س→מ,+"].map(letter => {
            const range = new Range();
            const place = paragraph.textContent.indexOf(letter);
            range.setStart(paragraph.firstChild, place);
            range.setEnd(paragraph.firstChild, place + 1);
            return range.getBoundingClientRect().left;
        })"""
        )
    )
    assert lefts == sorted(lefts)


def test_long_names_leave_room_for_a_tables_numbers(page):
    box = page.get_by_role("cell", name="0.5", exact=True).bounding_box()
    assert box["x"] + box["width"] < page.viewport_size["width"]


def test_a_warning_is_one_click_from_the_findings(page):
    page.click(".warned")
    assert 0 <= page.get_by_text("Beware.").bounding_box()["y"] < page.viewport_size["height"]


def test_without_javascript_the_page_says_where_the_series_are(browser, address):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(address)
        assert page.locator("noscript p").is_visible()
        assert page.locator("table").first.is_visible()


def test_a_video_plays(page):
    page.locator("video").evaluate("video => video.play()")
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    assert page.locator("video").evaluate("video => [video.videoWidth, video.videoHeight]") == [48, 32]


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


@pytest.mark.parametrize("width", [360, 1280])
def test_the_papers_page_fits_the_screen_and_its_contents_lead_to_each_figure(width, browser, root, tmp_path):
    cohorts = ["aal116", "power264"]
    folder = shutil.copytree(root / "results/reference", tmp_path / "paper")
    tables = {file.stem: read_result(file) for file in folder.glob("tables/*.csv")}
    figures = [file.stem for file in folder.glob("figures/*.png")]
    html = papers_page(read_result(folder / "scorecard.csv"), "paper", cohorts, figures, [], **tables)
    write_result(html, folder / "index.html")
    with browser.new_page(offline=True, viewport={"width": width, "height": 800}) as page:
        page.goto((folder / "index.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("[...document.links].every(link => !link.hash || document.querySelector(link.hash))")
        page.click("#contents summary")
        links = page.locator("#contents a")
        assert links.all_inner_texts() == [exhibit.title for exhibit in exhibits(cohorts).values()]
        links.nth(2).click()
        assert page.locator(".exhibit h3").nth(2).bounding_box()["y"] == pytest.approx(0, abs=30)
