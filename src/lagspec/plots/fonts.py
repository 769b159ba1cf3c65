"""Fonts for names in any script. matplotlib's own has Latin, Greek, Cyrillic, Arabic and Hebrew, and little else."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

PLACEHOLDERS = "Last Resort"  # matplotlib's font of boxes, which claims to have every character
REGULAR = 400


def cover_all_scripts(figure: Figure) -> None:
    """Give each text of a figure further fonts, for the characters that its own lacks. No global setting changes."""
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        own = font_manager.findfont(text.get_fontproperties())
        lacking = [character for character in text.get_text() if character.isprintable() and not _has(own, character)]
        families = [*text.get_fontfamily(), *filter(None, map(_family_with, lacking))]
        text.set_fontfamily(list(dict.fromkeys(families)))


@cache
def _family_with(character: str) -> str | None:
    return next((font.name for font in _candidates() if _has(font.fname, character)), None)


@cache
def _candidates() -> list[font_manager.FontEntry]:
    """The font for Chinese, Japanese and Korean that lagspec installs, and then the computer's own, plainest first."""
    from noto_cjk_sans_jp_regular import FONT_PATH

    # matplotlib lists the computer's fonts once, and so misses one that a user installs on seeing boxes.
    listed = {font.fname for font in font_manager.fontManager.ttflist}
    for file in sorted({str(FONT_PATH), *font_manager.findSystemFonts()} - listed):
        with suppress(OSError, RuntimeError):  # matplotlib skips these too: fonts that are damaged, or only bitmaps
            font_manager.fontManager.addfont(file)
    fonts = [font for font in font_manager.fontManager.ttflist if not font.name.startswith(PLACEHOLDERS)]
    regular = [font for font in fonts if font.style == "normal" and font.weight == REGULAR]
    return sorted(regular, key=lambda font: (font.fname != str(FONT_PATH), "Sans" not in font.name, font.name))


def _has(file: str, character: str) -> bool:
    return bool(font_manager.get_font(file).get_char_index(ord(character)))
