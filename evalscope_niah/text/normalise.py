"""Removes the differences between texts that do not matter."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from evalscope_niah.core.cell import Language

_PLAIN = str.maketrans(
    dict.fromkeys("“”„「」『』《》«»", '"')
    | dict.fromkeys("‘’ʼ", "'")
    | dict.fromkeys("−‐‑‒–", "-")
    | dict.fromkeys([*map(chr, range(0x300, 0x370)), *"\u200b\u200c\u200d\u2060\ufeff\u00ad"], "")
)
_LIST_NUMBER = re.compile(r"^[ \t*#]{0,8}(\d{1,2})(?:[.)]\**[ \t]|、)(?=[ \t]{0,8}\S)", re.MULTILINE)
_SPELT_OUT = re.compile(r"(?<![0-9A-Za-z-])\d(?:-\d){3,12}(?![0-9A-Za-z-])")
_HAN = re.compile("[\u3400-\u9fff]")
_GROUPED_NUMBER = re.compile(r"(?<![0-9A-Za-z])(?<!\d,)(?:\d{1,3}(?:(?:,|\\,)\d{3})+|\d \d{3} \d{3})(?!\d)")
_MARKUP = re.compile(r"\\(?:text\w*|math\w+)|\\[()\[\]]|[*`\\{}]|(?<![^\W_])_+|_+(?![^\W_])|</?(?:b|strong|em|u)>")


def count_han(text: str) -> int:
    return len(_HAN.findall(text))


def has_han(text: str) -> bool:
    return _HAN.search(text) is not None


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def simplified(text: str) -> str:
    return str(_converter().convert(text)) if has_han(text) else text


def normalise(text: str) -> str:
    """The text in half-width, unaccented and simplified characters. Case stays, since it shows names."""
    if not text.isascii():
        text = re.sub(r"(?<=\d)[\u2009\u202f](?=\d{3}\b)", "", text)
        text = re.sub("(?<![０-９])，", ", ", text)
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).translate(_PLAIN))
        if has_han(text):
            text = re.sub("(?:星期|礼拜)(?=[一二三四五六日天])", "周", simplified(text))
    if {"1", "2"} <= set(_LIST_NUMBER.findall(text)):
        text = _LIST_NUMBER.sub("", text)
    text = _SPELT_OUT.sub(lambda digits: digits[0].replace("-", ""), text)
    return text.replace("{,}", ",")


def without_markup(text: str) -> str:
    """Normalised, and without Markdown and LaTeX."""
    return _MARKUP.sub("", normalise(text).replace("\\_", "_"))


def without_digit_groups(text: str) -> str:
    return _GROUPED_NUMBER.sub(lambda number: re.sub(r"\D", "", number[0]), text)


def canonical(value: str) -> str:
    """One spelling for `Amber-Falcon` and `amber falcon`, or for a UUID with and without hyphens."""
    return re.sub(r"[\s的]|(?<!^)-|\.0+$", "", normalise(value).casefold())


def language_of(texts: Sequence[str]) -> Language:
    """The language of the texts, judged from pieces all over them: a Chinese book may open with an English licence."""
    some = texts[:: max(1, len(texts) // 500)]
    starts = [(text, start) for text in some for start in range(0, len(text), max(300, len(text) * len(some) // 500))]
    sample = " ".join(text[start : start + 300] for text, start in starts)
    return "chinese" if count_han(sample) > len(re.findall(r"[A-Za-z]+", sample)) else "english"
