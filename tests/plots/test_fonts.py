import io
import warnings

import matplotlib.pyplot as plt
import pytest

from lagspec.files import write_result
from lagspec.plots.style import panels, plain
from lagspec.report.section import Section

NAMES = ["北京气温", "とうきょう", "서울", "Москва", "القاهرة", "Ελλάδα"]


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
