"""Text that a picture can show with the fonts of this machine."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from matplotlib import font_manager

BASE_FAMILY = "DejaVu Sans"
# File names, best first: Linux, Windows, macOS.
CJK_FILES = (
    r"NotoSans(CJK|SC).*(Regular|VF|wght)|SourceHanSans.*(Regular|VF)",
    r"wqy|DroidSansFallback",
    r"msyh\.|simhei|simsun\.",
    r"PingFang|Hiragino Sans GB|STHeiti|Arial Unicode",
    r"CJK|SourceHan|uming|ukai",
)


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
