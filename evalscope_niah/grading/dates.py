"""Dates are compared whole, so that 2024-02-01 is 2024年2月1日 but not 2024年1月2日."""

import re
from collections.abc import Iterator, Sequence

from evalscope_niah.grading.lexicon import MONTH_NAMES
from evalscope_niah.grading.tokens import Token
from evalscope_niah.grading.words import usual_spelling

_YEAR, _MONTH, _DAY = r"(?P<year>[12]\d{3})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_SPELT = {name[:3]: number for number, name in enumerate(MONTH_NAMES, 1)}
_NAME = f"(?P<month>{'|'.join([*MONTH_NAMES, *_SPELT])})"
# They run over tokens that are joined by single spaces.
_FORMS = [
    re.compile(rf"(?<!\S){form}(?!\S)")
    for form in (
        rf"(?:{_YEAR} 年 )?{_MONTH} 月 {_DAY}(?: [日号])?",
        rf"{_YEAR}[ .]{_MONTH}[ .]{_DAY}",
        rf"{_YEAR} {_NAME} {_DAY}",
        rf"{_NAME} (?:the )?{_DAY}(?:(?: ,)? {_YEAR})?",
        rf"{_DAY} (?:of )?{_NAME}(?:(?: ,)? {_YEAR})?",
    )
]


def gives_date(reply: Sequence[Token], answer: Sequence[Token]) -> bool | None:
    """None unless the answer is just a date, and the reply's dates settle it."""
    whole = _joined(answer).strip(" .。")
    wanted = next((date for text, date in _dates(whole) if text == whole), None)
    given = [date for _, date in _dates(_joined(reply))] if wanted else []
    if not wanted or not given:
        return None
    years = {date[0] for date in given if date[1:] == wanted[1:]}
    if years and wanted[0] in (None, *years):
        return True
    return None if None in years else False


def _dates(text: str) -> Iterator[tuple[str, tuple[str | None, int, int]]]:
    for form in _FORMS:
        for match in form.finditer(text):
            yield match[0], (match["year"], _SPELT.get(match["month"][:3]) or int(match["month"]), int(match["day"]))
        text = form.sub("|", text)


def _joined(tokens: Sequence[Token]) -> str:
    return " ".join(usual_spelling(token.text) for token in tokens)
