"""The frame that every picture shares: a title, a plot of a given size, a legend, notes, and fonts for them."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unicodedata import east_asian_width

import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

DPI = 150
LEFT, RIGHT, AXIS_LABELS, LEGEND_ROW = 0.8, 1.05, 0.8, 0.22
"""In inches. A layout worked out by hand saves drawing the figure twice."""
GREY = "#555555"
STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "hatch.linewidth": 0.6,
}
BASE_FAMILY = "DejaVu Sans"
# File names, best first: Linux, Windows, macOS.
CJK_FILES = (
    r"NotoSans(CJK|SC).*(Regular|VF|wght)|SourceHanSans.*(Regular|VF)",
    r"wqy|DroidSansFallback",
    r"msyh\.|simhei|simsun\.",
    r"PingFang|Hiragino Sans GB|STHeiti|Arial Unicode",
    r"CJK|SourceHan|uming|ukai",
)


@dataclass(frozen=True)
class Caption:
    title: str
    lines: Sequence[str] = ()
    notes: Sequence[str] = ()


@contextmanager
def picture(
    path: Path, caption: Caption, size: tuple[float, float], legend: Sequence[Artist] = (), left: float = LEFT
) -> Iterator[Axes]:
    """Gives axes of `size` inches to draw on, `left` inches from the edge, and then saves the picture."""
    width, height = size
    text_width = width + RIGHT - 0.15
    title = _wrap([caption.title], text_width, 13)
    lines, notes = _wrap(caption.lines, text_width, 9.5), _wrap(caption.notes, text_width, 8)
    labels = [drawable(str(handle.get_label())) for handle in legend]
    columns = max(1, int(text_width / (0.6 + 0.065 * max((_width(text) for text, _ in labels), default=0))))
    title_height, notes_height = 0.24 * len(title), 0.15 * len(notes)
    legend_height = LEGEND_ROW * math.ceil(len(legend) / columns)
    bottom = 0.1 + notes_height + legend_height + AXIS_LABELS
    whole = (left + width + RIGHT, bottom + height + 0.32 + title_height + 0.18 * len(lines))

    with matplotlib.style.context(["default", STYLE]):
        figure = Figure(figsize=whole, dpi=DPI)
        FigureCanvasAgg(figure)
        axes = figure.add_axes((left / whole[0], bottom / whole[1], width / whole[0], height / whole[1]))
        yield axes
        inches = figure.dpi_scale_trans
        for block, top, points, colour in (
            (title, whole[1] - 0.15, 13, "black"),
            (lines, whole[1] - 0.19 - title_height, 9.5, "#222222"),
            (notes, 0.08 + notes_height, 8, GREY),
        ):
            text, families = drawable("\n".join(block))
            figure.text(left, top, text, transform=inches, va="top", size=points, color=colour, family=families)
        if legend:
            figure.legend(
                legend,
                [text for text, _ in labels],
                loc="upper left",
                bbox_to_anchor=(left, bottom - AXIS_LABELS + 0.02),
                bbox_transform=inches,
                ncols=columns,
                frameon=False,
                borderpad=0,
                borderaxespad=0,
                handleheight=1.2,
                prop={"size": 8, "family": max((families for _, families in labels), key=len)},
            )
        figure.savefig(path, dpi=DPI, metadata={"Title": " ".join(title), "Description": " ".join([*lines, *notes])})


def _wrap(paragraphs: Sequence[str], inches: float, points: float) -> list[str]:
    room = inches * 72 / (points * 0.56)
    texts = [drawable(paragraph)[0] for paragraph in paragraphs]
    return [
        line
        for text in texts
        if text
        for line in textwrap.wrap(text, int(room * len(text) / _width(text)), max_lines=4, placeholder=" ...")
    ]


def _width(text: str) -> float:
    """In widths of an average Latin letter."""
    return sum(1.9 if east_asian_width(char) in "WF" else 1.3 if char.isupper() else 1 for char in text)


def drawable(text: str) -> tuple[str, list[str]]:
    """The text and the font families to draw it in. What no font has is spelt in Latin letters."""
    text = "".join(" " if unicodedata.category(char) in ("Cc", "Cs") and char != "\n" else char for char in text)
    missing = _missing(set(text) - {"\n"}, font_manager.findfont(BASE_FAMILY))
    families = [BASE_FAMILY]
    if missing and (font := cjk_font()):
        families.append(font.name)
        missing = _missing(missing, font.fname)
    if missing:
        from anyascii import anyascii

        text = "".join(anyascii(char) if char in missing else char for char in text)
    return text, families


@cache
def cjk_font() -> font_manager.FontEntry | None:
    """Looks at the files themselves: matplotlib's list lacks fonts that were installed after it was made."""
    files = sorted(font_manager.findSystemFonts())
    for pattern in CJK_FILES:
        for file in files:
            if re.search(pattern, Path(file).name, re.IGNORECASE):
                try:
                    font_manager.fontManager.addfont(file)
                    return font_manager.ttfFontProperty(font_manager.get_font(file))
                except (OSError, RuntimeError):
                    continue
    return None


def _missing(chars: set[str], file: str) -> set[str]:
    font = font_manager.get_font(file)
    return {char for char in chars if not font.get_char_index(ord(char))}
