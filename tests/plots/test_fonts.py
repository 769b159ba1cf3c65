import io
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from matplotlib import font_manager

from lagspec.files import write_result
from lagspec.plots import fonts
from lagspec.plots.style import panels, plain
from lagspec.report.section import Section

NAMES = ["北京气温", "とうきょう", "서울", "Москва", "القاهرة", "Ελλάδα", "מחיר (שקל)"]


@pytest.fixture(autouse=True)
def a_missing_glyph_fails():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        yield


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_a_plot_has_glyphs_for_its_names_and_changes_no_setting(kind):
    before = list(plt.rcParams["font.family"])
    figure, (axes,) = panels(1)
    axes.barh(range(len(NAMES)), 1, tick_label=list(map(plain, NAMES)), label=NAMES[0])
    axes.legend()
    figure.savefig(io.BytesIO(), format=kind)
    assert plt.rcParams["font.family"] == before


def test_a_users_own_figure_gets_them_on_a_page(tmp_path):
    figure, axes = plt.subplots()
    axes.set_title(NAMES[0])
    with pytest.raises(UserWarning, match="Glyph"):
        figure.savefig(io.BytesIO())
    section = Section("mine")
    section.figure("mine", figure, "")
    write_result(section, tmp_path / "mine")
    assert b"NotoSansCJK" in (tmp_path / "mine/mine.pdf").read_bytes()


def test_a_font_that_was_installed_after_matplotlib_listed_them_is_found(monkeypatch, tmp_path):
    letter = "\N{MATHEMATICAL FRAKTUR CAPITAL A}"
    (tmp_path / "damaged.ttf").write_text("no font")
    files = [tmp_path / "damaged.ttf", Path(plt.matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(map(str, files)))
    monkeypatch.setattr(fonts, "_candidates", fonts._candidates.__wrapped__)
    assert fonts._family_with.__wrapped__(letter) == "STIXGeneral"


def test_long_names_that_differ_only_at_the_end_keep_labels_that_differ():
    labels = {plain(f"Gross domestic product, chained dollars, {place}", 18) for place in ("Ohio", "Texas")}
    assert [len(label) for label in labels] == [18, 18]
