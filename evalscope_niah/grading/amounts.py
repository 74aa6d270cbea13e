"""A rounded amount, and the numbers of a reply that give it more exactly or in another scale."""

import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from evalscope_niah.grading.terms import Text
from evalscope_niah.text import lexicon, numerals

_AMOUNT = re.compile(
    r"\W*?(?:[A-Z]{3} )?[$€£¥]?-?[$€£¥]?(?:[1-9][\d,]*|0?)(?:\.(?P<decimals>\d+))? ?(?P<unit>%|[^\W\d]+)?\.?"
)
_ASKS_FOR_AN_AMOUNT = re.compile(
    r"\bhow (?:much|many|long|far)\b|\b(?:percent\w*|ratio|rate|margin|average|mean|total|amount|share|round\w*|usd)\b"
    r"|[%$€£¥]|多少|比[例率]|[率额]|平均|保留",
    re.IGNORECASE,
)
_ASKS_FOR_A_NAME = re.compile(
    r"\b(?:code|version|id|pin|password|section|(?:what|which) year)\b|\Awhen\b|哪一?年|密码|口令|编号|版本",
    re.IGNORECASE,
)
_SCALES = {**numerals.SCALES, "万": 10**4, "亿": 10**8}
_CLOSE = Decimal("0.01")


def more_exact(reply: Text, answer: str, question: str) -> Iterator[str]:
    """The reply's numbers that round to the answer. Nothing for a code or a year, which must be exact."""
    form, numbers = _AMOUNT.fullmatch(answer.strip()), [each for each in Text(answer).tokens if each.kind == "number"]
    if not form or len(numbers) != 1 or _ASKS_FOR_A_NAME.search(question) or (right := _value(numbers[0].text)) is None:
        return
    unit = (form["unit"] or "").lower()
    if unit and unit not in ("%", "x", *_SCALES, *lexicon.UNITS):
        return
    step = Decimal(_SCALES.get(unit, 1)).scaleb(-len(form["decimals"] or ""))
    # `$8.70` is often a figure that was rounded to 8.7. A whole number may be a count, and not rounded at all.
    coarse = Decimal(1).scaleb(min(int(right.normalize().as_tuple().exponent), 0)) * _SCALES.get(unit, 1)
    asked = [Decimal(factor) for name, factor in _SCALES.items() if name in question.lower() and unit not in _SCALES]
    for token, following in zip(reply.tokens, [*reply.stems[1:], ""], strict=False):
        if token.kind != "number" or (value := _value(token.text)) is None:
            continue
        written = reply.text[max(0, token.start - 1) : token.end]
        own = next((Decimal(factor) for name, factor in _SCALES.items() if name in written.lower()), None)
        is_money, is_percent = written[0] in "$€£¥", following == "percent"
        if not (is_money or is_percent or unit or _ASKS_FOR_AN_AMOUNT.search(f"{question} {answer}")):
            continue
        if following in lexicon.UNITS.values() and lexicon.UNITS.get(unit, following) != following:
            continue
        readings = [value, *(value / factor for factor in asked)]
        if is_percent and not unit:
            readings.append(value / 100)
        elif unit == "%" and not is_percent and abs(value) < 1:
            readings.append(value * 100)
        if own and not (asked or unit) and len(right.normalize().as_tuple().digits) > 2:
            readings.append(value / own)  # A table in millions leaves the word out.
        for error in (abs(reading - right) for reading in readings):
            if (form["decimals"] and 2 * error <= step) or (2 * error <= coarse and error <= _CLOSE * abs(right)):
                yield token.text


def _value(number: str) -> Decimal | None:
    try:
        return Decimal(number)
    except InvalidOperation:  # A time, or a version.
        return None
